//! What is known about integers at a point of a body: from definitions, loops and passed tests.
//!
//! It yields the terms by which rustc proves indices, divisors and loop bounds.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;

use super::term::Term;
use super::witness::Witness;
use crate::op::ir::{BinaryOp, Body, Conversion, Expr, ExprKind, Literal, LocalId, Loop, Method};
use crate::op::ir::{Block, Param, Pat, PatKind, Source, Stmt, UnaryOp};

/// Only the latest facts are consulted, so that the time stays linear in the size of the op.
const RECENT_FACTS: usize = 64;
/// The most nodes in an expression that a fact is about.
const MAX_KEY_NODES: usize = 24;

/// The text of an expression without side effects. Equal keys have equal values, until a local in
/// them is assigned.
#[derive(Clone, Default)]
struct Key {
    text: String,
    locals: Vec<LocalId>,
    nodes: usize,
}

/// One side of a comparison.
#[derive(Clone)]
struct Side {
    key: Option<Key>,
    term: Term,
}

/// `subject` is related to `bound` by `rule`: `Below`, `AtMost`, `Above`, `AtLeast` or `Except`.
struct Fact {
    subject: Side,
    rule: &'static str,
    bound: Side,
}

pub struct Facts<'a> {
    body: &'a Body,
    pub(super) block: &'a Block,
    facts: Vec<Fact>,
    /// For each local that can't change, its value.
    terms: Vec<Term>,
    counters: Vec<LocalId>,
    pub(super) witnesses: Vec<Option<Witness>>,
}

impl<'a> Facts<'a> {
    pub fn new(body: &'a Body, params: &[Param], block: &'a Block) -> Self {
        let count = body.locals.len();
        let (terms, witnesses) = (vec![Term::Any; count], vec![None; count]);
        let mut facts =
            Self { body, block, facts: Vec::new(), terms, counters: Vec::new(), witnesses };
        for param in params {
            facts.destructure(&param.pat, Witness::of_type(&param.ty));
        }
        facts
    }

    pub fn mark(&self) -> usize {
        self.facts.len()
    }

    /// Drops what was learnt since the mark.
    pub fn rewind(&mut self, mark: usize) {
        self.facts.truncate(mark);
    }

    /// Learns from `let pat: ty = value`.
    pub fn define(&mut self, pat: &Pat, ty: Option<&Type>, value: &Expr) {
        match (&pat.kind, &value.kind) {
            (PatKind::Bind(local, _), _) if !self.body.locals[local.0].mutable => {
                self.terms[local.0] = self.term(value);
            }
            (PatKind::Tuple(pats), ExprKind::Tuple(values))
                if pats.iter().all(|pat| !matches!(pat.kind, PatKind::Rest)) && !changes(value) =>
            {
                pats.iter().zip(values).for_each(|(pat, value)| self.define(pat, None, value));
            }
            _ => {}
        }
        self.destructure(pat, ty.and_then(Witness::of_type).or_else(|| self.witness(value)));
    }

    /// Learns that `condition` came out as `outcome`.
    pub fn assume(&mut self, condition: &Expr, outcome: bool) {
        if !changes(condition) {
            self.assume_steady(condition, outcome);
        }
    }

    fn assume_steady(&mut self, condition: &Expr, outcome: bool) {
        use BinaryOp::*;
        match (&condition.kind, outcome) {
            (ExprKind::Unary(UnaryOp::Not, inner), _) => self.assume_steady(inner, !outcome),
            (ExprKind::Binary(And | BitAnd, x, y), true)
            | (ExprKind::Binary(Or | BitOr, x, y), false) => {
                self.assume_steady(x, outcome);
                self.assume_steady(y, outcome);
            }
            (ExprKind::Binary(op, x, y), _) => {
                let rules: &[_] = match (op, outcome) {
                    (Lt, true) | (Ge, false) => &["Below"],
                    (Le, true) | (Gt, false) => &["AtMost"],
                    (Gt, true) | (Le, false) => &["Above"],
                    (Ge, true) | (Lt, false) => &["AtLeast"],
                    (Ne, true) | (Eq, false) => &["Except"],
                    (Eq, true) | (Ne, false) => &["AtMost", "AtLeast"],
                    _ => return,
                };
                let (x, y) = (self.side(x), self.side(y));
                rules.iter().for_each(|rule| self.relate(&x, rule, &y));
            }
            _ => {}
        }
    }

    /// Learns from getting past a statement such as `if i >= N { break; }`.
    pub fn assume_passed(&mut self, statement: &Expr) {
        if let ExprKind::If(condition, then, otherwise) = &statement.kind {
            for (leaving, staying, outcome) in [(then, otherwise, false), (otherwise, then, true)] {
                if leaves(leaving) {
                    self.assume(condition, outcome);
                    self.forget_changes(staying);
                }
            }
        }
    }

    /// Learns that `value` matched `pat`.
    pub fn assume_matched(&mut self, value: &Expr, pat: &Pat) {
        self.define(pat, None, value);
        let (subject, test) = match &pat.kind {
            PatKind::Bind(local, Some(test)) => (local_side(*local), &**test),
            _ => (self.side(value), pat),
        };
        let (start, end, inclusive) = match &test.kind {
            PatKind::Range { start, end, inclusive } => {
                (start.as_deref(), end.as_deref(), *inclusive)
            }
            _ => (Some(test), Some(test), true),
        };
        for (end, rule) in [(start, "AtLeast"), (end, if inclusive { "AtMost" } else { "Below" })] {
            let kind = match end.map(|end| &end.kind) {
                Some(PatKind::Literal(literal)) => ExprKind::Literal(literal.clone()),
                Some(PatKind::Constant(path)) => ExprKind::Constant(path.clone()),
                _ => continue,
            };
            self.relate(&subject, rule, &self.side(&Expr { kind, span: test.span }));
        }
    }

    /// Learns what holds in every iteration of a loop.
    pub fn enter_loop(&mut self, each: &Loop) {
        match &each.source {
            Source::Array(array) => {
                self.destructure(&each.pat, self.witness(array).and_then(Witness::item));
            }
            Source::Range { start, end, inclusive } => {
                let (first, last) = (self.side(start), self.side(end));
                let rule = if *inclusive { "AtMost" } else { "Below" };
                self.relate(&first, rule, &last);
                if let PatKind::Bind(local, _) = each.pat.kind {
                    self.counters.push(local);
                    self.witnesses[local.0] = self.witness(start).or_else(|| self.witness(end));
                    self.facts.extend(
                        [("AtLeast", first), (rule, last)].map(|(rule, bound)| Fact {
                            subject: local_side(local),
                            rule,
                            bound,
                        }),
                    );
                }
                [start, end].into_iter().chain(&each.step).for_each(|e| self.forget_changes(e));
            }
        }
        self.forget_changes(&each.body);
    }

    /// Drops the facts about any local that `expr` may assign. Terms are snapshots, so they stay
    /// valid.
    pub fn forget_changes(&mut self, expr: &Expr) {
        for local in changed(expr) {
            for side in self.facts.iter_mut().flat_map(|fact| [&mut fact.subject, &mut fact.bound])
            {
                side.key.take_if(|key| key.locals.contains(&local));
            }
        }
    }

    /// Whether the source itself says that this is no integer zero.
    pub fn is_nonzero(&self, expr: &Expr) -> bool {
        if let ExprKind::Literal(literal) = &expr.kind {
            return !matches!(literal, Literal::Int { magnitude: 0, .. });
        }
        let is_zero = |side: &Side| side.key.as_ref().is_some_and(|key| key.text == "0");
        self.about(key(expr).as_ref())
            .any(|fact| matches!(fact.rule, "Except" | "Above" | "Below") && is_zero(&fact.bound))
    }

    /// The term of `expr`, which is empty if constants show that this point is never reached.
    pub fn reached_term(&self, expr: &Expr) -> Term {
        let decided =
            self.recent().filter(|f| f.subject.term.is_closed() && f.bound.term.is_closed());
        decided.fold(self.term(expr), |term, Fact { subject, rule, bound }| {
            term.narrow("Provided", subject.term.clone().join(rule, bound.term.clone()))
        })
    }

    pub fn term(&self, expr: &Expr) -> Term {
        let narrow = |term: Term, fact: &Fact| term.narrow(fact.rule, fact.bound.term.clone());
        self.about(key(expr).as_ref()).fold(self.computed(expr), narrow)
    }

    pub fn length(&self, array: &Expr) -> Term {
        match self.witness(array) {
            Some(Witness::Like(like, _)) => Term::leaf(quote!(__lang::Term::length(|| #like))),
            Some(Witness::Array(len)) => len,
            Some(Witness::Row(_)) => Term::width(),
            None => Term::Any,
        }
    }

    /// Whether `index` is below the length of the rows.
    pub fn is_in_row(&self, index: &Expr) -> bool {
        // Facts are in the order in which they were learnt, and each may raise the least width.
        let least = self.recent().fold(1, |least, Fact { subject, rule, bound }| {
            let narrowed = Term::width().join(rule, bound.term.clone());
            if subject.term.gap(least) == Some(0) {
                least.max(narrowed.floor(least))
            } else {
                least
            }
        });
        self.term(index).slack(least) > Some(0)
    }

    fn computed(&self, expr: &Expr) -> Term {
        let pair = |rule, x: &Expr, y: &Expr| self.term(x).join(rule, self.term(y));
        match &expr.kind {
            ExprKind::Literal(Literal::Int { negative, magnitude, .. }) => {
                i128::try_from(*magnitude).map_or(Term::Any, |value| {
                    Term::exactly(if *negative { -value } else { value })
                })
            }
            ExprKind::Constant(path) => Term::leaf(
                quote_spanned!(expr.span=> __lang::Term::of(__lang::element(const { #path }))),
            ),
            ExprKind::Local(local) => self.terms[local.0].clone(),
            ExprKind::Binary(op, x, y) => {
                let rule = match op {
                    BinaryOp::Sub if self.is_at_most(y, x) => "Excess",
                    BinaryOp::Add => "Add",
                    BinaryOp::Sub => "Sub",
                    BinaryOp::Mul => "Mul",
                    BinaryOp::Div => "Div",
                    BinaryOp::Rem => "Rem",
                    BinaryOp::BitAnd => "BitAnd",
                    BinaryOp::BitOr | BinaryOp::BitXor => "BitMix",
                    BinaryOp::Shl => "Shl",
                    BinaryOp::Shr => "Shr",
                    _ => return Term::Any,
                };
                pair(rule, x, y)
            }
            ExprKind::Method(method, args) => match (method, &args[..]) {
                (Method::Len, [array]) => self.length(array),
                (
                    Method::CountOnes
                    | Method::CountZeros
                    | Method::LeadingZeros
                    | Method::TrailingZeros,
                    [x],
                ) => {
                    let width = self.like(x).map(|like| quote!(__lang::Term::width(|| #like)));
                    Term::exactly(0).join("Either", width.map_or(Term::exactly(128), Term::leaf))
                }
                (Method::Ilog2, [x]) => {
                    let width = self.like(x).map(|like| quote!(__lang::Term::width(|| #like)));
                    let highest =
                        width.map_or(Term::exactly(128), Term::leaf).join("Sub", Term::exactly(1));
                    Term::exactly(0).join("Either", highest)
                }
                (Method::Isqrt, [x]) => Term::exactly(0).join("Either", self.term(x)),
                (Method::Min, [x, y]) => pair("Min", x, y),
                (Method::Max, [x, y]) => pair("Max", x, y),
                (Method::RemEuclid, [x, y]) => pair("RemEuclid", x, y),
                (Method::Clamp, [x, low, high]) => pair("Max", x, low).join("Min", self.term(high)),
                _ => Term::Any,
            },
            ExprKind::Convert(Conversion::As | Conversion::From, x, _) => {
                let source = match (self.like(x), &x.kind) {
                    (Some(like), _) => Some(quote!(__lang::Term::source(|| #like))),
                    // Whichever integer type it has, a counter is between its bounds.
                    (None, ExprKind::Local(local)) if self.counters.contains(local) => {
                        Some(quote!(__lang::Term::source(|| 0_i128)))
                    }
                    _ => None,
                };
                self.term(x).cast(source)
            }
            ExprKind::If(_, x, y) if !changes(expr) => pair("Either", x, y),
            ExprKind::Block(stmts, last) if stmts.is_empty() => self.term(last),
            _ => Term::Any,
        }
    }

    fn like(&self, expr: &Expr) -> Option<TokenStream> {
        if let Witness::Like(like, _) = self.witness(expr)? { Some(like) } else { None }
    }

    fn is_at_most(&self, x: &Expr, y: &Expr) -> bool {
        let Some(y) = key(y) else { return false };
        let is_y = |side: &Side| side.key.as_ref().is_some_and(|key| key.text == y.text);
        self.about(key(x).as_ref()).any(|f| matches!(f.rule, "Below" | "AtMost") && is_y(&f.bound))
    }

    fn side(&self, expr: &Expr) -> Side {
        Side { key: key(expr), term: self.term(expr) }
    }

    /// Records a comparison, from the view of each side.
    fn relate(&mut self, x: &Side, rule: &'static str, y: &Side) {
        // The usual loop over literals says nothing, and would only make each term longer.
        if let (Some(low), "Below" | "AtMost", Some(high)) =
            (x.term.literal(), rule, y.term.literal())
            && low < high
        {
            return;
        }
        let mirrored = match rule {
            "Below" => "Above",
            "AtMost" => "AtLeast",
            "Above" => "Below",
            "AtLeast" => "AtMost",
            symmetric => symmetric,
        };
        self.facts.push(Fact { subject: x.clone(), rule, bound: y.clone() });
        if y.key.as_ref().is_some_and(|key| !key.locals.is_empty()) {
            self.facts.push(Fact { subject: y.clone(), rule: mirrored, bound: x.clone() });
        }
    }

    fn recent(&self) -> impl Iterator<Item = &Fact> {
        self.facts[self.facts.len().saturating_sub(RECENT_FACTS)..].iter()
    }

    /// The facts about a value that varies. Those about a constant would add nothing.
    fn about(&self, subject: Option<&Key>) -> impl Iterator<Item = &Fact> {
        let wanted = subject.filter(|key| !key.locals.is_empty()).map(|key| &key.text);
        self.recent().filter(move |fact| {
            wanted.is_some() && fact.subject.key.as_ref().map(|key| &key.text) == wanted
        })
    }
}

fn local_side(local: LocalId) -> Side {
    let expr = Expr { kind: ExprKind::Local(local), span: proc_macro2::Span::call_site() };
    Side { key: key(&expr), term: Term::Any }
}

fn key(expr: &Expr) -> Option<Key> {
    fn spell(expr: &Expr, key: &mut Key) -> Option<()> {
        key.nodes += 1;
        key.text += &match &expr.kind {
            _ if key.nodes > MAX_KEY_NODES => return None,
            ExprKind::Literal(Literal::Int { magnitude: 0, .. }) => "0".into(),
            ExprKind::Literal(literal) => format!("{literal:?}"),
            ExprKind::Constant(path) => format!("[{}]", path.to_token_stream()),
            ExprKind::Local(local) => {
                key.locals.push(*local);
                format!("{local:?}")
            }
            ExprKind::Unary(op, _) => format!("{op:?} "),
            ExprKind::Binary(op, ..) => format!("{op:?} "),
            ExprKind::Method(method, _) => format!("{} ", method.name()),
            ExprKind::Convert(kind, _, ty) => format!("{kind:?}[{}]", ty.to_token_stream()),
            ExprKind::Field(_, member) => format!(".{} ", member.to_token_stream()),
            ExprKind::Index(..) => "[]".into(),
            _ => return None,
        };
        expr.children().into_iter().try_for_each(|child| spell(child, key))
    }
    let mut key = Key::default();
    spell(expr, &mut key).map(|()| key)
}

/// The locals that `expr` may assign to.
fn changed(expr: &Expr) -> Vec<LocalId> {
    let mut locals = Vec::new();
    expr.walk(&mut |part| {
        if let ExprKind::Assign { place, .. } | ExprKind::SetOrSkip { place, .. } = &part.kind {
            locals.extend(place.place_root());
        }
    });
    locals.sort();
    locals.dedup();
    locals
}

/// Whether `expr` may assign to anything.
pub fn changes(expr: &Expr) -> bool {
    !changed(expr).is_empty()
}

/// Whether a branch surely ends in `break`, `continue` or `return`.
fn leaves(branch: &Expr) -> bool {
    match &branch.kind {
        ExprKind::Break(_) | ExprKind::Continue(_) | ExprKind::Return(_) => true,
        ExprKind::Block(stmts, last) => {
            leaves(last) || matches!(stmts.last(), Some(Stmt::Expr(last)) if leaves(last))
        }
        _ => false,
    }
}
