//! Turns syn's trees into the IR, and refuses everything else.

mod call;
mod control;
mod expr;
mod item;
mod pattern;
mod refusal;
mod shorthand;
mod types;

use proc_macro2::{Ident, Span};
use quote::ToTokens;
use syn::{Error, Result};

use super::ir::{Body, Expr, ExprKind, Local, LocalId, LoopId};
use super::{limits, spelling};

pub use item::block;

/// The state of lowering one body.
#[derive(Default)]
struct Lowering {
    locals: Vec<Local>,
    /// The locals that can be named here, innermost last.
    scope: Vec<LocalId>,
    /// The loops around this point, with their labels.
    loops: Vec<(LoopId, Option<Ident>)>,
    /// The item's const parameters.
    constants: Vec<Ident>,
    /// The locals that hold the op's parameters.
    parameters: Vec<LocalId>,
    loop_count: usize,
    depth: usize,
    errors: Vec<Error>,
}

impl Lowering {
    fn new(generics: &syn::Generics) -> Self {
        let constants = generics.const_params().map(|param| param.ident.clone()).collect();
        Self { constants, ..Self::default() }
    }

    /// Lowers an expression. A mistake is recorded, so that one run reports them all.
    fn expr(&mut self, expr: &syn::Expr) -> Expr {
        let (scope, loops) = (self.scope.len(), self.loops.len());
        self.depth += 1;
        let lowered = if self.depth > limits::EXPRESSION_DEPTH {
            refuse(expr, limits::TOO_DEEP)
        } else {
            self.try_expr(expr)
        };
        self.depth -= 1;
        self.scope.truncate(scope);
        self.loops.truncate(loops);
        lowered.unwrap_or_else(|error| {
            self.report(error);
            unit(Span::call_site())
        })
    }

    fn boxed(&mut self, expr: &syn::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    fn all<'a>(&mut self, exprs: impl IntoIterator<Item = &'a syn::Expr>) -> Vec<Expr> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn report(&mut self, error: Error) {
        // Report the depth limit once, and not for each operand.
        let too_deep = |error: &Error| error.to_string() == limits::TOO_DEEP;
        if !(too_deep(&error) && self.errors.iter().any(too_deep)) {
            self.errors.push(error);
        }
    }

    fn declare(&mut self, local: Local) -> LocalId {
        self.locals.push(local);
        let id = LocalId(self.locals.len() - 1);
        self.scope.push(id);
        id
    }

    /// A variable that the source can't name.
    fn temporary(&mut self) -> LocalId {
        let name = Ident::new(&format!("__part{}", self.locals.len()), Span::mixed_site());
        self.declare(Local { name, mutable: false })
    }

    fn lookup(&self, name: &Ident) -> Option<LocalId> {
        spelling::resolve(name, self.scope.iter().rev().map(|&id| (&self.locals[id.0].name, id)))
    }

    fn finish(self, value: Expr, errors: &mut Vec<Error>) -> Body {
        errors.extend(self.errors);
        Body { locals: self.locals, value }
    }
}

fn unit(span: Span) -> Expr {
    Expr { kind: ExprKind::Tuple(Vec::new()), span }
}

fn refuse<T>(culprit: impl ToTokens, message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(culprit, message))
}

/// Looks through parentheses, and the invisible ones around a `macro_rules!` fragment.
fn bare(mut expr: &syn::Expr) -> &syn::Expr {
    loop {
        match expr {
            syn::Expr::Paren(inner) if inner.attrs.is_empty() => expr = &inner.expr,
            syn::Expr::Group(inner) if inner.attrs.is_empty() => expr = &inner.expr,
            _ => return expr,
        }
    }
}

/// Refuses attributes: silently dropping one, such as a `cfg`, would change the meaning.
fn no_attributes(attrs: &[syn::Attribute]) -> Result<()> {
    match attrs.iter().find(|attr| !attr.path().is_ident("doc")) {
        Some(attr) => refuse(attr, "attributes go on the whole op or helper, not inside it"),
        None => Ok(()),
    }
}
