//! The law prover.

use proc_macro2::TokenStream;
use quote::quote;

use super::ir;

/// What an op's expansion needs from the prover.
pub struct Proof {
    /// The const expression for `Op::LAWS`.
    pub laws: TokenStream,
    /// Statements for the start of `apply`, by which rustc checks the type facts that the proof
    /// relied on. The op's generics are in scope, and so are [`ir::operand_names`].
    pub checks: TokenStream,
}

/// Proves the claims of `op`, an item of `block`. `krate` is the path of the runtime crate.
pub fn laws(op: &ir::Op, _block: &ir::Block, krate: &TokenStream) -> syn::Result<Proof> {
    let [associative, commutative] =
        [op.claims.associative, op.claims.commutative].map(|claim| match claim {
            Some(_) => quote!(#krate::Law::Assumed),
            None => quote!(#krate::Law::Unclaimed),
        });
    let laws = quote!(#krate::Laws { associative: #associative, commutative: #commutative });
    Ok(Proof { laws, checks: TokenStream::new() })
}
