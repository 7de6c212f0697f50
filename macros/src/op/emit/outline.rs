//! The IR as data, from which the runtime builds vector code once it knows the types.
//!
//! A body becomes a string of nested lists, which costs rustc nothing to check. What only rustc can
//! resolve, such as a constant or a callee, stands in a table that the string refers to by position.
//! A form with no outline is `(?)`, and an op that reaches one keeps its scalar loop. The runtime's
//! `op::vector::trace` reads each form.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;
use syn::ext::IdentExt;
use syn::{Member, Path, Type};

use super::expr::{marker, operator_name};
use super::facts::changes;
use super::itemwise;
use super::literals::Literals;
use crate::op::ir::{Arm, BinaryOp, Conversion, Expr, ExprKind, Function, Literal, Loop};
use crate::op::ir::{Pat, PatKind, Source, Stmt, UnaryOp};
use crate::op::{FLOATS, INTEGERS, owner};

const UNKNOWN: &str = "(?)";

/// The variable of the summary that holds each callee, and each constant that needs inference.
pub type Sites = HashMap<*const Expr, Ident>;

/// An expression of type `Outline`.
pub fn of(function: &Function, literals: &Literals, sites: &Sites) -> TokenStream {
    let locals = function.body.locals.len();
    let (items, item_locals) = (Vec::new(), HashMap::new());
    let mut writer = Writer { function, literals, sites, items, item_locals, locals };
    let params = list("_", function.params.iter().map(|param| writer.pattern(&param.pat)));
    let body = writer.expr(&function.body.value);
    let (text, items) = (list("fn", [writer.locals.to_string(), params, body]), writer.items);
    quote::quote!(__lang::Outline { text: #text, items: &[#(#items),*] })
}

/// Whether a constant's path has no type arguments that only a body could infer.
pub fn stands_alone(path: &Path, function: &Function) -> bool {
    let Some(owner) = owner(path) else { return true };
    let is_variant = |name: &Ident| name.to_string().contains(char::is_lowercase);
    INTEGERS.iter().chain(FLOATS).any(|primitive| owner == primitive)
        || function.generics.type_params().any(|param| param.ident == *owner)
        || path.segments.last().is_some_and(|last| is_variant(&last.ident))
}

fn list(tag: &str, parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().fold(format!("({tag}"), |list, part| list + " " + &part) + ")"
}

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

struct Writer<'a> {
    function: &'a Function,
    literals: &'a Literals,
    sites: &'a Sites,
    items: Vec<TokenStream>,
    /// The local that stands for each `array[counter]` of an itemwise loop.
    item_locals: HashMap<*const Expr, usize>,
    locals: usize,
}

impl Writer<'_> {
    /// Adds to the table, and returns the position.
    fn item(&mut self, item: TokenStream) -> String {
        self.items.push(item);
        (self.items.len() - 1).to_string()
    }

    fn form<'e>(&mut self, tag: &str, parts: impl IntoIterator<Item = &'e Expr>) -> String {
        list(tag, parts.into_iter().map(|part| self.expr(part)))
    }

    fn call<'e>(&mut self, name: &str, operands: impl IntoIterator<Item = &'e Expr>) -> String {
        self.form(&format!("call {name}"), operands)
    }

    fn constant(&mut self, path: &Path, site: Option<&Ident>) -> String {
        let span = crate::op::last_span(path);
        let item = match site {
            Some(site) => quote_spanned!(span=> __lang::Item::constant(#site)),
            None if stands_alone(path, self.function) => {
                quote_spanned!(span=> __lang::Item::constant(|| __lang::element(#path)))
            }
            None => return UNKNOWN.into(),
        };
        list("constant", [self.item(item)])
    }

    /// The position of a type that may be a number.
    fn number_type(&mut self, ty: &Type) -> Option<String> {
        match ty {
            Type::Group(inner) => self.number_type(&inner.elem),
            Type::Path(named) if named.path.segments.iter().all(|it| it.arguments.is_none()) => {
                Some(self.item(quote::quote!(__lang::Item::of_type::<#ty>())))
            }
            _ => None,
        }
    }

    fn expr(&mut self, expr: &Expr) -> String {
        let (span, site) = (expr.span, self.sites.get(&std::ptr::from_ref(expr)));
        match &expr.kind {
            ExprKind::Literal(value) => literal(value),
            ExprKind::Local(local) => format!("(local {})", local.0),
            ExprKind::Constant(path) => self.constant(path, site),
            ExprKind::Unary(UnaryOp::Neg, x) => self.call("neg", [&**x]),
            ExprKind::Unary(UnaryOp::Not, x) => self.call("not", [&**x]),
            ExprKind::Binary(BinaryOp::And, x, y) => {
                list("if", [self.expr(x), self.expr(y), "(false)".into()])
            }
            ExprKind::Binary(BinaryOp::Or, x, y) => {
                list("if", [self.expr(x), "(true)".into(), self.expr(y)])
            }
            ExprKind::Binary(op, x, y) => self.call(operator_name(*op), [&**x, y]),
            ExprKind::Method(method, operands) => self.call(method.name(), operands),
            ExprKind::Convert(Conversion::As | Conversion::From, x, ty) => {
                let tag = if self.literals.is_converted(x) { "typed" } else { "as" };
                self.number_type(ty).map_or(UNKNOWN.into(), |ty| list(tag, [ty, self.expr(x)]))
            }
            ExprKind::Field(base, member) => list("field", [self.expr(base), member_name(member)]),
            ExprKind::Index(array, at) => {
                let index = self.form("index", [&**array, at]);
                match self.item_locals.get(&std::ptr::from_ref(expr)) {
                    Some(local) => format!("(item {local} {index})"),
                    None => index,
                }
            }
            ExprKind::Tuple(parts) => {
                let parts = parts.iter().enumerate();
                list("struct", parts.map(|(at, part)| self.form(&at.to_string(), [part])))
            }
            ExprKind::Array(items) => self.form("array", items),
            ExprKind::Repeat(item, len) => self.form("repeat", [&**item, len]),
            ExprKind::Option(value) => self.form("option", value.as_deref()),
            // With no fields, it may be an enum's variant.
            ExprKind::Struct { fields, rest, .. } if !fields.is_empty() => {
                let fields = fields.iter().map(|(name, x)| self.form(&member_name(name), [x]));
                let given = list("struct", fields);
                rest.iter().fold(given, |given, rest| list("update", [given, self.expr(rest)]))
            }
            ExprKind::Call(path, arguments) => {
                let helper = site.map_or_else(|| marker(path, span), |site| quote::quote!(#site));
                let item = self.item(quote_spanned!(span=> __lang::Item::helper(&#helper)));
                self.form(&format!("helper {item}"), arguments)
            }
            ExprKind::Combine(_, x, y) if site.is_some() => {
                let item = self.item(quote_spanned!(span=> __lang::Item::op(&#site)));
                self.form(&format!("combine {item}"), [&**x, y])
            }
            _ => self.control(expr),
        }
    }

    fn control(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Block(stmts, last) => {
                let stmts: Vec<_> = stmts.iter().map(|stmt| self.statement(stmt)).collect();
                list("block", stmts.into_iter().chain([self.expr(last)]))
            }
            ExprKind::If(condition, then, other) => self.form("if", [&**condition, then, other]),
            ExprKind::Match(value, arms) if !arms.iter().flat_map(|it| &it.guard).any(changes) => {
                let value = self.expr(value);
                let arms = arms.iter().map(|Arm { pat, guard, value }| {
                    let guard = guard.as_ref().map_or("(true)".into(), |guard| self.expr(guard));
                    list("arm", [self.pattern(pat), guard, self.expr(value)])
                });
                list("match", [value].into_iter().chain(arms))
            }
            ExprKind::For(each) => self.for_loop(each),
            ExprKind::Assign { place, op, value } => {
                let op = op.map(|op| operator_name(op).to_owned());
                list("assign", [self.expr(place), self.expr(value)].into_iter().chain(op))
            }
            ExprKind::SetOrSkip { place, index, value } => {
                self.form("set_or_skip", [&**place, index, value])
            }
            ExprKind::Break(target) => format!("(break {})", target.0),
            ExprKind::Continue(target) => format!("(continue {})", target.0),
            ExprKind::Return(value) => self.form("return", [&**value]),
            _ => UNKNOWN.into(),
        }
    }

    fn statement(&mut self, stmt: &Stmt) -> String {
        match stmt {
            Stmt::Let { pat, ty, value } => {
                let (value, ty) =
                    (self.expr(value), ty.as_ref().and_then(|ty| self.number_type(ty)));
                let value = ty.into_iter().fold(value, |value, ty| list("typed", [ty, value]));
                list("let", [self.pattern(pat), value])
            }
            Stmt::Expr(expr) => self.expr(expr),
        }
    }

    fn for_loop(&mut self, each: &Loop) -> String {
        let source = match &each.source {
            Source::Range { start, end, inclusive: false } => self.form("range", [start, end]),
            Source::Range { start, end, inclusive: true } => self.form("inclusive", [start, end]),
            Source::Array(array) => self.form("items", [array]),
        };
        let step = each.step.as_ref().map_or("(int 1)".into(), |step| self.expr(step));
        let arrays = itemwise::arrays(each, &self.function.body).map(|arrays| {
            let arrays = arrays.into_iter().map(|itemwise::Array { place, written, items }| {
                let local = self.locals;
                self.locals += 1;
                self.item_locals.extend(items.into_iter().map(|item| (item as *const _, local)));
                list(if written { "write" } else { "read" }, [local.to_string(), self.expr(place)])
            });
            list("itemwise", arrays)
        });
        let head = [each.id.0.to_string(), self.pattern(&each.pat), source, step];
        let tail = [each.reversed.to_string(), self.expr(&each.body)];
        list("for", head.into_iter().chain(tail).chain(arrays))
    }

    fn pattern(&mut self, pat: &Pat) -> String {
        let mut compared = |test: &str, bound: &Pat| match &bound.kind {
            PatKind::Literal(value) => list("test", [test.into(), literal(value)]),
            PatKind::Constant(path) => list("test", [test.into(), self.constant(path, None)]),
            _ => UNKNOWN.into(),
        };
        match &pat.kind {
            PatKind::Wild => "(all)".into(),
            PatKind::Bind(local, inner) => {
                let inner = inner.iter().map(|inner| self.pattern(inner));
                list("all", [format!("(bind {})", local.0)].into_iter().chain(inner))
            }
            PatKind::Literal(_) | PatKind::Constant(_) => compared("equal", pat),
            PatKind::Range { start, end, inclusive } => {
                let ends = [("ge", start), (if *inclusive { "le" } else { "lt" }, end)];
                list(
                    "all",
                    ends.iter().filter_map(|(test, end)| Some(compared(test, end.as_ref()?))),
                )
            }
            PatKind::Or(cases) if !binds(pat) => {
                list("any", cases.iter().map(|case| self.pattern(case)))
            }
            PatKind::Tuple(parts) | PatKind::Array(parts) => {
                let tag = if matches!(pat.kind, PatKind::Tuple(_)) { "field" } else { "index" };
                let last_is_rest = parts.last().is_some_and(|it| matches!(it.kind, PatKind::Rest));
                let parts = parts[..parts.len() - usize::from(last_is_rest)].iter().enumerate();
                list("all", parts.map(|(at, part)| list(tag, [at.to_string(), self.pattern(part)])))
            }
            PatKind::Option(inner) => list("option", inner.iter().map(|inner| self.pattern(inner))),
            PatKind::Struct { fields, .. } if !fields.is_empty() => {
                let field =
                    |(name, part): &(_, _)| list("field", [member_name(name), self.pattern(part)]);
                list("all", fields.iter().map(field))
            }
            _ => UNKNOWN.into(),
        }
    }
}

fn binds(pat: &Pat) -> bool {
    let mut binds = false;
    pat.walk(&mut |part| binds |= matches!(part.kind, PatKind::Bind(..)));
    binds
}

fn literal(literal: &Literal) -> String {
    let (tag, negative, digits, suffix) = match literal {
        Literal::Bool(value) => return format!("({value})"),
        Literal::Int { negative, magnitude, suffix } => {
            ("int", negative, magnitude.to_string(), suffix)
        }
        Literal::Float { negative, digits, suffix } => ("float", negative, digits.clone(), suffix),
    };
    let sign = if *negative { "-" } else { "" };
    list(tag, [format!("{sign}{digits}")].into_iter().chain(suffix.clone()))
}
