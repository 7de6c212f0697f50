//! Decides when two identifiers are the same. To rustc `r#x` is `x`, so each name is given one
//! spelling before any pass compares them. By hygiene, an `x` that a macro wrote is not its
//! caller's `x`.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};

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

/// Tells apart names that different macro expansions wrote. Stable Rust shows a span's hygiene only in
/// its debug text, so this takes that of a span at one fixed place.
pub fn hygiene(name: &Ident) -> String {
    format!("{:?}", Span::call_site().resolved_at(name.span()))
}

/// Of the declarations with the spelling of `name`, the innermost first, the one that Rust would pick.
/// If hygiene rules them all out, it is the innermost: a macro may name the operands for its caller.
pub fn resolve<'a, T: Copy>(
    name: &Ident,
    declarations: impl Iterator<Item = (&'a Ident, T)>,
) -> Option<T> {
    let alike: Vec<_> = declarations.filter(|(declared, _)| *declared == name).collect();
    let wanted = (alike.len() > 1).then(|| hygiene(name));
    let own =
        wanted.and_then(|wanted| alike.iter().find(|(declared, _)| hygiene(declared) == wanted));
    own.or(alike.first()).map(|(_, meaning)| *meaning)
}
