//! The macros of the `reducible` crate. Use them through that crate.

#![forbid(unsafe_code)]

mod derive;
mod inline_future;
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

/// Repeats a helper's path. If it names an ordinary function, rustc's error quotes this name.
#[doc(hidden)]
#[proc_macro]
pub fn an_op_can_call_only_a_fn_that_is_inside_reduce_op(marker: TokenStream) -> TokenStream {
    op::adopt(marker.into()).into()
}

/// Inlines the body of an `async fn` where it is awaited. `#[inline]` reaches only the code that makes the
/// future, and passing arguments through nested futures takes longer than a short message.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn inline_future(_: TokenStream, function: TokenStream) -> TokenStream {
    inline_future::expand(function.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
