//! The law prover.
//!
//! `execute` runs the op on symbolic operands, which gives each side of a law as a term. `law`
//! splits the two sides into the element's parts, and `decide` proves each pair equal; failing that,
//! `refute` looks for a counterexample. A macro sees no types, so a proof may rest on facts about
//! them, which `facts` writes out for rustc to check.

mod decide;
mod execute;
mod facts;
mod law;
mod polynomial;
mod refute;
mod term;
#[cfg(test)]
mod tests;
mod types;
mod value;

use execute::{InnerOps, Machine};
use law::{Failure, Law, Proved};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use super::ir;

/// What an op's expansion needs from the prover.
pub struct Proof {
    /// The const expression for `Op::LAWS`.
    pub laws: TokenStream,
    /// Statements for the start of `apply`, by which rustc checks the type facts that the proof
    /// relied on. The op's generics are in scope.
    pub checks: TokenStream,
}

/// Proves the claims of `op`, an item of `block`. `krate` is the path of the runtime crate.
pub fn laws(op: &ir::Op, block: &ir::Block, krate: &TokenStream) -> syn::Result<Proof> {
    let ir::Claims { associative, commutative, identity } = &op.claims;
    let ir::Function { name, output: element, generics, .. } = &op.function;
    let mut claimed = associative.iter().chain(commutative).chain(identity.iter().map(|it| &it.0));
    if let Some(claim) = claimed.find(|claim| !claim.assumed)
        && (!op.parameters.is_empty() || ir::row_item(element).is_some())
    {
        let message =
            "can't prove a law of an op with parameters or rows: write it in `assume(..)`";
        return Err(syn::Error::new(claim.span, message));
    }
    let claims = [
        associative.map(|claim| (claim, Law::Associative)),
        commutative.map(|claim| (claim, Law::Commutative)),
        identity.as_ref().map(|(claim, body)| (*claim, Law::Identity(body))),
    ];
    let (mut checks, mut asserts, mut errors) = (TokenStream::new(), Vec::new(), Vec::new());
    let [associative, commutative, _] = claims.map(|claim| {
        let Some((claim, law)) = claim else { return quote!(#krate::Law::Unclaimed) };
        match (!claim.assumed).then(|| attempt(law, &op.function, block)) {
            Some(Ok((machine, proved))) => {
                let writer = facts::Writer { machine: &machine, element, krate };
                checks.extend(writer.meanings());
                asserts.extend(proved.facts.iter().map(|(fact, failure)| {
                    let (holds, message) = (writer.holds(fact), message(name, law, failure));
                    quote_spanned!(claim.span=> ::core::assert!(#holds, "{}", #message);)
                }));
                return writer.strength(&proved);
            }
            Some(Err(failure)) => {
                errors.push(syn::Error::new(claim.span, message(name, law, &failure)))
            }
            None => {}
        }
        quote!(#krate::Law::Assumed)
    });
    if let Some(mut first) = errors.first().cloned() {
        first.extend(errors.split_off(1));
        return Err(first);
    }
    // The facts are checked with `LAWS`: where the op is defined, or for each use of a generic one.
    let binding = if generics.params.is_empty() { quote!(const _) } else { quote!(let _laws) };
    if !asserts.is_empty() {
        checks.extend(quote!(#binding: #krate::Laws = <#name as #krate::Op<#element>>::LAWS;));
    }
    let laws = quote!({
        #(#asserts)*
        #krate::Laws { associative: #associative, commutative: #commutative }
    });
    Ok(Proof { laws, checks })
}

/// Looks inside the other ops of the block first, and else relies on their laws.
fn attempt<'a>(
    law: Law<'a>,
    op: &'a ir::Function,
    block: &'a ir::Block,
) -> Result<(Machine<'a>, Proved), Failure> {
    let mut machine = Machine::new(op, block, InnerOps::Inlined);
    let inlined = law::prove(law, &mut machine);
    if machine.inlined_an_op && !inlined.as_ref().is_ok_and(|proved| proved.facts.is_empty()) {
        let mut opaque = Machine::new(op, block, InnerOps::ByTheirLaws);
        if let Ok(proved) = law::prove(law, &mut opaque)
            && proved.facts.keys().all(|fact| is_claimed_in(fact, &opaque, block))
        {
            return Ok((opaque, proved));
        }
    }
    inlined.map(|proved| (machine, proved))
}

/// False for a law that an op of this block does not claim.
fn is_claimed_in(fact: &facts::Fact, machine: &Machine<'_>, block: &ir::Block) -> bool {
    let facts::Fact::Claims(op, _, law) = fact else { return true };
    block.op(&machine.names[op.0].path).is_none_or(|op| match law {
        decide::InnerLaw::Associative => op.claims.associative.is_some(),
        decide::InnerLaw::Commutative => op.claims.commutative.is_some(),
    })
}

fn message(op: &syn::Ident, law: Law<'_>, failure: &Failure) -> String {
    let (holds, fails, claim) = match law {
        Law::Associative => ("is associative", "is not associative", "associative"),
        Law::Commutative => ("is commutative", "is not commutative", "commutative"),
        Law::Identity(_) => ("has this identity", "does not have this identity", "identity = ..."),
    };
    match failure {
        Failure::Refuted(example) => format!(
            "`{op}` {fails}:{example}\n\
             correct the op or drop the claim; if such values never occur, write `assume({claim})`"
        ),
        Failure::Undecided(reason) => format!(
            "can't prove that `{op}` {holds}: {reason}\n\
             if you are sure of it, write `assume({claim})` and test it with `assert_laws`"
        ),
    }
}

/// A part of the element, as messages write it.
fn describe(path: &[term::Key]) -> String {
    path.iter().fold("a".to_owned(), |text, key| format!("{text}{key}"))
}
