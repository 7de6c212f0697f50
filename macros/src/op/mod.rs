//! `reduce_op!`, as a pipeline of passes: `limits`, `spelling`, `syntax`, `lower` (to `ir`),
//! `recursion`, `prove` and `emit`.
//!
//! Purity rests on two facts. `lower` refuses whatever the IR can't say. And `emit` turns the IR
//! into calls of the runtime's `op::lang` alone, so no trait impl or method of a user ever runs.

mod emit;
mod ir;
mod limits;
mod lower;
mod method;
mod prove;
mod recursion;
mod spelling;
mod syntax;
#[cfg(test)]
mod tests;

use proc_macro2::{Span, TokenStream};
use quote::quote;

/// Expands `CRATE; ITEMS`.
pub fn expand(input: TokenStream) -> TokenStream {
    let syntax::Source { krate, items } = match parse(input) {
        Ok(source) => source,
        Err(error) => return error.into_compile_error(),
    };
    let (block, mut errors) = lower::block(items);
    errors.extend(recursion::check(&block).err());

    // After a mistake each item gets a stub, so that its uses raise no further errors.
    let bodies = if errors.is_empty() { emit::Bodies::Real } else { emit::Bodies::Stubs };
    let emitter = emit::Items { block: &block, krate: &krate, bodies };
    let mut output: TokenStream = block.helpers.iter().map(|each| emitter.helper(each)).collect();
    for op in &block.ops {
        let proof = match bodies {
            emit::Bodies::Real => prove::laws(op, &block, &krate).map_err(|e| errors.push(e)).ok(),
            emit::Bodies::Stubs => None,
        };
        let unproved = || prove::Proof { laws: quote!(#krate::Laws::NONE), checks: quote!() };
        output.extend(emitter.op(op, &proof.unwrap_or_else(unproved)));
    }
    output.extend(errors.into_iter().map(syn::Error::into_compile_error));
    output
}

fn parse(input: TokenStream) -> syn::Result<syntax::Source> {
    limits::check(&input)?;
    syn::parse2(spelling::canonical(input))
}

/// The same tokens, respanned as the output of the running macro, so that rustc's errors quote its
/// name.
pub fn adopt(tokens: TokenStream) -> TokenStream {
    let adopt = |mut token: proc_macro2::TokenTree| {
        // `$crate` means nothing without its own span.
        if token.to_string() != "$crate" {
            token.set_span(Span::call_site().located_at(token.span()));
        }
        token
    };
    tokens.into_iter().map(adopt).collect()
}

/// Whether a name is spelt as a type, a variant or a constant is.
fn is_capitalised(name: &proc_macro2::Ident) -> bool {
    name.to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

const INTEGERS: &[&str] =
    &["i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize"];
const FLOATS: &[&str] = &["f32", "f64"];

/// The type that a path goes through, as `f64` in `f64::MAX`.
fn owner(path: &syn::Path) -> Option<&proc_macro2::Ident> {
    let name = &path.segments.iter().nth_back(1)?.ident;
    let primitive =
        INTEGERS.iter().chain(FLOATS).chain(&["f16", "bf16", "f128"]).any(|each| name == each);
    (primitive || is_capitalised(name)).then_some(name)
}

/// The last name of a path, which is the one to underline.
fn last_span(path: &syn::Path) -> Span {
    path.segments.last().map_or_else(Span::call_site, |last| last.ident.span())
}
