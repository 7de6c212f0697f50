//! Comparisons, answered from the current case.
//!
//! A case orders the numbers that are not NaN by value, so that the two zeros are equal in it, and
//! knows sign bits apart from that. NaNs are ordered among themselves, by their bits.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::case::{Question, Split};
use super::{Attempt, Halt, Precision, Step};
use crate::op::ir::{BinaryOp, Method, UnaryOp};
use crate::op::prove::term::{Function, Node, Number, Term};
use crate::op::prove::types::Kind;

impl Attempt<'_> {
    /// The value of a comparison or a logical operator, if `function` is one.
    pub(super) fn condition(
        &mut self,
        function: Function,
        arguments: &[Term],
    ) -> Step<Option<bool>> {
        use BinaryOp::*;
        use Method::*;
        let (x, y) = (arguments[0], arguments[arguments.len() - 1]);
        if let (&Node::Bool(x), &Node::Bool(y)) = (self.terms.node(x), self.terms.node(y)) {
            return Ok(match function {
                Function::Unary(UnaryOp::Not) => Some(!x),
                Function::Binary(BitAnd) | Function::Method(Min) => Some(x & y),
                Function::Binary(BitOr) | Function::Method(Max) => Some(x | y),
                Function::Binary(BitXor) => Some(x ^ y),
                Function::Binary(Eq) | Function::Method(Ties) => Some(x == y),
                Function::Binary(Lt) | Function::Method(WinsMin) => Some(!x & y),
                Function::Binary(Le) => Some(!x | y),
                Function::Method(WinsMax) => Some(x & !y),
                _ => None,
            });
        }
        if function == Function::Method(OverflowingAdd) {
            return Ok([x, y]
                .iter()
                .any(|&term| self.terms.whole(term) == Some(0))
                .then_some(false));
        }
        let compares = matches!(
            function,
            Function::Binary(Eq | Lt | Le)
                | Function::Method(TotalEq | TotalLt | IsNan | IsFinite | IsInfinite)
                | Function::Method(WinsMax | WinsMin | Ties)
        );
        if function == Function::Method(IsSignNegative) && self.kind(x) == Kind::Float {
            return self.sign_bit(x).map(Some);
        }
        if !compares || !self.is_ordered(x) {
            return Ok(None);
        }
        Ok(Some(match function {
            Function::Method(TotalEq) => self.total_order(x, y)? == Equal,
            Function::Method(TotalLt) => self.total_order(x, y)? == Less,
            Function::Method(IsNan) => self.is_nan(x)?,
            Function::Method(method @ (WinsMax | WinsMin | Ties)) => {
                let wanted = if method == WinsMin { Less } else { Greater };
                let wanted = if method == Ties { Equal } else { wanted };
                match (self.is_nan(x)?, self.is_nan(y)?) {
                    (false, false) => self.total_order(x, y)? == wanted,
                    (x, y) => x && y == (method == Ties),
                }
            }
            _ if self.is_nan(x)? || self.is_nan(y)? => false,
            Function::Method(IsFinite) => !self.is_infinite(x)?,
            Function::Method(_) => self.is_infinite(x)?,
            Function::Binary(Eq) => self.order(x, y)? == Equal,
            Function::Binary(Lt) => self.order(x, y)? == Less,
            _ => self.order(x, y)? != Greater,
        }))
    }

    /// Whether `term` may be compared as an integer or a real float, by its type or by a check.
    pub(super) fn is_ordered(&mut self, term: Term) -> bool {
        let ty = self.terms.ty(term);
        if self.kind(term) != Kind::Unknown {
            return true;
        }
        let checkable = self.checkable.contains(&ty);
        if checkable {
            self.reliance.ordered.insert(ty);
        }
        checkable
    }

    /// `x.min(y)` or `x.max(y)`, as one of the two.
    pub(super) fn extreme(&mut self, method: Method, x: Term, y: Term) -> Step {
        if self.is_nan(x)? || self.is_nan(y)? {
            return Ok(self.terms.number(Number::Nan, self.terms.ty(x)));
        }
        Ok(if (self.total_order(x, y)? == Less) == (method == Method::Min) { x } else { y })
    }

    /// The one form for all values that the case shows to be the same as `form`.
    pub(super) fn representative(&mut self, form: Term, precision: Precision) -> Term {
        let is_nan = self.known_nan(form) == Some(true);
        if is_nan && precision > Precision::Bits {
            return self.terms.number(Number::Nan, self.terms.ty(form));
        }
        let leader = self.case.leader(form);
        if leader == form || is_nan || self.is_plainly_ordered(form) {
            return leader;
        }
        let Some(sign) = self.known_sign_bit(form) else { return form };
        self.case
            .equals(form)
            .find(|&equal| self.known_sign_bit(equal) == Some(sign))
            .unwrap_or(form)
    }

    pub(super) fn ask(&self, question: Question) -> Step<bool> {
        self.case.answer(question).ok_or(Halt::Split(Split::Question(question)))
    }

    /// Whether only a total order is ever asked about, in which equal values are the same value.
    fn is_plainly_ordered(&self, term: Term) -> bool {
        self.kind(term).is_discrete() || !self.survey.ieee.contains(&self.terms.ty(term))
    }

    fn without_abs(&self, term: Term) -> Term {
        match self.terms.node(term) {
            Node::Apply(Function::Method(Method::Abs), arguments) => arguments[0],
            _ => term,
        }
    }

    fn known_nan(&self, term: Term) -> Option<bool> {
        match self.terms.node(term) {
            _ if self.kind(term).is_discrete() => Some(false),
            Node::Number(number) => Some(*number == Number::Nan),
            _ => self.case.answer(Question::IsNan(self.without_abs(term))),
        }
    }

    fn is_nan(&self, term: Term) -> Step<bool> {
        self.known_nan(term).map_or_else(|| self.ask(Question::IsNan(self.without_abs(term))), Ok)
    }

    fn is_infinite(&mut self, term: Term) -> Step<bool> {
        for infinity in [Number::Infinity, Number::NegativeInfinity] {
            let infinity = self.terms.number(infinity, self.terms.ty(term));
            if !self.kind(term).is_discrete() && self.order(term, infinity)? == Equal {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn known_sign_bit(&self, term: Term) -> Option<bool> {
        let by_leader = || self.float(self.case.leader(term)).filter(|value| *value != 0.0);
        match self.terms.node(term) {
            Node::Number(Number::Whole(0)) => Some(false),
            Node::Number(Number::NegativeZero) => Some(true),
            _ => by_leader().map(|value| value < 0.0).or(self.case.answer(Question::SignBit(term))),
        }
    }

    fn sign_bit(&self, term: Term) -> Step<bool> {
        self.known_sign_bit(term).map_or_else(|| self.ask(Question::SignBit(term)), Ok)
    }

    fn total_order(&mut self, x: Term, y: Term) -> Step<Ordering> {
        if x == y || self.is_plainly_ordered(x) {
            return self.order(x, y);
        }
        let by_sign = |attempt: &Self| Ok(attempt.sign_bit(y)?.cmp(&attempt.sign_bit(x)?));
        Ok(match (self.is_nan(x)?, self.is_nan(y)?) {
            (true, false) => {
                if self.sign_bit(x)? {
                    Less
                } else {
                    Greater
                }
            }
            (false, true) => {
                if self.sign_bit(y)? {
                    Greater
                } else {
                    Less
                }
            }
            (true, true) => match by_sign(self)? {
                Equal => self.order(x, y)?,
                unequal => unequal,
            },
            (false, false) => match self.order(x, y)? {
                Equal => by_sign(self)?,
                unequal => unequal,
            },
        })
    }

    fn order(&mut self, x: Term, y: Term) -> Step<Ordering> {
        self.spend(2)?;
        let (x, y) = (self.case.leader(x), self.case.leader(y));
        if (self.rank(y), y) < (self.rank(x), x) {
            return self.order(y, x).map(Ordering::reverse);
        }
        let given = |low, high| self.constant_is_less(low, high);
        let both_zero = [x, y].iter().all(|&term| {
            matches!(self.terms.node(term), Node::Number(Number::Whole(0) | Number::NegativeZero))
        });
        if x == y || both_zero && !self.is_plainly_ordered(x) {
            return Ok(Equal);
        } else if self.case.is_less(x, y, given) {
            return Ok(Less);
        } else if self.case.is_less(y, x, given) {
            return Ok(Greater);
        }
        // An unsigned sum that saturates is zero only if all its operands are.
        if let Node::Apply(Function::Method(Method::SaturatingAdd), operands) = self.terms.node(y)
            && self.kind(y) == Kind::Unsigned
            && self.terms.whole(x) == Some(0)
        {
            for operand in operands.clone() {
                if self.order(x, operand)? == Less {
                    return Ok(Less);
                }
            }
        }
        let mut possible = vec![Less, Equal, Greater];
        for (term, other, towards_other) in [(x, y, Less), (y, x, Greater)] {
            match self.end(term) {
                Some(Less) if self.case.has_below(other) => {
                    possible.retain(|o| *o == towards_other)
                }
                Some(Greater) if self.case.has_above(other) => {
                    possible.retain(|o| *o == towards_other.reverse());
                }
                Some(Less) => possible.retain(|o| *o != towards_other.reverse()),
                Some(_) => possible.retain(|o| *o != towards_other),
                None => {}
            }
        }
        if self.premises.distinct_constants
            && self.can_check_distinct(x)
            && self.can_check_distinct(y)
        {
            self.reliance.distinct.insert((x, y));
            possible.retain(|ordering| *ordering != Equal);
        }
        Err(Halt::Split(Split::Order(x, y, possible)))
    }

    /// Among equal values, the one of the lowest rank is the representative.
    fn rank(&self, term: Term) -> u8 {
        match self.terms.node(term) {
            Node::Number(_) => 0,
            Node::Constant(_) => 1,
            _ => 2,
        }
    }

    fn can_check_distinct(&self, term: Term) -> bool {
        self.kind(term).is_discrete()
            && match self.terms.node(term) {
                Node::Constant(symbol) => self.names[symbol.0].call == 0,
                node => matches!(node, Node::Number(Number::Whole(_))),
            }
    }

    /// `Less` for the least value of a type, and `Greater` for the greatest.
    fn end(&self, term: Term) -> Option<Ordering> {
        let (kind, Node::Number(number)) = (self.kind(term), self.terms.node(term)) else {
            return None;
        };
        match number {
            Number::Whole(0) if kind == Kind::Unsigned => Some(Less),
            Number::Least if kind.is_discrete() => Some(Less),
            Number::Greatest if kind.is_discrete() => Some(Greater),
            // In the total order, NaNs lie beyond them.
            Number::NegativeInfinity if !self.is_plainly_ordered(term) => Some(Less),
            Number::Infinity if !self.is_plainly_ordered(term) => Some(Greater),
            _ => None,
        }
    }

    /// A constant's value as an `f32`, unless its type may have too few bits for that to be
    /// reliable.
    fn float(&self, term: Term) -> Option<f32> {
        let ty = self.terms.ty(term);
        match self.terms.node(term) {
            _ if self.survey.delicate.contains(&ty) && !self.checkable.contains(&ty) => None,
            Node::Number(number) => {
                number.to_f64().map(|value| value as f32).filter(|v| !v.is_nan())
            }
            _ => None,
        }
    }

    fn constant_is_less(&self, low: Term, high: Term) -> bool {
        let (Node::Number(x), Node::Number(y)) = (self.terms.node(low), self.terms.node(high))
        else {
            return false;
        };
        match (x, y) {
            (Number::Whole(x), Number::Whole(y)) if self.kind(low).is_discrete() => x < y,
            (Number::Least, Number::Greatest | Number::Whole(1..)) => true,
            (Number::Whole(..127), Number::Greatest) => true,
            // Rounding twice may end one step from rounding once, so neighbours are not told apart.
            _ => self.float(low).zip(self.float(high)).is_some_and(|(x, y)| x.next_up() < y),
        }
    }
}
