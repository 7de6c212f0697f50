//! The type facts that a proof relied on, as constant expressions for rustc to evaluate.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote};

use super::decide::InnerLaw;
use super::execute::Machine;
use super::law::Proved;
use super::term::{Key, Symbol};

/// A part of the element is named by the keys that lead to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    NoFloats(Vec<Key>),
    Unsigned(Vec<Key>),
    /// It is a real float, or holds no floats.
    Ordered(Vec<Key>),
    /// It has no more fields or items than this.
    AtMostParts(Vec<Key>, Amount),
    Distinct(Amount, Amount),
    /// The op claims the law on this part.
    Claims(Symbol, Vec<Key>, InnerLaw),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Amount {
    Whole(i128),
    Constant(Symbol),
    LengthOf(Vec<Key>),
}

/// Writes facts in the scope of an op's `impl`.
pub struct Writer<'a> {
    pub machine: &'a Machine<'a>,
    pub element: &'a syn::Type,
    pub krate: &'a TokenStream,
}

impl Writer<'_> {
    /// A `bool`.
    pub fn holds(&self, fact: &Fact) -> TokenStream {
        match fact {
            Fact::NoFloats(path) => self.ask("has_no_floats", path),
            Fact::Unsigned(path) => self.ask("is_unsigned", path),
            Fact::Ordered(path) => self.ask("is_ordered", path),
            Fact::AtMostParts(path, amount) => {
                let (parts, amount) = (self.ask("parts", path), self.amount(amount));
                quote!(#parts <= #amount)
            }
            Fact::Distinct(x, y) => {
                let (x, y) = (self.amount(x), self.amount(y));
                quote!(#x != #y)
            }
            Fact::Claims(op, path, law) => {
                let law = self.inner_law(*op, path, *law);
                quote!(#law.is_claimed())
            }
        }
    }

    /// A `Law`: exact, unless floats were regrouped or a called op claims less.
    pub fn strength(&self, proved: &Proved) -> TokenStream {
        let krate = self.krate;
        let exact = proved.rounded.iter().map(|path| self.ask("has_no_floats", path));
        let mut strength = match (proved.always_rounded, proved.rounded.is_empty()) {
            (true, _) => quote!(#krate::Law::UpToRounding),
            (false, true) => quote!(#krate::Law::Exact),
            (false, false) => {
                quote!((if #(#exact)&&* { #krate::Law::Exact } else { #krate::Law::UpToRounding }))
            }
        };
        for fact in proved.facts.keys() {
            if let Fact::Claims(op, path, law) = fact {
                let law = self.inner_law(*op, path, *law);
                strength = quote!(#strength.and(#law));
            }
        }
        strength
    }

    /// Statements that compile only if names mean what the proof took them to mean.
    pub fn meanings(&self) -> Vec<TokenStream> {
        let krate = self.krate;
        let types = self.machine.primitives.iter().map(|name| {
            let usual = syn::Ident::new(&name.to_string(), Span::call_site());
            let usual = if name == "Quad" {
                quote!(#krate::Quad)
            } else {
                quote!(::core::primitive::#usual)
            };
            quote!(#krate::__private::proof::is_the_usual_type::<#name, #usual>();)
        });
        let ops = self.machine.built_in_ops.iter().filter_map(|path| {
            let name = &path.segments.last()?.ident;
            Some(quote!(#krate::__private::proof::is_the_built_in_op::<_, #krate::#name>(#path);))
        });
        types.chain(ops).collect()
    }

    fn ask(&self, question: &str, path: &[Key]) -> TokenStream {
        let (krate, element, reach) = (self.krate, self.element, reach(path));
        let question = syn::Ident::new(question, Span::call_site());
        quote!(#krate::__private::proof::Part::of::<#element, _>(#reach).#question())
    }

    fn inner_law(&self, op: Symbol, path: &[Key], law: InnerLaw) -> TokenStream {
        let (krate, element, reach) = (self.krate, self.element, reach(path));
        let op = &self.machine.names[op.0].path;
        let law = match law {
            InnerLaw::Associative => quote!(associative),
            InnerLaw::Commutative => quote!(commutative),
        };
        quote!(#krate::__private::proof::laws_on::<#element, _, _>(#reach, #op).#law)
    }

    /// An `i128`.
    fn amount(&self, amount: &Amount) -> TokenStream {
        match amount {
            Amount::Whole(whole) => Literal::i128_suffixed(*whole).into_token_stream(),
            Amount::LengthOf(path) => self.ask("parts", path),
            Amount::Constant(symbol) => {
                let path = &self.machine.names[symbol.0].path;
                quote!((#path as ::core::primitive::i128))
            }
        }
    }
}

/// A closure from the element to a part of it. It names the part's type, and never runs.
fn reach(path: &[Key]) -> TokenStream {
    let element = syn::Ident::new("__element", Span::mixed_site());
    let steps = path.iter().map(|key| match key {
        Key::Field(name) => {
            let member = syn::parse_str::<syn::Member>(name).ok();
            quote!(.#member)
        }
        _ => quote!([0]),
    });
    quote!(|#element @ _| #element #(#steps)*)
}
