//! Arithmetic and bitwise operators, as polynomials.

use super::{Attempt, Halt, Precision, Step};
use crate::op::ir::{BinaryOp, Method, UnaryOp};
use crate::op::prove::polynomial::{Polynomial, Ring};
use crate::op::prove::term::{Function, Node, Number, Term};
use crate::op::prove::types::{Kind, Ty};

impl Attempt<'_> {
    /// The normal form of a polynomial function of normal forms.
    pub(super) fn arithmetic(
        &mut self,
        function: Function,
        arguments: &[Term],
        precision: Precision,
    ) -> Step<Option<Term>> {
        use BinaryOp::*;
        let ty = self.terms.ty(arguments[0]);
        let ring = match function {
            Function::Unary(UnaryOp::Not) | Function::Binary(BitAnd | BitOr | BitXor) => Ring::Bits,
            Function::Unary(UnaryOp::Neg)
            | Function::Binary(Add | Sub | Mul)
            | Function::Method(Method::MulAdd) => match precision {
                _ if self.kind(arguments[0]).is_discrete() => Ring::Wrapping,
                Precision::Rounded => Ring::Extended,
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        if ring == Ring::Extended {
            self.reliance.rounded.insert(ty);
        }
        let operands: Vec<_> = arguments.iter().map(|&term| self.polynomial(ring, term)).collect();
        self.spend(operands.iter().map(Polynomial::len).sum())?;
        let (x, y) = (operands[0].clone(), &operands[operands.len().min(2) - 1]);
        let result = match function {
            Function::Unary(UnaryOp::Neg) => x.negated(),
            Function::Unary(UnaryOp::Not) => x.plus(&Polynomial::constant(ring, !0)),
            Function::Binary(Add | BitXor) => x.plus(y),
            Function::Binary(Sub) => y.negated().and_then(|y| x.plus(&y)),
            Function::Binary(BitOr) => {
                self.product(&x, y, ty)?.plus(&x).and_then(|sum| sum.plus(y))
            }
            Function::Method(_) => self.product(&x, y, ty)?.plus(&operands[2]),
            _ => Some(self.product(&x, y, ty)?),
        };
        Ok(Some(self.term(result.ok_or(Halt::TooLarge)?, ty)))
    }

    fn product(&mut self, x: &Polynomial, y: &Polynomial, ty: Ty) -> Step<Polynomial> {
        // A sum that may not be multiplied out stays whole, as one factor.
        let [x, y] = [(x, y), (y, x)].map(|(factor, other)| {
            if other.distributes_over(factor) {
                factor.clone()
            } else {
                Polynomial::variable(factor.ring, self.term(factor.clone(), ty))
            }
        });
        self.spend(x.len() * y.len())?;
        x.times(&y).ok_or(Halt::TooLarge)
    }

    pub(super) fn polynomial(&self, ring: Ring, term: Term) -> Polynomial {
        match self.terms.node(term) {
            Node::Polynomial(polynomial) if polynomial.ring == ring => polynomial.clone(),
            Node::Number(Number::Whole(whole)) => Polynomial::constant(ring, *whole),
            Node::Number(Number::NegativeZero) => Polynomial::constant(ring, 0),
            Node::Number(Number::Greatest) if self.kind(term) == Kind::Unsigned => {
                Polynomial::constant(ring, !0)
            }
            _ => Polynomial::variable(ring, term),
        }
    }

    fn term(&mut self, polynomial: Polynomial, ty: Ty) -> Term {
        if let Some(variable) = polynomial.as_variable() {
            return variable;
        }
        // A constant that may have wrapped must not be compared as the number that it seems.
        let fits = |whole: &i128| {
            Number::UNIVERSAL.contains(whole) || self.survey.literals.contains(&(ty, *whole))
        };
        match polynomial.as_constant().filter(fits) {
            Some(whole) => self.terms.number(Number::Whole(whole), ty),
            None => self.terms.make(Node::Polynomial(polynomial), ty),
        }
    }
}
