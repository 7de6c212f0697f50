//! The macros of the `reducible` crate. Use them through that crate.

#![forbid(unsafe_code)]

mod derive;
mod op;

use proc_macro::TokenStream;

/// Import this derive as `reducible::Reducible`, together with the trait.
#[proc_macro_derive(Reducible, attributes(reduce))]
pub fn derive_reducible(input: TokenStream) -> TokenStream {
    derive::expand(input.into()).into()
}

/// The body of `reducible::reduce_op!`, which passes `$crate;` before the user's items.
#[doc(hidden)]
#[proc_macro]
pub fn reduce_op_in(input: TokenStream) -> TokenStream {
    op::expand(input.into()).into()
}
