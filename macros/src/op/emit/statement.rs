//! Blocks, branches, loops and assignments.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{Lifetime, Type};

use super::expr::{Emitter, operator};
use super::facts::changes;
use super::identity::is_partly_inferred;
use super::pattern::constant_checks;
use super::rows::{TYPICAL_WIDTH, rust_type};
use super::term::Term;
use crate::op::ir::{Arm, Expr, ExprKind, Loop, LoopId, Pat, Source, Stmt};

impl<'a> Emitter<'a> {
    pub(super) fn control(&mut self, expr: &'a Expr) -> TokenStream {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Block(stmts, last) => {
                let mark = self.facts.mark();
                let stmts: Vec<_> = stmts.iter().map(|stmt| self.statement(stmt)).collect();
                // A block with no value may end in `return`, and then has any type.
                let last = (!is_unit(last)).then(|| self.expr(last));
                self.facts.rewind(mark);
                quote_spanned!(span=> { #(#stmts)* #last })
            }
            ExprKind::If(condition, then, otherwise) => {
                let test = self.operand(condition);
                let then = self.given(condition, true, |this| this.expr(then));
                if is_unit(otherwise) {
                    return quote_spanned!(span=> (if #test #then));
                }
                let otherwise = self.given(condition, false, |this| this.expr(otherwise));
                quote_spanned!(span=> (if #test #then else { #otherwise }))
            }
            ExprKind::Match(value, arms) => self.match_arms(value, arms, span),
            ExprKind::For(each) => self.for_loop(each, span),
            ExprKind::Assign { place, op, value } => {
                let value = match op {
                    Some(op) => self.right_operand(*op, value),
                    None => self.expr(value),
                };
                let held = format_ident!("__value", span = span);
                let (indices, target) = self.place(place);
                self.facts.forget_changes(expr);
                let result = match op {
                    Some(op) => operator(*op, &target, &quote!(#held), span),
                    None if indices.is_empty() => return quote_spanned!(span=> (#target = #value)),
                    None => quote!(#held),
                };
                quote_spanned!(span=> { let #held = #value; #(#indices)* #target = #result; })
            }
            ExprKind::SetOrSkip { place, index, value } => {
                let (indices, array) = self.containing_place(place);
                let (index, value) = (self.expr(index), self.expr(value));
                self.facts.forget_changes(expr);
                let set = self.accessor("set_or_skip", place, span);
                quote_spanned!(span=> {
                    #(#indices)*
                    let (__at, __value) = (#index, #value);
                    #set(&mut #array, __at, __value);
                })
            }
            ExprKind::Break(target) => {
                let label = label(*target);
                quote_spanned!(span=> (break #label))
            }
            ExprKind::Continue(target) => {
                let label = label(*target);
                quote_spanned!(span=> (continue #label))
            }
            ExprKind::Return(value) => {
                let value = self.expr(value);
                quote_spanned!(span=> (return #value))
            }
            _ => unreachable!("`expr` handles the other kinds"),
        }
    }

    fn statement(&mut self, stmt: &'a Stmt) -> TokenStream {
        match stmt {
            Stmt::Let { pat, ty, value } => {
                let mut code = self.expr(value);
                if ty.as_deref().is_some_and(is_partly_inferred) {
                    code = self.inferred(code, pat.span);
                }
                self.facts.define(pat, ty.as_deref(), value);
                self.binding(pat, ty.as_deref(), &code)
            }
            Stmt::Expr(expr) => {
                let code = self.expr(expr);
                self.facts.assume_passed(expr);
                quote!(#code;)
            }
        }
    }

    pub(super) fn binding(&self, pat: &Pat, ty: Option<&Type>, value: &TokenStream) -> TokenStream {
        let (checks, pattern, ty) =
            (constant_checks([pat]), self.pattern(pat), ty.into_iter().map(rust_type));
        let owned = self.own_rows(pat);
        quote_spanned!(pat.span=> #checks let #pattern #(: #ty)* = #value; #owned)
    }

    fn match_arms(&mut self, value: &'a Expr, arms: &'a [Arm], span: Span) -> TokenStream {
        let (checks, code) =
            (constant_checks(arms.iter().map(|arm| &arm.pat)), self.operand(value));
        let steady = !arms.iter().flat_map(|arm| &arm.guard).any(changes);
        let arms = arms.iter().map(|Arm { pat, guard, value: result }| {
            let (mark, pattern) = (self.facts.mark(), self.pattern(pat));
            if steady {
                self.facts.assume_matched(value, pat);
            }
            let guard = guard.as_ref().map(|guard| {
                let test = self.expr(guard);
                self.facts.assume(guard, true);
                quote!(if #test)
            });
            let result = self.expr(result);
            self.facts.rewind(mark);
            quote!(#pattern #guard => #result,)
        });
        quote_spanned!(span=> ({ #checks match #code { #(#arms)* } }))
    }

    fn for_loop(&mut self, each: &'a Loop, span: Span) -> TokenStream {
        let (mut source, ends) = match &each.source {
            Source::Array(array) => {
                let items = self.expr(array);
                let ends = [Term::exactly(0), self.facts.length(array)];
                let each = self.accessor("items", array, array.span);
                (quote_spanned!(array.span=> #each(#items)), ends)
            }
            Source::Range { start, end, inclusive } => {
                let (from, to, at) = (self.operand(start), self.operand(end), end.span);
                let ends = [self.facts.term(start), self.facts.reached_term(end)];
                let check = if ends[1].mentions_width() { "bounded_by_width" } else { "bounded" };
                let proof = self.proof(check, &ends, at);
                let dots = if *inclusive { quote!(..=) } else { quote!(..) };
                (quote_spanned!(at=> __lang::range(#from #dots #to, #proof)), ends)
            }
        };
        if let Some(step) = &each.step {
            let (stride, proof) = (self.expr(step), self.prove("step", step));
            source = quote_spanned!(step.span=> __lang::stepped(#source, #stride, #proof));
        }
        if each.reversed {
            source = quote_spanned!(span=> __lang::reversed(#source));
        }

        let mark = self.facts.mark();
        self.facts.enter_loop(each);
        // The cost of an op on rows is reckoned at one typical width.
        let typical = [0, TYPICAL_WIDTH as i128].map(Term::exactly);
        self.open_loops.push(if ends[1].mentions_width() { typical } else { ends });
        self.loop_nests.push(self.open_loops.clone());
        let body = self.expr(&each.body);
        self.open_loops.pop();
        self.facts.rewind(mark);
        let (checks, pattern) = (constant_checks([&each.pat]), self.pattern(&each.pat));
        let label = label(each.id);
        quote_spanned!(span=> ({ #checks #label: for #pattern in #source #body }))
    }

    /// A place whose field or item is written.
    fn containing_place(&mut self, place: &'a Expr) -> (Vec<TokenStream>, TokenStream) {
        let (mut indices, code) = self.place(place);
        indices.extend(self.without_deref(place, &code).map(|check| quote!(let _ = #check;)));
        (indices, code)
    }

    /// A place, after the statements that evaluate its indices. An index may read the same array.
    fn place(&mut self, place: &'a Expr) -> (Vec<TokenStream>, TokenStream) {
        let span = place.span;
        match &place.kind {
            ExprKind::Field(base, member) => {
                let (indices, base) = self.containing_place(base);
                (indices, quote_spanned!(span=> #base.#member))
            }
            ExprKind::Index(array, at) => {
                let (mut indices, base) = self.containing_place(array);
                let (index, proof) = (self.expr(at), self.prove_index(array, at));
                let item = self.accessor("index_mut", array, span);
                let held = format_ident!("__index{}", indices.len(), span = at.span);
                indices.push(quote_spanned!(span=> let #held = (#index, #proof);));
                (indices, quote_spanned!(span=> (*#item(&mut #base, #held.0, #held.1))))
            }
            ExprKind::Local(local) => (Vec::new(), self.local(*local, span)),
            _ => (Vec::new(), self.expr(place)),
        }
    }
}

fn is_unit(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Tuple(parts) if parts.is_empty())
}

fn label(target: LoopId) -> Lifetime {
    Lifetime::new(&format!("'loop{}", target.0), Span::mixed_site())
}
