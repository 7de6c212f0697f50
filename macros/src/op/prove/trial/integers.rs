//! The language's functions on integers of any width.

use std::cmp::Ordering;

use super::typing::Var;
use super::value::{Run, Value};
use crate::op::ir::{BinaryOp, Method, UnaryOp};
use crate::op::prove::term::Function;
use crate::op::prove::types::{Kind, Primitive};

const WIDEST: Primitive = Primitive { name: "i128", kind: Kind::Integer, bits: 128 };

/// `value as ty`
pub fn wrapped(value: i128, ty: Primitive) -> i128 {
    let spare = 128 - ty.bits;
    if ty.kind == Kind::Unsigned {
        ((value as u128) << spare >> spare) as i128
    } else {
        value << spare >> spare
    }
}

/// The least and the greatest value.
pub fn limits(ty: Primitive) -> [i128; 2] {
    let greatest = i128::MAX >> (128 - ty.bits);
    if ty.kind == Kind::Unsigned { [0, wrapped(-1, ty)] } else { [!greatest, greatest] }
}

pub fn order(x: i128, y: i128, ty: Primitive) -> Ordering {
    if ty.kind == Kind::Unsigned { (x as u128).cmp(&(y as u128)) } else { x.cmp(&y) }
}

impl Run<'_> {
    /// A function of one or two integers. The first has the type `var`, and the result `output`.
    pub fn on_integers(
        &mut self,
        function: Function,
        [x, y]: [i128; 2],
        var: Var,
        output: Var,
    ) -> Option<Value> {
        use {BinaryOp::*, Method::*};
        let ty = self.world.primitive(var)?;
        let result = compute(function, x, y, ty)?;
        let is_like_a_real = match function {
            Function::Unary(UnaryOp::Neg) => x != 0,
            Function::Binary(Mul) => result != 0 || x.min(y) >= 0,
            Function::Binary(Add | Sub) | Function::Method(Min | Max | Abs) => true,
            _ => false,
        };
        let needs_the_width = match function {
            Function::Binary(Shl | Shr) => !(0..8).contains(&y),
            Function::Method(
                Min | Max | Abs | Signum | Isqrt | Ilog2 | RemEuclid | DivEuclid | DivCeil,
            ) => false,
            Function::Method(SaturatingAdd | SaturatingSub | SaturatingMul) => false,
            Function::Method(OverflowingAdd | OverflowingSub | OverflowingMul) => false,
            function => matches!(function, Function::Method(_)),
        };
        let usage = self.usage(var);
        usage.integral |= !is_like_a_real;
        usage.specific |= needs_the_width || compute(function, x, y, WIDEST) != Some(result);
        Some(match function {
            Function::Method(OverflowingAdd | OverflowingSub | OverflowingMul) => {
                Value::Bool(result != 0)
            }
            _ => self.noted(Value::Integer(result, output)),
        })
    }
}

/// For an `overflowing_` method, the flag.
fn compute(function: Function, x: i128, y: i128, ty: Primitive) -> Option<i128> {
    use {BinaryOp::*, Method::*};
    let (signed, [least, greatest], spare) = (ty.kind != Kind::Unsigned, limits(ty), 128 - ty.bits);
    let (bits, amount) = ((x as u128) << spare >> spare, y as u32 % ty.bits);
    let is_negative = |value: i128| signed && value < 0;
    let exact = |on_signed: fn(i128, i128) -> Option<i128>,
                 on_unsigned: fn(u128, u128) -> Option<u128>| {
        let result =
            if signed { on_signed(x, y)? } else { on_unsigned(x as u128, y as u128)? as i128 };
        (wrapped(result, ty) == result).then_some(result)
    };
    let sum = || exact(i128::checked_add, u128::checked_add);
    let difference = || exact(i128::checked_sub, u128::checked_sub);
    let product = || exact(i128::checked_mul, u128::checked_mul);
    let end = |is_low: bool| if is_low { least } else { greatest };
    let division = || match y {
        0 => None,
        _ if signed => Some((x.wrapping_div(y), x.wrapping_rem(y))),
        _ => Some(((bits / y as u128) as i128, (bits % y as u128) as i128)),
    };
    let shifted_right = |amount| if signed { x >> amount } else { (bits >> amount) as i128 };
    let rotated = |left: u32| (bits << left | bits.unbounded_shr(ty.bits - left)) as i128;
    let is_less = order(x, y, ty).is_lt();
    let result = match function {
        Function::Unary(UnaryOp::Neg) => x.wrapping_neg(),
        Function::Unary(UnaryOp::Not) => !x,
        Function::Binary(Add) => x.wrapping_add(y),
        Function::Binary(Sub) => x.wrapping_sub(y),
        Function::Binary(Mul) => x.wrapping_mul(y),
        Function::Binary(Div) => division()?.0,
        Function::Binary(Rem) => division()?.1,
        Function::Binary(BitAnd) => x & y,
        Function::Binary(BitOr) => x | y,
        Function::Binary(BitXor) => x ^ y,
        Function::Binary(Shl) => x << amount,
        Function::Binary(Shr) => shifted_right(amount),
        Function::Method(method) => match method {
            Min => {
                if is_less {
                    x
                } else {
                    y
                }
            }
            Max => {
                if is_less {
                    y
                } else {
                    x
                }
            }
            Abs => {
                if is_negative(x) {
                    x.wrapping_neg()
                } else {
                    x
                }
            }
            Signum => order(x, 0, ty) as i128,
            SaturatingAdd => sum().unwrap_or(end(is_negative(y))),
            SaturatingSub => difference().unwrap_or(end(!is_negative(y))),
            SaturatingMul => product().unwrap_or(end(is_negative(x) != is_negative(y))),
            OverflowingAdd => sum().is_none().into(),
            OverflowingSub => difference().is_none().into(),
            OverflowingMul => product().is_none().into(),
            RemEuclid if signed && y != 0 => x.wrapping_rem_euclid(y),
            DivEuclid if signed && y != 0 => x.wrapping_div_euclid(y),
            RemEuclid => division()?.1,
            DivEuclid => division()?.0,
            DivCeil => {
                let (quotient, rest) = division()?;
                quotient.wrapping_add((rest != 0 && is_negative(rest) == is_negative(y)).into())
            }
            Pow => x.wrapping_pow(y as u32),
            Isqrt => {
                if is_negative(x) {
                    0
                } else {
                    bits.isqrt() as i128
                }
            }
            SwapBytes => (bits.swap_bytes() >> spare) as i128,
            ReverseBits => (bits.reverse_bits() >> spare) as i128,
            RotateLeft => rotated(amount),
            RotateRight => rotated((ty.bits - amount) % ty.bits),
            UnboundedShl => x.unbounded_shl(y as u32),
            UnboundedShr if y >= ty.bits.into() => -i128::from(is_negative(x)),
            UnboundedShr => shifted_right(amount),
            // The results below have other types.
            AbsDiff => return Some(if is_less { y.wrapping_sub(x) } else { x.wrapping_sub(y) }),
            UnsignedAbs => return Some(if is_negative(x) { x.wrapping_neg() } else { x }),
            Ilog2 => return Some(if is_negative(x) { 0 } else { bits.max(1).ilog2().into() }),
            CountOnes => return Some(bits.count_ones().into()),
            CountZeros => return Some((ty.bits - bits.count_ones()).into()),
            LeadingZeros => return Some((bits.leading_zeros() - spare).into()),
            TrailingZeros => return Some(bits.trailing_zeros().min(ty.bits).into()),
            _ => return None,
        },
        _ => return None,
    };
    Some(wrapped(result, ty))
}
