#![allow(dead_code)]

mod ir;
mod method;
mod prove;

use proc_macro2::TokenStream;

pub fn expand(_input: TokenStream) -> TokenStream {
    TokenStream::new()
}
