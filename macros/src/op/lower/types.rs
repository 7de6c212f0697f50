//! Types, paths and generics. These are the only user's tokens that an expansion repeats, so they
//! may hold names and constant arithmetic, and nothing else.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericParam, Generics, Path, QSelf, Result, Type};

use super::refuse;

pub fn check(ty: &Type) -> Result<()> {
    match ty {
        Type::Path(ty) => path(ty.qself.as_ref(), &ty.path).map(drop),
        Type::Array(array) => check(&array.elem).and_then(|()| plain(array.len.to_token_stream())),
        Type::Tuple(tuple) => tuple.elems.iter().try_for_each(check),
        Type::Paren(inner) => check(&inner.elem),
        Type::Group(inner) => check(&inner.elem),
        Type::Infer(_) => Ok(()),
        Type::Slice(_) => refuse(ty, "a row can't be a parameter, or lie inside another type"),
        Type::Reference(ty) => refuse(ty.and_token, "ops work on values: remove the `&`"),
        _ => refuse(ty, "an op's types are elements, and arrays and tuples of them"),
    }
}

/// For the whole type of an argument, a result or a variable, which may be a row.
pub fn check_or_row(ty: &Type) -> Result<()> {
    check(crate::op::ir::row_item(ty).unwrap_or(ty))
}

/// Checks a path. `<f64>::MAX`, as a `macro_rules!` macro must write it, becomes `f64::MAX`.
pub fn path(qself: Option<&QSelf>, path: &Path) -> Result<Path> {
    let mut whole = path.clone();
    if let Some(qself) = qself {
        let mut ty = &*qself.ty;
        while let Type::Group(inner) = ty {
            ty = &inner.elem;
        }
        match ty {
            Type::Path(owner) if qself.position == 0 && owner.qself.is_none() => {
                whole = owner.path.clone();
                whole.segments.extend(path.segments.iter().cloned());
            }
            _ => return refuse(qself.lt_token, "write a plain path here, as in `Type::NAME`"),
        }
    }
    // With `::<`, the path reads the same as a type and as a value.
    for segment in &mut whole.segments {
        if let syn::PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
            arguments.colon2_token.get_or_insert_default();
        }
    }
    plain(whole.to_token_stream())?;
    Ok(whole)
}

pub fn check_generics(generics: &Generics) -> Result<()> {
    for param in &generics.params {
        match param {
            GenericParam::Lifetime(param) => {
                return refuse(param, "ops work on values, so they have no lifetimes");
            }
            GenericParam::Type(syn::TypeParam { eq_token: Some(eq), .. })
            | GenericParam::Const(syn::ConstParam { eq_token: Some(eq), .. }) => {
                return refuse(eq, "these parameters are inferred: remove the default");
            }
            _ => {}
        }
    }
    plain(generics.to_token_stream())?;
    plain(generics.where_clause.to_token_stream())
}

/// Refuses the tokens that would let a type hold code, or capture a name of the expansion.
fn plain(tokens: TokenStream) -> Result<()> {
    tokens.into_iter().try_for_each(|token| match &token {
        TokenTree::Group(group) => plain(group.stream()),
        TokenTree::Punct(punct) if "!#".contains(punct.as_char()) => refuse(
            token,
            "an op can't check a macro or an attribute: use a type alias or a `const`",
        ),
        TokenTree::Ident(name) => check_name(name),
        _ => Ok(()),
    })
}

pub fn check_name(name: &proc_macro2::Ident) -> Result<()> {
    match name.to_string().trim_start_matches("r#") {
        "Self" => refuse(name, "there is no `Self` here: write the type's name"),
        "unsafe" => refuse(name, super::refusal::UNSAFE),
        text if text.starts_with("__") => refuse(name, "names that start with `__` are reserved"),
        _ => Ok(()),
    }
}
