//! `#[derive(Reducible)]`: read the attributes, model the type, then expand.
//!
//! The expansion only lists the fields, their rules and the keys. The logic that uses those lists
//! is in the `reducible` crate, written once.

mod attributes;
mod bounds;
mod check;
mod expand;
mod model;
#[cfg(test)]
mod tests;

use proc_macro2::TokenStream;
use quote::ToTokens;

pub fn expand(input: TokenStream) -> TokenStream {
    let input = match syn::parse2(input) {
        Ok(input) => input,
        Err(error) => return error.into_compile_error(),
    };
    let mut errors = Errors::default();
    let element = model::Element::read(&input, &mut errors);
    let mut output = errors.0.clone();
    output.extend(if errors.0.is_empty() {
        expand::element(&element)
    } else {
        expand::stub(&element)
    });
    output
}

/// Every mistake found so far, as calls of `compile_error!`.
#[derive(Default)]
struct Errors(TokenStream);

impl Errors {
    fn add(&mut self, culprit: impl ToTokens, message: impl std::fmt::Display) {
        self.push(syn::Error::new_spanned(culprit, message));
    }

    fn push(&mut self, error: syn::Error) {
        self.0.extend(error.into_compile_error());
    }
}
