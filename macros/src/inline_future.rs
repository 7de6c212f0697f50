//! `#[inline_future]`, for the runtime's own short paths.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemFn, ReturnType, parse_quote};

pub fn expand(function: TokenStream) -> syn::Result<TokenStream> {
    let ItemFn { attrs, vis, mut sig, block } = syn::parse2(function)?;
    let (Some(_), ReturnType::Type(_, output)) = (sig.asyncness.take(), &sig.output) else {
        return Err(syn::Error::new_spanned(&sig, "expected an `async fn` with a result"));
    };
    sig.output = parse_quote!(-> impl Future<Output = #output>);
    // Stable Rust allows an attribute on a block only as an argument. Without optimisation, inlining would
    // only add up the stack frames.
    Ok(quote! {
        #(#attrs)*
        #[inline(always)]
        #vis #sig {
            ::core::convert::identity(#[cfg_attr(not(debug_assertions), inline(always))] async move #block)
        }
    })
}
