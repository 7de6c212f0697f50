//! The `where` clauses of the impls, and the checks that make rustc report each mistake once.
//!
//! Every fact that an impl needs is a bound on it, so its body can't fail to compile. Behind
//! `for<'a>`, a false bound is no error, even on a concrete type. A separate check then states each
//! fact that involves no parameter, spanned on the field's type or on its rule.

use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Generics, parse_quote};

use super::model::{Element, Field};

/// The generics of an impl that needs these bounds, as well as the type's own.
pub fn generics_with(element: &Element, bounds: impl IntoIterator<Item = TokenStream>) -> Generics {
    let mut generics = element.generics.clone();
    let mut seen = std::collections::HashSet::new();
    for bound in bounds.into_iter().filter(|bound| seen.insert(bound.to_string())) {
        generics.make_where_clause().predicates.push(parse_quote!(for<'reducible> #bound));
    }
    generics
}

/// The bounds under which a type with these fields is an element.
pub fn of_element(element: &Element, fields: &[Field]) -> Vec<TokenStream> {
    let library = &element.library;
    let marker = quote!(::core::marker);
    let mut bounds: Vec<_> =
        fields.iter().map(|Field { ty, .. }| quote!(#ty: #library::Reducible)).collect();
    let foreign = fields.iter().filter_map(|field| field.foreign);
    bounds.extend(foreign.map(|ty| quote!(#ty: #library::__private::Plain)));
    bounds.push(quote!(Self: #marker::Copy + #marker::Send + #marker::Sync + 'static));
    bounds
}

/// Checks the facts that are the same for every instance: that the type is `Copy`, that each field
/// is an element, and that its op, if it has one, suits it.
pub fn checks(element: &Element, fields: &[(&Field, Option<&TokenStream>)]) -> TokenStream {
    let Element { name, library, generics, .. } = element;
    let copy = generics.params.is_empty().then(|| quote!(#library::__private::is_copy::<#name>();));
    let concrete = fields.iter().filter(|(field, _)| is_concrete(element, field));
    let layouts = concrete.clone().filter_map(|(Field { ty, foreign, .. }, _)| {
        let foreign = foreign.as_ref()?;
        Some(quote_spanned!(ty.span()=> <#library::__private::Field>::check_stand_in::<#foreign, #ty>();))
    });
    let fields = concrete.map(|(Field { ty, .. }, op)| match op {
        Some(op) if !varies((*op).clone(), generics) => {
            quote!(#library::__private::rule_suits_field::<#ty, #op>();)
        }
        _ => quote!(#library::__private::field_is_element::<#ty>();),
    });
    quote!(const _: () = { #copy #(#fields)* #(#layouts)* };)
}

/// Whether [`checks`] covers the field.
pub fn is_concrete(element: &Element, Field { ty, foreign, .. }: &Field) -> bool {
    !varies(quote!(#ty #foreign), element.generics)
}

/// Whether the tokens name `Self` or a parameter.
fn varies(tokens: TokenStream, generics: &Generics) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => varies(group.stream(), generics),
        TokenTree::Ident(word) => {
            word == "Self"
                || generics.type_params().any(|it| it.ident == word)
                || generics.const_params().any(|it| it.ident == word)
        }
        _ => false,
    })
}
