//! Gives each name one spelling. To rustc `r#x` is `x`, and every later pass compares names as text.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};

/// The same tokens, where only a keyword is written with `r#`.
pub fn canonical(tokens: TokenStream) -> TokenStream {
    let respell = |token| match token {
        TokenTree::Ident(name) => TokenTree::Ident(canonical_name(name)),
        TokenTree::Group(group) if needs_respelling(&group) => {
            let mut respelt = Group::new(group.delimiter(), canonical(group.stream()));
            respelt.set_span(group.span());
            TokenTree::Group(respelt)
        }
        token => token,
    };
    tokens.into_iter().map(respell).collect()
}

/// A rebuilt group loses the separate spans of its brackets, which errors point to.
fn needs_respelling(group: &Group) -> bool {
    group.stream().into_iter().any(|token| match token {
        TokenTree::Ident(name) => canonical_name(name.clone()) != name,
        TokenTree::Group(inner) => needs_respelling(&inner),
        _ => false,
    })
}

fn canonical_name(name: Ident) -> Ident {
    let text = name.to_string();
    match text.strip_prefix("r#") {
        // It is a keyword in some editions only, and syn takes it for a name.
        _ if text == "gen" || text == "r#gen" => Ident::new_raw("gen", name.span()),
        Some(bare) if syn::parse_str::<Ident>(bare).is_ok() => Ident::new(bare, name.span()),
        _ => name,
    }
}
