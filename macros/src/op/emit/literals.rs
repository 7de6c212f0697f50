//! Literals, and the small type inference that chooses their form.
//!
//! A literal that is combined with a value of unknown type must be able to take that type, even
//! `Quad` or a type parameter, so it is emitted as a generic constant. Any other literal, like the
//! 3 of `x >> 3`, stays a plain Rust literal, because only those default to `i32` and `f64`.

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Member, Type};

use super::expr::{Emitter, Purpose};
use crate::op::ir::{BinaryOp, Body, Conversion, Expr, ExprKind, Literal, Method, Param};
use crate::op::ir::{Pat, PatKind, Source, Stmt};
use crate::op::method::Slot;
use crate::op::{FLOATS, INTEGERS};

/// What inference found about the literals of a body, which are known by their addresses.
pub struct Literals {
    generic: HashSet<*const Expr>,
    /// Those that are converted, and take the new type at once.
    converted: HashSet<*const Expr>,
}

impl Emitter<'_> {
    pub(super) fn literal(&mut self, expr: &Expr, literal: &Literal) -> TokenStream {
        let span = expr.span;
        let call = match literal {
            _ if !self.literals.generic.contains(&std::ptr::from_ref(expr)) => {
                return native(literal, span);
            }
            Literal::Bool(_) => return native(literal, span),
            Literal::Int { negative, magnitude, .. } => {
                self.has_checks |= *negative || *magnitude > i8::MAX as u128;
                quote_spanned!(span=> __lang::integer(#negative, #magnitude))
            }
            Literal::Float { negative, digits, .. } => {
                let single = digits.parse().map_or(0, f32::to_bits);
                let double = digits.parse().map_or(0, f64::to_bits);
                self.has_checks |= f32::from_bits(single).is_infinite();
                quote_spanned!(span=> __lang::decimal(#negative, #digits, #single, #double))
            }
        };
        match self.purpose {
            Purpose::Summary => self.site(call, None, span),
            _ => quote_spanned!(span=> const { #call }),
        }
    }
}

/// A literal of Rust's own.
pub(super) fn native(literal: &Literal, span: Span) -> TokenStream {
    let (negative, text, suffix) = match literal {
        Literal::Bool(value) => {
            let literal = syn::LitBool::new(*value, span);
            return quote!(#literal);
        }
        Literal::Int { negative, magnitude, suffix } => (negative, magnitude.to_string(), suffix),
        Literal::Float { negative, digits, suffix } => {
            let zero = if digits.ends_with('.') { "0" } else { "" };
            (negative, format!("{digits}{zero}"), suffix)
        }
    };
    let text = text + suffix.as_deref().unwrap_or_default();
    let mut token: proc_macro2::Literal = text.parse().expect("the digits came from a literal");
    token.set_span(span);
    if *negative { quote_spanned!(span=> -#token) } else { quote!(#token) }
}

/// A type variable.
type Var = usize;

#[derive(Clone)]
enum Known {
    Same(Var),
    Nothing,
    /// rustc will know the type, though we don't.
    Opaque,
    Integer,
    Float,
    /// An array or an option, which holds values of this type.
    Array(Var),
    Tuple(Vec<Var>),
}

struct Inference<'a> {
    /// The first are those of the locals.
    vars: Vec<Known>,
    output: Var,
    literals: Vec<(&'a Expr, Var)>,
    converted: HashSet<*const Expr>,
}

impl Literals {
    pub fn infer(body: &Body, params: &[Param], output: &Type) -> Self {
        let vars = vec![Known::Nothing; body.locals.len()];
        let mut inference =
            Inference { vars, output: 0, literals: Vec::new(), converted: HashSet::new() };
        inference.output = inference.declared(output);
        for param in params {
            let ty = inference.declared(&param.ty);
            inference.bind(&param.pat, ty);
        }
        inference.expect(&body.value, inference.output);

        let literals = std::mem::take(&mut inference.literals);
        let generic = literals.into_iter().filter(|&(expr, var)| {
            let root = inference.root(var);
            match (&inference.vars[root], &expr.kind) {
                (Known::Float, ExprKind::Literal(Literal::Int { .. })) => true,
                (known, _) => matches!(known, Known::Opaque),
            }
        });
        let generic = generic.map(|(expr, _)| std::ptr::from_ref(expr)).collect();
        Self { generic, converted: inference.converted }
    }

    pub fn is_converted(&self, expr: &Expr) -> bool {
        self.converted.contains(&std::ptr::from_ref(expr))
    }
}

impl<'a> Inference<'a> {
    fn var(&mut self, known: Known) -> Var {
        self.vars.push(known);
        self.vars.len() - 1
    }

    fn root(&mut self, start: Var) -> Var {
        let mut root = start;
        while let Known::Same(next) = self.vars[root] {
            root = next;
        }
        if root != start {
            self.vars[start] = Known::Same(root);
        }
        root
    }

    /// A mismatch is left for rustc to report.
    fn unify(&mut self, x: Var, y: Var) {
        let mut pending = vec![(x, y)];
        while let Some((x, y)) = pending.pop() {
            let (x, y) = (self.root(x), self.root(y));
            if x == y {
                continue;
            }
            let merged = match (self.vars[x].clone(), self.vars[y].clone()) {
                (Known::Nothing, known) | (known, Known::Nothing) => known,
                (Known::Opaque, known) | (known, Known::Opaque) => {
                    let parts = match &known {
                        Known::Array(item) => vec![*item],
                        Known::Tuple(parts) => parts.clone(),
                        _ => Vec::new(),
                    };
                    // Forgetting the parts ends the recursion, even in a cyclic type.
                    let merged = if parts.is_empty() { known } else { Known::Opaque };
                    pending.extend(parts.into_iter().map(|part| (part, self.var(Known::Opaque))));
                    merged
                }
                (Known::Array(x), Known::Array(y)) => {
                    pending.push((x, y));
                    Known::Array(x)
                }
                (Known::Tuple(xs), Known::Tuple(ys)) => {
                    pending.extend(xs.iter().copied().zip(ys));
                    Known::Tuple(xs)
                }
                (known, _) => known,
            };
            (self.vars[x], self.vars[y]) = (merged, Known::Same(x));
        }
    }

    fn declared(&mut self, ty: &Type) -> Var {
        let known = match ty {
            Type::Paren(inner) => return self.declared(&inner.elem),
            Type::Group(inner) => return self.declared(&inner.elem),
            Type::Infer(_) => Known::Nothing,
            Type::Array(array) => Known::Array(self.declared(&array.elem)),
            Type::Slice(row) => Known::Array(self.declared(&row.elem)),
            Type::Tuple(tuple) => {
                Known::Tuple(tuple.elems.iter().map(|t| self.declared(t)).collect())
            }
            Type::Path(ty) => {
                named(&ty.path.get_ident().map(ToString::to_string).unwrap_or_default())
            }
            _ => Known::Opaque,
        };
        self.var(known)
    }

    fn item_of(&mut self, array: Var) -> Var {
        let item = self.var(Known::Nothing);
        let shape = self.var(Known::Array(item));
        self.unify(array, shape);
        item
    }

    fn bind(&mut self, pat: &Pat, ty: Var) {
        match &pat.kind {
            PatKind::Bind(local, inner) => {
                self.unify(local.0, ty);
                inner.iter().for_each(|inner| self.bind(inner, ty));
            }
            PatKind::Or(cases) => cases.iter().for_each(|case| self.bind(case, ty)),
            PatKind::Array(items) => {
                let item = self.item_of(ty);
                items.iter().for_each(|pat| self.bind(pat, item));
            }
            PatKind::Option(Some(inner)) => {
                let item = self.item_of(ty);
                self.bind(inner, item);
            }
            PatKind::Tuple(parts) => {
                let rest = parts.iter().position(|part| matches!(part.kind, PatKind::Rest));
                let root = self.root(ty);
                let len = if let Known::Tuple(all) = &self.vars[root] { all.len() } else { 0 };
                for (index, part) in parts.iter().enumerate() {
                    let from_end = rest.is_some_and(|rest| index > rest);
                    let index =
                        if from_end { len.wrapping_sub(parts.len() - index) } else { index };
                    let ty = self.part_of(ty, index);
                    self.bind(part, ty);
                }
            }
            PatKind::Struct { fields, .. } => {
                for (_, part) in fields {
                    let ty = self.var(Known::Opaque);
                    self.bind(part, ty);
                }
            }
            _ => {}
        }
    }

    fn part_of(&mut self, tuple: Var, index: usize) -> Var {
        let root = self.root(tuple);
        match &self.vars[root] {
            Known::Tuple(parts) if index < parts.len() => parts[index],
            _ => self.var(Known::Opaque),
        }
    }

    fn expect(&mut self, expr: &'a Expr, wanted: Var) {
        let found = self.expr(expr);
        self.unify(wanted, found);
    }

    fn expect_new(&mut self, expr: &'a Expr, wanted: Known) {
        let wanted = self.var(wanted);
        self.expect(expr, wanted);
    }

    /// The one type of all of `exprs`.
    fn common(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Var {
        let ty = self.var(Known::Nothing);
        exprs.into_iter().for_each(|expr| self.expect(expr, ty));
        ty
    }

    fn operator(&mut self, op: BinaryOp, x: &'a Expr, y: &'a Expr) -> Var {
        use BinaryOp::*;
        if let Shl | Shr = op {
            self.expr(y);
            return self.expr(x);
        }
        let operands = self.common([x, y]);
        if let Eq | Ne | Lt | Le | Gt | Ge = op { self.var(Known::Opaque) } else { operands }
    }

    fn method(&mut self, method: Method, args: &'a [Expr]) -> Var {
        let (receiver, (slots, output)) = (self.expr(&args[0]), method.signature());
        let slot = |this: &mut Self, slot| match slot {
            Slot::Same => receiver,
            Slot::Item => this.item_of(receiver),
            Slot::Fixed => this.var(Known::Opaque),
            Slot::Paired => {
                let flag = this.var(Known::Opaque);
                this.var(Known::Tuple(vec![receiver, flag]))
            }
        };
        for (arg, &kind) in args[1..].iter().zip(slots) {
            let wanted = slot(self, kind);
            self.expect(arg, wanted);
        }
        slot(self, output)
    }

    fn expr(&mut self, expr: &'a Expr) -> Var {
        let known = match &expr.kind {
            ExprKind::Literal(Literal::Int { suffix, .. } | Literal::Float { suffix, .. }) => {
                let var = self.var(suffix.as_deref().map_or(Known::Nothing, named));
                self.literals.extend(suffix.is_none().then_some((expr, var)));
                return var;
            }
            ExprKind::Literal(Literal::Bool(_)) | ExprKind::Constant(_) => Known::Opaque,
            ExprKind::Local(local) => return local.0,
            ExprKind::Unary(_, x) => return self.expr(x),
            ExprKind::Binary(op, x, y) => return self.operator(*op, x, y),
            ExprKind::Method(method, args) => return self.method(*method, args),
            ExprKind::Convert(conversion, x, ty) => {
                let (from, to) = (self.expr(x), self.declared(ty));
                // A literal that is converted takes the new type at once, so `0.1 as T` rounds once.
                let to_integer = matches!(self.vars[to], Known::Integer);
                let wanted = match (conversion, &x.kind) {
                    (Conversion::FromBits, _) => self.var(Known::Opaque),
                    (_, ExprKind::Literal(Literal::Int { negative, suffix: None, .. }))
                        if !(to_integer && *negative) =>
                    {
                        to
                    }
                    (_, ExprKind::Literal(Literal::Float { suffix: None, .. })) if !to_integer => {
                        to
                    }
                    _ => from,
                };
                if wanted == to {
                    self.converted.insert(&raw const **x);
                }
                self.unify(wanted, from);
                return to;
            }
            ExprKind::Field(base, member) => {
                let base = self.expr(base);
                let Member::Unnamed(position) = member else { return self.var(Known::Opaque) };
                return self.part_of(base, position.index as usize);
            }
            ExprKind::Index(array, at) => {
                let array = self.expr(array);
                self.expect_new(at, Known::Integer);
                return self.item_of(array);
            }
            ExprKind::Tuple(parts) => Known::Tuple(parts.iter().map(|x| self.expr(x)).collect()),
            ExprKind::Array(items) => Known::Array(self.common(items)),
            ExprKind::Option(value) => Known::Array(self.common(value.as_deref())),
            ExprKind::Repeat(item, _) => Known::Array(self.expr(item)),
            ExprKind::Struct { .. } | ExprKind::Call(..) => {
                expr.children().into_iter().for_each(|part| self.expect_new(part, Known::Opaque));
                Known::Opaque
            }
            ExprKind::Combine(_, x, y) => return self.common([&**x, y]),
            _ => return self.control(expr),
        };
        self.var(known)
    }

    fn control(&mut self, expr: &'a Expr) -> Var {
        let result = self.var(Known::Nothing);
        match &expr.kind {
            ExprKind::Block(stmts, last) => {
                for stmt in stmts {
                    let (Stmt::Let { value, .. } | Stmt::Expr(value)) = stmt;
                    let found = self.expr(value);
                    if let Stmt::Let { pat, ty, .. } = stmt {
                        let declared = ty.as_ref().map_or(found, |ty| self.declared(ty));
                        self.unify(declared, found);
                        self.bind(pat, found);
                    }
                }
                // A block with no value may be one that never ends, and so have any type.
                if !matches!(&last.kind, ExprKind::Tuple(parts) if parts.is_empty()) {
                    self.expect(last, result);
                }
            }
            ExprKind::If(condition, then, otherwise) => {
                self.expr(condition);
                return self.common([&**then, otherwise]);
            }
            ExprKind::Match(value, arms) => {
                let value = self.expr(value);
                for arm in arms {
                    self.bind(&arm.pat, value);
                    self.common(&arm.guard);
                    self.expect(&arm.value, result);
                }
            }
            ExprKind::For(each) => {
                let item = match &each.source {
                    Source::Range { start, end, .. } => {
                        self.expect_new(start, Known::Integer);
                        self.expect_new(end, Known::Integer);
                        self.var(Known::Integer)
                    }
                    Source::Array(array) => {
                        let array = self.expr(array);
                        self.item_of(array)
                    }
                };
                self.bind(&each.pat, item);
                self.common(&each.step);
                self.expr(&each.body);
            }
            ExprKind::Assign { place, op, value } => {
                self.operator(op.unwrap_or(BinaryOp::Eq), place, value);
            }
            ExprKind::SetOrSkip { place, index, value } => {
                let array = self.expr(place);
                self.expect_new(index, Known::Integer);
                let item = self.item_of(array);
                self.expect(value, item);
            }
            ExprKind::Return(value) => self.expect(value, self.output),
            _ => {}
        }
        result
    }
}

fn named(name: &str) -> Known {
    match name {
        _ if INTEGERS.contains(&name) => Known::Integer,
        _ if FLOATS.contains(&name) => Known::Float,
        _ => Known::Opaque,
    }
}
