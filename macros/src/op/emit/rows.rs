//! Rows. The runtime's `Row` is not `Copy`, so a variable that holds one is shared where it is read.
//!
//! A macro sees no types, so it follows rows from the types that are written. Where it loses track of
//! one, the code for an array is emitted, which does not compile.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Type;

use super::expr::Emitter;
use super::witness::Witness;
use crate::op::ir::{Body, Expr, ExprKind, LocalId, Pat, PatKind, row_item};

pub const TYPICAL_WIDTH: usize = 16;

/// The type as Rust has it.
pub fn rust_type(ty: &Type) -> TokenStream {
    row_item(ty).map_or(quote!(#ty), |item| quote!(__lang::Row<#item>))
}

/// The name of the array length in a row op's `impl Op<[T; WIDTH]>`, which the user's docs show.
///
/// Generic parameters have no hygiene, so it must differ from every name in `in_scope`: the user's
/// tokens that the impl repeats.
pub fn width_name(in_scope: &TokenStream) -> Ident {
    let (taken, mut name) = (in_scope.to_string(), "WIDTH".to_owned());
    while taken.contains(&name) {
        name.push('_');
    }
    Ident::new(&name, Span::call_site())
}

/// Whether the length in `[value; len]` is no constant.
pub fn is_run_time(len: &Expr) -> bool {
    matches!(len.kind, ExprKind::Local(_) | ExprKind::Method(..))
}

/// The variable that makes rows.
pub fn maker() -> Ident {
    Ident::new("__rows", Span::mixed_site())
}

/// Whether the body writes to an item of this variable.
pub fn has_items_written(body: &Body, local: LocalId) -> bool {
    let mut is_written = false;
    body.value.walk(&mut |expr| match &expr.kind {
        ExprKind::Assign { place, .. } if matches!(place.kind, ExprKind::Local(_)) => {}
        ExprKind::Assign { place, .. } | ExprKind::SetOrSkip { place, .. } => {
            is_written |= place.place_root() == Some(local);
        }
        _ => {}
    });
    is_written
}

/// The expressions whose value is the body's. A variable is not used after them, so it is moved.
pub fn results(body: &Body) -> Vec<*const Expr> {
    let (mut pending, mut results) = (vec![&body.value], Vec::new());
    body.value.walk(&mut |expr| {
        if let ExprKind::Return(value) = &expr.kind {
            pending.push(value);
        }
    });
    while let Some(expr) = pending.pop() {
        match &expr.kind {
            ExprKind::Block(_, last) => pending.push(last),
            ExprKind::If(_, then, otherwise) => pending.extend([&**then, otherwise]),
            ExprKind::Match(_, arms) => pending.extend(arms.iter().map(|arm| &arm.value)),
            _ => results.push(std::ptr::from_ref(expr)),
        }
    }
    results
}

impl<'a> Emitter<'a> {
    /// The path of the runtime's function of this name, for the array or the row `container`.
    pub(super) fn accessor(&self, name: &str, container: &Expr, span: Span) -> TokenStream {
        let name = Ident::new(name, span);
        if self.facts.is_row(container) {
            quote_spanned!(span=> __lang::Row::#name)
        } else {
            quote_spanned!(span=> __lang::#name)
        }
    }

    /// The proof that `index` is inside `container`.
    pub(super) fn prove_index(&mut self, container: &Expr, index: &'a Expr) -> TokenStream {
        if !self.facts.is_row(container) {
            return self.prove("in_range", index);
        }
        let message = "this index may be past the end of the row: test it against `len()` with `if`, \
                       or use `get_or(index, fallback)` to read and `set_or_skip(index, value)` to write";
        if self.facts.is_in_row(index) { quote!(()) } else { refusal(index.span, message) }
    }

    /// `[item; len]`, where the length is no constant.
    pub(super) fn new_row(&mut self, item: &'a Expr, len: &'a Expr, span: Span) -> TokenStream {
        let (item, code, maker) = (self.expr(item), self.expr(len), maker());
        if self.facts.term(len).gap(1) == Some(0) {
            return quote_spanned!(span=> #maker.repeat((#item, #code).0));
        }
        refusal(len.span, "an array's length is a constant, and a row's is `len()` of another row")
    }

    /// Statements that give a buffer to each row that `pat` binds, if its items are written later.
    pub(super) fn own_rows(&self, pat: &Pat) -> TokenStream {
        let mut statements = TokenStream::new();
        pat.walk(&mut |part| {
            if let PatKind::Bind(local, _) = part.kind
                && let Some(Witness::Row(_)) = self.facts.witnesses[local.0]
                && self.body.locals[local.0].mutable
                && has_items_written(self.body, local)
            {
                let row = self.local(local, part.span);
                statements.extend(quote!(__lang::Row::own(&mut #row);));
            }
        });
        statements
    }
}

fn refusal(span: Span, message: &str) -> TokenStream {
    syn::Error::new(span, message).into_compile_error()
}
