//! What goes into an item's fingerprint, so that two items which can compute differently never share
//! one, and the same item in two builds does.
//!
//! The text fixes what an item does only once its names are resolved. So the fingerprint also takes
//! what each name stands for: here the types and the constants, and in `summary` the
//! callees and whatever has an inferred type.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericParam, Path, Type};

use crate::op::ir::{Expr, ExprKind, Function, Literal, Pat, PatKind, Stmt, option_content};
use crate::op::{FLOATS, last_span, owner};

/// The arguments of `Summary::new`. `code` is the body as emitted, where every grouping is explicit.
pub fn start(function: &Function, code: &TokenStream) -> TokenStream {
    let (mut text, mut floats) = (function.source.clone(), false);
    spell(code.clone(), &mut text);
    function.body.value.walk(&mut |expr| match &expr.kind {
        ExprKind::Literal(Literal::Float { .. }) => floats = true,
        ExprKind::Literal(Literal::Int { suffix: Some(suffix), .. }) => {
            floats |= FLOATS.contains(&&**suffix);
        }
        _ => {}
    });
    // As a constant this would be slow to evaluate. It must stay the same between compilers.
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        let mixed = (hash ^ u64::from(byte)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed ^ mixed >> 32
    });
    quote!(#hash, #floats)
}

fn spell(tokens: TokenStream, text: &mut String) {
    for token in tokens {
        let TokenTree::Group(group) = token else {
            *text += &format!(" {token}");
            continue;
        };
        let [open, close] = match group.delimiter() {
            Delimiter::Parenthesis => ["(", ")"],
            Delimiter::Brace => ["{", "}"],
            Delimiter::Bracket => ["[", "]"],
            Delimiter::None => ["", ""],
        };
        *text += open;
        spell(group.stream(), text);
        *text += close;
    }
}

/// The calls on `Summary` that add the generics, and each type and constant that the item names.
pub fn names(function: &Function) -> Vec<TokenStream> {
    let mut names = Names(Vec::new());
    for param in &function.generics.params {
        match param {
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                names.0.push(quote!(named::<#ident>()))
            }
            GenericParam::Const(syn::ConstParam { ident, .. }) => names.number(ident),
            GenericParam::Lifetime(_) => {}
        }
    }
    for param in &function.params {
        names.ty(&param.ty);
        names.pattern(&param.pat);
    }
    names.ty(&function.output);
    function.body.value.walk(&mut |expr| names.expr(expr));
    names.0
}

struct Names(Vec<TokenStream>);

impl Names {
    fn number(&mut self, number: impl ToTokens) {
        self.0.push(quote!(number((#number) as _)));
    }

    fn constant(&mut self, path: &Path, span: proc_macro2::Span) {
        self.0.push(quote_spanned!(span=> constant(&__lang::element(const { #path }))));
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Constant(path) if owner(path).is_none() => self.constant(path, expr.span),
            // A length is not evaluated as the body is, so it has no site.
            ExprKind::Repeat(_, len) => len.walk(&mut |part| {
                if let ExprKind::Constant(path) = &part.kind {
                    self.constant(path, part.span);
                }
            }),
            ExprKind::Convert(_, _, ty) => self.ty(ty),
            ExprKind::Block(stmts, _) => {
                for stmt in stmts {
                    if let Stmt::Let { pat, ty, .. } = stmt {
                        self.pattern(pat);
                        ty.iter().for_each(|ty| self.ty(ty));
                    }
                }
            }
            ExprKind::Match(_, arms) => arms.iter().for_each(|arm| self.pattern(&arm.pat)),
            ExprKind::For(each) => self.pattern(&each.pat),
            _ => {}
        }
    }

    fn pattern(&mut self, pat: &Pat) {
        pat.walk(&mut |part| {
            if let PatKind::Constant(path) = &part.kind {
                self.constant(path, last_span(path));
            }
        });
    }

    fn ty(&mut self, ty: &Type) {
        if let Type::Array(array) = ty
            && !has_hole(array.len.to_token_stream())
        {
            let len = &array.len;
            self.number(quote!({ let __len: __lang::Usize = #len; __len }));
        }
        match parts(ty) {
            Some(parts) => parts.into_iter().for_each(|part| self.ty(part)),
            None if has_hole(ty.to_token_stream()) => {}
            None => self.0.push(quote_spanned!(ty.span()=> named::<#ty>())),
        }
    }
}

/// The types directly inside an array, a tuple or an `Option`. `None` for any other type.
fn parts(ty: &Type) -> Option<Vec<&Type>> {
    Some(match ty {
        Type::Array(array) => vec![&array.elem],
        Type::Slice(row) => vec![&row.elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        Type::Paren(inner) => vec![&inner.elem],
        Type::Group(inner) => vec![&inner.elem],
        Type::Infer(_) => vec![],
        _ => vec![option_content(ty)?],
    })
}

/// Whether the type holds a path with a `_`, such as `Pair<_>`, which can't be named alone.
pub fn is_partly_inferred(ty: &Type) -> bool {
    match parts(ty) {
        Some(parts) => parts.into_iter().any(is_partly_inferred),
        None => has_hole(ty.to_token_stream()),
    }
}

pub fn has_hole(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_hole(group.stream()),
        token => token.to_string() == "_",
    })
}
