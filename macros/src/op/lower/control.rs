//! Statements and control flow.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Error, Result};

use super::{Lowering, bare, no_attributes, refusal, refuse, types, unit};
use crate::op::ir::{
    Arm, BinaryOp, Expr, ExprKind, Local, Loop, LoopId, Pat, PatKind, Source, Stmt,
};
use crate::op::spelling;

impl Lowering {
    pub(super) fn control(&mut self, expr: &syn::Expr) -> Result<Expr> {
        use syn::Expr as E;
        let (kind, span) = match expr {
            E::Block(syn::ExprBlock { label: Some(label), .. }) => {
                return refuse(label, "only a loop takes a label: use a helper, and `return`");
            }
            E::Block(expr) => return Ok(self.block(&expr.block)),
            E::If(expr) => (self.branch(expr)?, expr.if_token.span),
            E::Match(expr) => (self.match_arms(expr)?, expr.match_token.span),
            E::ForLoop(expr) => (ExprKind::For(self.for_loop(expr)?), expr.for_token.span),
            E::Break(syn::ExprBreak { expr: Some(value), .. }) => {
                return refuse(value, "a `for` loop has no value: assign it, and then `break`");
            }
            E::Break(expr) => {
                let span = expr.break_token.span;
                (ExprKind::Break(self.target(expr.label.as_ref(), span)?), span)
            }
            E::Continue(expr) => {
                let span = expr.continue_token.span;
                (ExprKind::Continue(self.target(expr.label.as_ref(), span)?), span)
            }
            E::Return(expr) => {
                let span = expr.return_token.span;
                let value = expr.expr.as_ref().map_or(unit(span), |value| self.expr(value));
                (ExprKind::Return(Box::new(value)), span)
            }
            _ => return Err(refusal::expression(expr)),
        };
        Ok(Expr { kind, span })
    }

    pub(super) fn block(&mut self, block: &syn::Block) -> Expr {
        let (outer, span) = (self.scope.len(), block.brace_token.span.join());
        let (stmts, last) = match block.stmts.split_last() {
            Some((syn::Stmt::Expr(last, None), stmts)) => (stmts, Some(last)),
            _ => (&block.stmts[..], None),
        };
        let mut lowered = Vec::new();
        for stmt in stmts {
            match self.statement(stmt) {
                Ok(stmt) => lowered.push(stmt),
                Err(error) => self.report(error),
            }
        }
        let last = last.map_or(unit(span), |last| self.expr(last));
        self.scope.truncate(outer);
        Expr { kind: ExprKind::Block(lowered, Box::new(last)), span }
    }

    fn statement(&mut self, stmt: &syn::Stmt) -> Result<Stmt> {
        let local = match stmt {
            syn::Stmt::Local(local) => local,
            syn::Stmt::Expr(expr, _) => return Ok(Stmt::Expr(self.expr(expr))),
            syn::Stmt::Macro(stmt) => return Err(refusal::macro_call(&stmt.mac)),
            syn::Stmt::Item(syn::Item::Static(item)) => {
                let message = "an op keeps nothing between calls: put this state in the element";
                return refuse(item.static_token, message);
            }
            syn::Stmt::Item(item) => {
                let message = "an op can't hold items: a helper goes beside it, \
                               and anything else outside `reduce_op!`";
                return refuse(item, message);
            }
        };
        no_attributes(&local.attrs)?;
        let value = local.init.as_ref().map(|init| self.expr(&init.expr));
        let (pat, ty) = match &local.pat {
            syn::Pat::Type(typed) => (self.pattern(&typed.pat)?, Some(typed.ty.clone())),
            pat => (self.pattern(pat)?, None),
        };
        ty.as_deref().map(types::check_or_row).transpose()?;
        if let Some((else_token, _)) = local.init.as_ref().and_then(|init| init.diverge.as_ref()) {
            return refuse(else_token, "an op has no `let .. else`: use `match`");
        }
        match value {
            Some(value) => Ok(Stmt::Let { pat, ty, value }),
            None => refuse(&local.pat, "give this a value here, as in `let x = if .. else ..;`"),
        }
    }

    fn branch(&mut self, expr: &syn::ExprIf) -> Result<ExprKind> {
        let span = expr.if_token.span;
        let otherwise =
            |this: &mut Self| expr.else_branch.as_ref().map_or(unit(span), |(_, e)| this.expr(e));
        let syn::Expr::Let(test) = bare(&expr.cond) else {
            let (condition, then) = (self.boxed(&expr.cond), self.block(&expr.then_branch));
            return Ok(ExprKind::If(condition, Box::new(then), Box::new(otherwise(self))));
        };
        let (value, outer) = (self.boxed(&test.expr), self.scope.len());
        let pat = self.pattern(&test.pat)?;
        let matched = Arm { pat, guard: None, value: self.block(&expr.then_branch) };
        self.scope.truncate(outer);
        let pat = Pat { kind: PatKind::Wild, span };
        Ok(ExprKind::Match(value, vec![matched, Arm { pat, guard: None, value: otherwise(self) }]))
    }

    fn match_arms(&mut self, expr: &syn::ExprMatch) -> Result<ExprKind> {
        let (value, outer) = (self.boxed(&expr.expr), self.scope.len());
        let mut arms = Vec::new();
        for arm in &expr.arms {
            no_attributes(&arm.attrs)?;
            let pat = self.pattern(&arm.pat)?;
            let guard = arm.guard.as_ref().map(|(_, guard)| self.expr(guard));
            arms.push(Arm { pat, guard, value: self.expr(&arm.body) });
            self.scope.truncate(outer);
        }
        Ok(ExprKind::Match(value, arms))
    }

    fn for_loop(&mut self, expr: &syn::ExprForLoop) -> Result<Box<Loop>> {
        let mut over = bare(&expr.expr);
        let mut adapter = |name: &str, arguments: usize| match over {
            syn::Expr::MethodCall(call) if call.method == name && call.args.len() == arguments => {
                over = bare(&call.receiver);
                Some(call)
            }
            _ => None,
        };
        let reversed = adapter("rev", 0).is_some();
        let step = adapter("step_by", 1).map(|call| self.expr(&call.args[0]));
        if let Some(call) = adapter("rev", 0) {
            return refuse(&call.method, "`rev` goes last, as in `(0..N).step_by(2).rev()`");
        }
        adapter("into_iter", 0);
        let source = match over {
            syn::Expr::Range(syn::ExprRange {
                start: Some(start), end: Some(end), limits, ..
            }) => {
                let inclusive = matches!(limits, syn::RangeLimits::Closed(_));
                Source::Range { start: self.expr(start), end: self.expr(end), inclusive }
            }
            syn::Expr::Range(range) => {
                return refuse(range, "a loop needs both ends, as in `0..LIMIT`, so that it stops");
            }
            array => Source::Array(self.expr(array)),
        };
        let id = LoopId(self.loop_count);
        self.loop_count += 1;
        self.loops.push((id, expr.label.as_ref().map(|label| label.name.ident.clone())));
        let pat = self.pattern(&expr.pat)?;
        Ok(Box::new(Loop { id, pat, source, step, reversed, body: self.block(&expr.body) }))
    }

    /// The loop that a `break` or a `continue` means.
    fn target(&self, label: Option<&syn::Lifetime>, span: Span) -> Result<LoopId> {
        let labelled = self.loops.iter().rev().filter_map(|(id, name)| Some((name.as_ref()?, *id)));
        let found = match label {
            Some(label) => spelling::resolve(&label.ident, labelled),
            None => self.loops.last().map(|(id, _)| *id),
        };
        found.ok_or_else(|| match label {
            Some(label) => Error::new_spanned(label, "no loop around this has that label"),
            None => Error::new(span, "this is not inside a loop: to leave the op, use `return`"),
        })
    }

    /// `place = value`, or `(x, y) = value`, which goes through temporaries.
    pub(super) fn assign(&mut self, expr: &syn::ExprAssign) -> Result<Expr> {
        let span = expr.eq_token.span;
        let syn::Expr::Tuple(places) = bare(&expr.left) else {
            return Ok(Expr { kind: self.assignment(&expr.left, None, &expr.right)?, span });
        };
        let value = self.expr(&expr.right);
        let (mut parts, mut stmts) = (Vec::new(), Vec::new());
        for place in &places.elems {
            if let syn::Expr::Infer(_) = place {
                parts.push(Pat { kind: PatKind::Wild, span });
                continue;
            }
            let part = self.temporary();
            parts.push(Pat { kind: PatKind::Bind(part, None), span });
            let value = Box::new(Expr { kind: ExprKind::Local(part), span: place.span() });
            let kind = ExprKind::Assign { place: self.place(place)?, op: None, value };
            stmts.push(Stmt::Expr(Expr { kind, span }));
        }
        stmts.insert(
            0,
            Stmt::Let { pat: Pat { kind: PatKind::Tuple(parts), span }, ty: None, value },
        );
        Ok(Expr { kind: ExprKind::Block(stmts, Box::new(unit(span))), span })
    }

    pub(super) fn assignment(
        &mut self,
        place: &syn::Expr,
        op: Option<BinaryOp>,
        value: &syn::Expr,
    ) -> Result<ExprKind> {
        Ok(ExprKind::Assign { value: self.boxed(value), op, place: self.place(place)? })
    }

    pub(super) fn place(&mut self, place: &syn::Expr) -> Result<Box<Expr>> {
        let mistakes = self.errors.len();
        let lowered = self.boxed(place);
        match lowered.place_root().map(|root| &self.locals[root.0]) {
            _ if self.errors.len() > mistakes => Ok(lowered),
            Some(Local { mutable: true, .. }) => Ok(lowered),
            Some(Local { name, .. })
                if self.parameters.iter().any(|id| lowered.place_root() == Some(*id)) =>
            {
                refuse(
                    place,
                    format!(
                        "a parameter can't be changed: copy it, with `let mut {name} = {name};`"
                    ),
                )
            }
            Some(Local { name, .. }) => {
                refuse(place, format!("`{name}` can't be changed: declare it as `mut {name}`"))
            }
            None => refuse(
                place,
                "an op may change only its own variables: put what it reports in the element",
            ),
        }
    }
}
