//! Integers that are known not to wrap: conversions that lose nothing, and remainders.
//!
//! Inside a remainder by `m`, another remainder by `m` can be dropped, if the arithmetic between the
//! two does not wrap. That proves sums and products modulo a number, done in a wider type.

use super::{Attempt, Halt, Step};
use crate::op::ir::{BinaryOp, Conversion, Method};
use crate::op::prove::polynomial::{Polynomial, Ring};
use crate::op::prove::term::{Function, Node, Number, Term};
use crate::op::prove::types::{Kind, Ty};

const CAST: Function = Function::Convert(Conversion::As);

/// The integers from `-below` to `above`, which always include zero.
#[derive(Clone, Copy)]
struct Interval {
    below: u128,
    above: u128,
}

impl Interval {
    fn around(value: i128) -> Self {
        Self { below: value.min(0).unsigned_abs(), above: value.max(0).unsigned_abs() }
    }

    fn of_width(kind: Kind, bits: u32) -> Self {
        let all = u128::MAX >> (128 - bits);
        if kind == Kind::Unsigned {
            Self { below: 0, above: all }
        } else {
            Self { below: all / 2 + 1, above: all / 2 }
        }
    }

    fn is_within(self, other: Self) -> bool {
        self.below <= other.below && self.above <= other.above
    }

    fn plus(self, other: Self) -> Option<Self> {
        Some(Self {
            below: self.below.checked_add(other.below)?,
            above: self.above.checked_add(other.above)?,
        })
    }

    fn times(self, other: Self) -> Option<Self> {
        let larger = |x: Option<u128>, y: Option<u128>| Some(x?.max(y?));
        Some(Self {
            below: larger(
                self.below.checked_mul(other.above),
                self.above.checked_mul(other.below),
            )?,
            above: larger(
                self.above.checked_mul(other.above),
                self.below.checked_mul(other.below),
            )?,
        })
    }
}

impl Attempt<'_> {
    /// The normal form of a conversion to `ty` or of a remainder, if a rule of this file gives one.
    pub(super) fn modular(
        &mut self,
        function: Function,
        arguments: &[Term],
        ty: Ty,
    ) -> Step<Option<Term>> {
        let x = arguments[0];
        if !matches!(self.kind(x), Kind::Integer | Kind::Unsigned) {
            return Ok(None);
        }
        match function {
            CAST => {
                let source = self.before_lossless_cast(x)?.unwrap_or(x);
                let same = self.terms.ty(source) == ty;
                Ok(Some(if same {
                    source
                } else {
                    self.terms.make(Node::Apply(CAST, vec![source]), ty)
                }))
            }
            Function::Binary(BinaryOp::Rem) | Function::Method(Method::RemEuclid) => {
                let dividend = self.polynomial(Ring::Wrapping, x);
                let is_euclidean =
                    |range: &Interval| range.below == 0 || matches!(function, Function::Method(_));
                match self.unwrapped(&dividend, ty)?.filter(is_euclidean) {
                    Some(_) => self.residue(&dividend, arguments[1], ty).map(Some),
                    None => Ok(None),
                }
            }
            _ => Ok(None),
        }
    }

    fn residue(&mut self, dividend: &Polynomial, modulus: Term, ty: Ty) -> Step {
        let mut sum = Polynomial::constant(Ring::Unbounded, 0);
        for (factors, coefficient) in dividend.monomials() {
            let mut product = Polynomial::constant(Ring::Unbounded, coefficient);
            for &factor in factors {
                let factor = match self.terms.node(factor) {
                    Node::Apply(Function::Residue, inner) if inner[1] == modulus => inner[0],
                    _ => factor,
                };
                let factor = match self.terms.node(factor) {
                    Node::Polynomial(inner) if inner.ring == Ring::Unbounded => inner.clone(),
                    _ => Polynomial::variable(Ring::Unbounded, factor),
                };
                self.spend(product.len() * factor.len())?;
                product = product.times(&factor).ok_or(Halt::TooLarge)?;
            }
            sum = sum.plus(&product).ok_or(Halt::TooLarge)?;
        }
        let sum = self.terms.make(Node::Polynomial(sum), ty);
        Ok(self.terms.make(Node::Apply(Function::Residue, vec![sum, modulus]), ty))
    }

    /// The integer that `form` converts, if the conversion keeps its value.
    fn before_lossless_cast(&mut self, form: Term) -> Step<Option<Term>> {
        let source = match self.terms.node(form) {
            Node::Apply(CAST, inner)
                if matches!(self.kind(inner[0]), Kind::Integer | Kind::Unsigned) =>
            {
                inner[0]
            }
            _ => return Ok(None),
        };
        Ok(self.range(source)?.is_within(self.capacity(self.terms.ty(form))).then_some(source))
    }

    /// The range of a polynomial over all the integers, if its type is sure to hold that.
    fn unwrapped(&mut self, polynomial: &Polynomial, ty: Ty) -> Step<Option<Interval>> {
        if let Some(variable) = polynomial.as_variable() {
            return self.range(variable).map(Some);
        }
        let mut sum = Some(Interval::around(0));
        for (factors, coefficient) in polynomial.monomials() {
            let mut product = Some(Interval::around(coefficient));
            for &factor in factors {
                let range = self.range(factor)?;
                product = product.and_then(|product| product.times(range));
            }
            sum = sum.zip(product).and_then(|(sum, product)| sum.plus(product));
        }
        Ok(sum.filter(|sum| sum.is_within(self.capacity(ty))))
    }

    /// Holds every value of an integer in normal form.
    fn range(&mut self, form: Term) -> Step<Interval> {
        self.spend(1)?;
        let ty = self.terms.ty(form);
        let known = match self.terms.node(form).clone() {
            Node::Number(Number::Whole(whole)) => Some(Interval::around(whole)),
            Node::Polynomial(sum) if sum.ring == Ring::Wrapping => self.unwrapped(&sum, ty)?,
            Node::Apply(Function::Residue, inner) => {
                let Interval { below, above } = self.range(inner[1])?;
                Some(Interval { below: 0, above: below.max(above).saturating_sub(1) })
            }
            Node::Apply(CAST, inner) if matches!(self.terms.node(inner[0]), Node::Constant(_)) => {
                self.small_constant(inner[0]).filter(|range| range.is_within(self.capacity(ty)))
            }
            Node::Constant(_) => self.small_constant(form),
            _ => None,
        };
        let known = match known {
            None => {
                self.before_lossless_cast(form)?.map(|source| self.range(source)).transpose()?
            }
            known => known,
        };
        Ok(known.unwrap_or_else(|| match self.terms.types.info(ty).primitive {
            Some(primitive) => Interval::of_width(primitive.kind, primitive.bits),
            None if self.kind(form) == Kind::Unsigned => Interval::of_width(Kind::Unsigned, 128),
            None => Interval { below: 1 << 127, above: u128::MAX },
        }))
    }

    /// The range that the premises give a named constant.
    fn small_constant(&mut self, constant: Term) -> Option<Interval> {
        let Node::Constant(symbol) = *self.terms.node(constant) else { return None };
        let bits = self.premises.constant_bits.filter(|_| self.names[symbol.0].call == 0)?;
        self.reliance.small.insert((symbol, bits));
        Some(Interval { below: 0, above: 1 << bits })
    }

    /// The values that an integer type holds on every target.
    fn capacity(&self, ty: Ty) -> Interval {
        match self.terms.types.info(ty).primitive {
            Some(primitive) if primitive.name.ends_with("size") => {
                Interval::of_width(primitive.kind, 32)
            }
            Some(primitive) if matches!(primitive.kind, Kind::Integer | Kind::Unsigned) => {
                Interval::of_width(primitive.kind, primitive.bits)
            }
            _ => Interval::around(*Number::UNIVERSAL.end()),
        }
    }
}
