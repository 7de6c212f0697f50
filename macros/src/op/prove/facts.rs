//! The type facts that a proof relied on, as constant expressions for rustc to evaluate.

use std::collections::BTreeSet;

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::decide::InnerLaw;
use super::execute::{Machine, Name};
use super::law::Proved;
use super::term::{Key, Number, Symbol};

/// A part of the element is named by the keys that lead to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    NoFloats(Vec<Key>),
    Unsigned(Vec<Key>),
    /// It is a real float, or holds no floats.
    Ordered(Vec<Key>),
    /// It is not a 16-bit float.
    NotHalf(Vec<Key>),
    /// It has no more fields or items than this.
    AtMostParts(Vec<Key>, Amount),
    Distinct(Amount, Amount),
    /// The op claims the law on this part.
    Claims(Symbol, Vec<Key>, InnerLaw),
    /// The constant is from 0 to 2 to this power.
    Small(Symbol, u32),
    /// This part of a constant has this value. [`Key::Each`] means every item.
    Is(Symbol, Vec<Key>, Known),
    /// All the facts of some set hold.
    AnyOf(BTreeSet<BTreeSet<Fact>>),
}

/// A value that a part of a constant may have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Known {
    Bool(bool),
    Number(Number),
    Constant(Symbol),
}

impl Known {
    pub fn describe(&self, names: &[Name]) -> String {
        match self {
            Self::Bool(value) => format!("`{value}`"),
            Self::Constant(symbol) => format!("`{}`", names[symbol.0].text),
            Self::Number(Number::Whole(whole)) => whole.to_string(),
            Self::Number(Number::Least) => "its type's `MIN`".to_owned(),
            Self::Number(Number::Greatest) => "its type's `MAX`".to_owned(),
            Self::Number(float) => format!("{:?}", float.to_f64().unwrap_or(f64::NAN)),
        }
    }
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
            Fact::NotHalf(path) => self.ask("is_not_half", path),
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
            Fact::Small(constant, bits) => {
                let value = self.amount(&Amount::Constant(*constant));
                quote!((#value >= 0 && #value.unsigned_abs() <= 1 << #bits))
            }
            Fact::Is(constant, keys, known) => {
                let (krate, keys, known) = (self.krate, route(keys), self.known(known));
                let constant = &self.machine.names[constant.0].path;
                quote!(#krate::__private::proof::has_value(&const { #constant }, #keys, #known))
            }
            Fact::AnyOf(alternatives) => {
                let all = alternatives.iter().map(|facts| {
                    let facts = facts.iter().map(|fact| self.holds(fact));
                    quote!(#(#facts)&&*)
                });
                quote!((#(#all)||*))
            }
        }
    }

    /// A `Known` of the runtime.
    fn known(&self, known: &Known) -> TokenStream {
        let krate = self.krate;
        let variant = match known {
            Known::Bool(value) => quote!(Bool(#value)),
            Known::Number(Number::Whole(whole)) => quote!(Whole(#whole)),
            Known::Number(number) => format_ident!("{}", format!("{number:?}")).into_token_stream(),
            Known::Constant(other) => {
                let other = &self.machine.names[other.0].path;
                quote!(like(&const { #other }))
            }
        };
        quote!(#krate::__private::proof::Known::#variant)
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
        let bounds = self.machine.bounded.iter().map(|(generics, parameter, bound)| {
            let (params, bound) = (&generics.params, format_ident!("{bound}"));
            let elements = generics.type_params().map(|param| &param.ident);
            let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
            quote!({
                #[allow(dead_code)]
                fn __as_the_proof_took_it<__T: #krate::#bound>() {}
                #[allow(dead_code)]
                fn __bounds<#params>() where #(#elements: #krate::Reducible,)* #(#predicates,)* {
                    __as_the_proof_took_it::<#parameter>();
                }
            })
        });
        types.chain(ops).chain(bounds).collect()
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

/// The way to a part, as the runtime follows it. Each step is a field's name, an index, or `*`.
pub fn route(path: &[Key]) -> TokenStream {
    let steps = path.iter().map(|key| match key {
        Key::Field(name) => name.trim_start_matches("r#").to_owned(),
        Key::Index(index) => index.to_string(),
        _ => "*".to_owned(),
    });
    quote!(&[#(#steps),*])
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
