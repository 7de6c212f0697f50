//! Patterns. Matching is structural, so it runs no code of the user's.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use super::expr::{Emitter, constant};
use super::literals::native;
use crate::op::ir::{Pat, PatKind};

impl Emitter<'_> {
    pub(super) fn pattern(&self, pat: &Pat) -> TokenStream {
        let span = pat.span;
        let all = |parts: &[Pat]| parts.iter().map(|part| self.pattern(part)).collect::<Vec<_>>();
        match &pat.kind {
            PatKind::Wild => quote_spanned!(span=> _),
            PatKind::Rest => quote_spanned!(span=> ..),
            PatKind::Bind(local, inner) => {
                // With `@` this is always a binding, even if a constant of its name is in scope.
                let mutable = self.body.locals[local.0].mutable.then(|| quote_spanned!(span=> mut));
                let inner = inner.as_ref().map_or(quote_spanned!(span=> _), |p| self.pattern(p));
                let name = self.local(*local, span);
                quote_spanned!(span=> #mutable #name @ #inner)
            }
            PatKind::Literal(literal) => native(literal, span),
            PatKind::Constant(path) => quote!(#path),
            PatKind::Range { start, end, inclusive } => {
                let [start, end] = [start, end].map(|end| end.as_ref().map(|p| self.pattern(p)));
                let dots = if *inclusive { quote!(..=) } else { quote!(..) };
                quote_spanned!(span=> (#start #dots #end))
            }
            PatKind::Or(cases) => {
                let cases = all(cases);
                quote_spanned!(span=> (#(#cases)|*))
            }
            PatKind::Tuple(parts) => {
                let parts = all(parts);
                quote_spanned!(span=> (#(#parts,)*))
            }
            PatKind::Array(items) => {
                let items = all(items);
                quote_spanned!(span=> [#(#items),*])
            }
            PatKind::Option(None) => quote_spanned!(span=> __lang::Option::None),
            PatKind::Option(Some(inner)) => {
                let inner = self.pattern(inner);
                quote_spanned!(span=> __lang::Option::Some(#inner))
            }
            PatKind::Struct { path, fields, rest } => {
                let members = fields.iter().map(|(member, _)| member);
                let parts = fields.iter().map(|(_, part)| self.pattern(part));
                let rest = rest.then(|| quote_spanned!(span=> ..));
                quote_spanned!(span=> #path { #(#members: #parts,)* #rest })
            }
        }
    }
}

/// Statements that fail unless each lone name is a constant. A misspelt one would match anything.
pub(super) fn constant_checks<'a>(pats: impl IntoIterator<Item = &'a Pat>) -> TokenStream {
    let mut checks = TokenStream::new();
    for pat in pats {
        pat.walk(&mut |part| match &part.kind {
            PatKind::Constant(path) if path.get_ident().is_some() => {
                let value = constant(path, part.span);
                checks.extend(quote!(let _ = #value;));
            }
            _ => {}
        });
    }
    checks
}

impl Pat {
    /// Calls `visit` on this pattern and on all those inside it.
    pub(super) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match &self.kind {
            PatKind::Bind(_, inner) | PatKind::Option(inner) => {
                inner.iter().for_each(|inner| inner.walk(visit))
            }
            PatKind::Range { start, end, .. } => {
                start.iter().chain(end).for_each(|p| p.walk(visit))
            }
            PatKind::Or(parts) | PatKind::Tuple(parts) | PatKind::Array(parts) => {
                parts.iter().for_each(|part| part.walk(visit));
            }
            PatKind::Struct { fields, .. } => fields.iter().for_each(|(_, part)| part.walk(visit)),
            PatKind::Wild | PatKind::Rest | PatKind::Literal(_) | PatKind::Constant(_) => {}
        }
    }
}
