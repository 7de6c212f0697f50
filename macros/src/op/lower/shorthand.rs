//! Calls that are short for other forms of the language: `swap`, and the methods around `Option`.

use proc_macro2::{Ident, Span};
use syn::{Path, Result};

use super::call::{built_in, exactly};
use super::{Lowering, bare, unit};
use crate::op::ir::{Arm, Expr, ExprKind, Literal, Method, Pat, PatKind, Stmt};

/// Whether `path` is this variant of `Option`.
pub fn is_option(path: &Path, variant: &str) -> bool {
    let names: Vec<_> = path.segments.iter().map(|segment| &segment.ident).collect();
    match names[..] {
        [name] => name == variant,
        [owner, name] => owner == "Option" && name == variant,
        _ => false,
    }
}

/// The two places of `mem::swap(&mut x, &mut y)`.
pub fn swapped_places<'a>(path: &Path, call: &'a syn::ExprCall) -> Option<[&'a syn::Expr; 2]> {
    let place = |argument| match bare(argument) {
        syn::Expr::Reference(borrow) if borrow.mutability.is_some() => Some(&*borrow.expr),
        _ => None,
    };
    let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    let is_swap =
        ["swap", "mem::swap", "std::mem::swap", "core::mem::swap"].contains(&&*names.join("::"));
    let places = call.args.iter().map(place).collect::<Option<Vec<_>>>()?;
    places.try_into().ok().filter(|_| is_swap)
}

impl Lowering {
    /// `receiver.name(args)`
    pub(super) fn method(
        &mut self,
        name: &Ident,
        receiver: Expr,
        args: Vec<Expr>,
    ) -> Result<ExprKind> {
        let span = name.span();
        let expr = |kind| Expr { kind, span };
        let pat = |kind| Pat { kind, span };
        let some = |inner| pat(PatKind::Option(Some(Box::new(inner))));
        let arm = |pat, value| Arm { pat, guard: None, value };
        let truth = |value| expr(ExprKind::Literal(Literal::Bool(value)));
        let (subject, arms) = match name.to_string().as_str() {
            text @ ("is_some" | "is_none") => {
                let [] = exactly(args, name)?;
                let present = arm(some(pat(PatKind::Wild)), truth(text == "is_some"));
                (receiver, [present, arm(pat(PatKind::Wild), truth(text == "is_none"))])
            }
            "unwrap_or" => {
                let [fallback] = exactly(args, name)?;
                let [(held, value), (other, otherwise)] = [(); 2].map(|()| self.variable(span));
                let present = pat(PatKind::Tuple(vec![some(held), pat(PatKind::Wild)]));
                let absent = pat(PatKind::Tuple(vec![pat(PatKind::Wild), other]));
                let both = expr(ExprKind::Tuple(vec![receiver, fallback]));
                (both, [arm(present, value), arm(absent, otherwise)])
            }
            text @ ("checked_add" | "checked_sub" | "checked_mul") => {
                let method = match text {
                    "checked_add" => Method::OverflowingAdd,
                    "checked_sub" => Method::OverflowingSub,
                    _ => Method::OverflowingMul,
                };
                let ([other], (held, value)) = (exactly(args, name)?, self.variable(span));
                let fits = vec![held, pat(PatKind::Literal(Literal::Bool(false)))];
                let fits =
                    arm(pat(PatKind::Tuple(fits)), expr(ExprKind::Option(Some(value.into()))));
                let wraps = arm(pat(PatKind::Wild), expr(ExprKind::Option(None)));
                (expr(ExprKind::Method(method, vec![receiver, other])), [fits, wraps])
            }
            _ => return built_in(name, receiver, args),
        };
        Ok(ExprKind::Match(Box::new(subject), arms.into()))
    }

    /// `array.swap(i, j)`
    pub(super) fn swap_items(&mut self, array: Expr, indices: [Expr; 2], span: Span) -> ExprKind {
        let mut stmts = Vec::new();
        let array = self.settled(array, &mut stmts);
        let items = indices.map(|index| {
            let (span, index) = (index.span, self.hold(index, &mut stmts));
            Expr { kind: ExprKind::Index(Box::new(array.clone()), Box::new(index)), span }
        });
        self.exchange(items, stmts, span)
    }

    /// `mem::swap(&mut x, &mut y)`
    pub(super) fn swap_places(&mut self, [x, y]: [&syn::Expr; 2], span: Span) -> Result<ExprKind> {
        let mut stmts = Vec::new();
        let places = [self.place(x)?, self.place(y)?].map(|place| self.settled(*place, &mut stmts));
        Ok(self.exchange(places, stmts, span))
    }

    fn exchange(&mut self, [x, y]: [Expr; 2], mut stmts: Vec<Stmt>, span: Span) -> ExprKind {
        let first = self.hold(x.clone(), &mut stmts);
        for (place, value) in [(x, y.clone()), (y, first)] {
            let kind = ExprKind::Assign { place: place.into(), op: None, value: value.into() };
            stmts.push(Stmt::Expr(Expr { kind, span }));
        }
        ExprKind::Block(stmts, Box::new(unit(span)))
    }

    /// The same place with its indices evaluated once, so that it can be named twice.
    fn settled(&mut self, place: Expr, stmts: &mut Vec<Stmt>) -> Expr {
        let kind = match place.kind {
            ExprKind::Field(base, member) => {
                ExprKind::Field(self.settled(*base, stmts).into(), member)
            }
            ExprKind::Index(base, index) => {
                ExprKind::Index(self.settled(*base, stmts).into(), self.hold(*index, stmts).into())
            }
            root => root,
        };
        Expr { kind, span: place.span }
    }

    /// An expression that keeps the present value of `value`.
    fn hold(&mut self, value: Expr, stmts: &mut Vec<Stmt>) -> Expr {
        if matches!(value.kind, ExprKind::Local(local) if !self.locals[local.0].mutable) {
            return value;
        }
        let (pat, held) = self.variable(value.span);
        stmts.push(Stmt::Let { pat, ty: None, value });
        held
    }

    /// A new temporary, as a pattern and as a value.
    fn variable(&mut self, span: Span) -> (Pat, Expr) {
        let local = self.temporary();
        (
            Pat { kind: PatKind::Bind(local, None), span },
            Expr { kind: ExprKind::Local(local), span },
        )
    }
}
