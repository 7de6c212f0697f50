//! The law prover.
//!
//! `execute` runs the op on symbolic operands, which gives each side of a law as a term. `law`
//! splits the two sides into the element's parts, and `decide` proves each pair equal. A macro sees
//! no types, so a proof may rest on facts about them, which `facts` writes out for rustc to check.
//!
//! `trial` runs the op on concrete values, and shares none of that reasoning. A proof is accepted
//! only if it passes those trials, and they also give the counterexamples.

mod decide;
mod execute;
mod facts;
mod law;
mod limit;
mod polynomial;
mod refusal;
mod term;
#[cfg(test)]
mod tests;
mod trial;
mod types;

use execute::{InnerOps, Machine, Obstacle};
use law::{Law, Proved};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use refusal::Refusal;
use trial::Trials;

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
    let ir::Function { output, generics, .. } = &op.function;
    // No fact is about the width of a row, so any array stands for it.
    let row = ir::row_item(output).map(|item| syn::parse_quote!([#item; 1]));
    let (name, element) = (op.ty(), row.as_ref().unwrap_or(output));
    let claims = [
        associative.map(|claim| (claim, Law::Associative)),
        commutative.map(|claim| (claim, Law::Commutative)),
        identity.as_ref().map(|(claim, body)| (*claim, Law::Identity(body))),
    ];
    let (mut checks, mut asserts, mut errors) = (TokenStream::new(), Vec::new(), Vec::new());
    let [associative, commutative, _] = claims.map(|claim| {
        let Some((claim, law)) = claim else { return quote!(#krate::Law::Unclaimed) };
        if claim.assumed {
            return quote!(#krate::Law::Assumed);
        }
        let trials = Trials::new(law, op, block);
        let refusal = |examples| Refusal { op: &op.function, element, law, examples, krate };
        match verdict(law, op, block, &trials) {
            Ok((machine, proved)) => {
                let writer = facts::Writer { machine: &machine, element, krate };
                checks.extend(writer.meanings());
                if !proved.facts.is_empty() {
                    let facts =
                        proved.facts.iter().map(|(fact, reason)| (writer.holds(fact), &**reason));
                    let refusal = refusal(trials.counterexamples_outside(&proved, &machine));
                    asserts.push(refusal.unless(facts, claim.span));
                }
                return writer.strength(&proved);
            }
            Err(reason) => {
                let refusal = refusal(trials.counterexamples());
                match refusal.at_once(&reason) {
                    Some(message) => errors.push(syn::Error::new(claim.span, message)),
                    None => asserts.push(refusal.unless([(quote!(false), &*reason)], claim.span)),
                }
            }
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

/// A proof that has passed its trials.
fn verdict<'a>(
    law: Law<'a>,
    op: &'a ir::Op,
    block: &'a ir::Block,
    trials: &Trials<'_>,
) -> Result<(Machine<'a>, Proved), Obstacle> {
    let (machine, proved) = attempt(law, &op.function, block)?;
    match trials.contradiction(&proved, &machine) {
        None => Ok((machine, proved)),
        Some(example) => Err(format!(
            "its proof failed a trial, which is a fault in `reducible` that we ask you to report:{example}"
        )),
    }
}

/// Looks inside the other ops of the block first, and else relies on their laws.
fn attempt<'a>(
    law: Law<'a>,
    op: &'a ir::Function,
    block: &'a ir::Block,
) -> Result<(Machine<'a>, Proved), Obstacle> {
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

/// A path as text, by which two uses of a name are matched.
fn spelt(path: &syn::Path) -> String {
    let text = path.to_token_stream().to_string().replace(' ', "");
    match path.segments.first().filter(|first| first.ident == "$crate") {
        // Two macros may come from two crates.
        Some(first) => format!("({}) {text}", super::spelling::hygiene(&first.ident)),
        None => text,
    }
}

/// A part of the element, as messages write it.
fn describe(path: &[term::Key]) -> String {
    path.iter().fold("a".to_owned(), |text, key| format!("{text}{key}"))
}
