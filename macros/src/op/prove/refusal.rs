//! What to say of a claim that is refused.
//!
//! A law is called false only by a counterexample that holds for the op's real types. Where its text
//! does not show them, rustc picks the counterexample whose needs the element meets.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::describe;
use super::facts::route;
use super::law::Law;
use super::trial::{Counterexample, Need};
use crate::op::ir;

pub struct Refusal<'a> {
    pub op: &'a ir::Function,
    pub element: &'a syn::Type,
    pub law: Law<'a>,
    pub examples: Vec<Counterexample>,
    pub krate: &'a TokenStream,
}

impl Refusal<'_> {
    /// The message for a law with no proof, unless rustc could give a better one.
    pub fn at_once(&self, reason: &str) -> Option<String> {
        if let Some(example) = self.examples.iter().find(|example| example.needs.is_empty()) {
            return Some(self.refuted(example));
        }
        let Some(example) = self.examples.first() else { return Some(self.unproved(reason)) };
        // rustc would check a generic op only where it is used.
        (!self.op.generics.params.is_empty()).then(|| {
            let needs = example
                .needs
                .iter()
                .map(|(path, need)| format!("`{}` {}", describe(path), words(need)));
            self.unproved(&format!(
                "it fails if {}:{}",
                needs.collect::<Vec<_>>().join(" and "),
                example.text
            ))
        })
    }

    /// Statements of a constant, which refuse the claim unless every condition holds. Each comes with
    /// the reason that it is needed.
    pub fn unless<'r>(
        &self,
        conditions: impl IntoIterator<Item = (TokenStream, &'r str)>,
        span: Span,
    ) -> TokenStream {
        let (krate, element) = (self.krate, self.element);
        let examples = self.examples.iter().map(|example| {
            let needs = example.needs.iter().map(|(path, need)| {
                let (path, need) = (route(path), tokens(need));
                quote!((#path, #krate::__private::proof::Need::#need))
            });
            let message = self.refuted(example);
            quote!((&[#(#needs),*], #message))
        });
        let asserts = conditions.into_iter().map(|(holds, reason)| {
            let message = self.unproved(reason);
            let message =
                quote!(#krate::__private::proof::explain::<#element>(__examples, #message));
            quote_spanned!(span=> ::core::assert!(#holds, "{}", #message);)
        });
        quote!({
            let __examples: &[#krate::__private::proof::Counterexample] = &[#(#examples),*];
            #(#asserts)*
        })
    }

    /// How to say that the law holds and that it fails, and how it is claimed.
    fn phrases(&self) -> [&'static str; 3] {
        match self.law {
            Law::Associative => ["is associative", "is not associative", "associative"],
            Law::Commutative => ["is commutative", "is not commutative", "commutative"],
            Law::Identity(_) => {
                ["has this identity", "does not have this identity", "identity = ..."]
            }
        }
    }

    fn refuted(&self, example: &Counterexample) -> String {
        let (op, [_, fails, claim]) = (&self.op.name, self.phrases());
        format!(
            "`{op}` {fails}:{}\n\
             correct the op or drop the claim; if such values never occur, write `assume({claim})`",
            example.text
        )
    }

    fn unproved(&self, reason: &str) -> String {
        let (op, [holds, _, claim]) = (&self.op.name, self.phrases());
        format!(
            "can't prove that `{op}` {holds}: {reason}\n\
             if you are sure of it, write `assume({claim})` and test it with `assert_laws`"
        )
    }
}

fn words(need: &Need) -> String {
    match need {
        Need::Type(name) => format!("is `{name}`"),
        Need::Holds { low, or_real, .. } => match (or_real, *low < 0) {
            (true, false) => "is a number",
            (true, true) => "is a signed number",
            (false, false) => "is an integer",
            (false, true) => "is a signed integer",
        }
        .to_owned(),
        Need::Real => "is a float".to_owned(),
        Need::Length { least, exactly: true } => format!("has a length of {least}"),
        Need::Length { least, .. } => format!("has a length of at least {least}"),
        Need::Varies => "has several values".to_owned(),
        Need::Variant(name) => format!("has the variant `{name}`"),
    }
}

/// The same need, as the runtime has it.
fn tokens(need: &Need) -> TokenStream {
    match need {
        Need::Type(name) => quote!(Type(#name)),
        Need::Holds { low, high, or_real } => {
            quote!(Holds { low: #low, high: #high, or_real: #or_real })
        }
        Need::Real => quote!(Real),
        Need::Length { least, exactly } => quote!(Length { least: #least, exactly: #exactly }),
        Need::Varies => quote!(Varies),
        Need::Variant(name) => quote!(Variant(#name)),
    }
}
