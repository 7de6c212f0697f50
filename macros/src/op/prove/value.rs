//! Concrete values, for counterexamples. What is not covered here gives `None`, and no example.

use super::term::{Function, Number, Symbol};
use super::types::{Kind, Primitive};
use crate::op::ir::{BinaryOp, Conversion, Method, UnaryOp};

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Variant(Symbol),
}

/// `whole as ty`
pub fn number(whole: i128, ty: Primitive) -> Value {
    let unused = 128 - ty.bits;
    match ty.kind {
        Kind::Float => Value::Float(whole as f64),
        // A `u128` is run only on values that an `i128` holds too.
        Kind::Unsigned => Value::Integer(((whole as u128) << unused >> unused) as i128 & i128::MAX),
        _ => Value::Integer(whole << unused >> unused),
    }
}

/// The least and the greatest value of an integer type.
pub fn limits(ty: Primitive) -> [i128; 2] {
    let signed = i128::MAX >> (128 - ty.bits);
    if ty.kind == Kind::Unsigned {
        [0, signed.saturating_mul(2).saturating_add(1)]
    } else {
        [!signed, signed]
    }
}

pub fn constant(constant: &Number, ty: Primitive) -> Option<Value> {
    match constant {
        _ if ty.kind == Kind::Float => constant.to_f64().map(Value::Float),
        Number::Whole(whole) => Some(number(*whole, ty)),
        Number::Least => Some(Value::Integer(limits(ty)[0])),
        Number::Greatest => Some(Value::Integer(limits(ty)[1])),
        _ => None,
    }
}

/// Whether a float function may round.
pub fn rounds(function: Function) -> bool {
    !matches!(
        function,
        Function::Unary(_) | Function::Method(Method::Min | Method::Max | Method::Abs)
    )
}

/// Whether an integer function gives something else on floats.
pub fn truncates(function: Function) -> bool {
    matches!(function, Function::Binary(BinaryOp::Div) | Function::Method(Method::DivOr))
}

/// The function's result, which has the type `ty`.
pub fn apply(function: Function, arguments: &[Value], ty: Primitive) -> Option<Value> {
    use Value::*;
    match (function, arguments) {
        (Function::Binary(BinaryOp::Eq), [x, y]) => Some(Bool(x == y)),
        (Function::Unary(UnaryOp::Not), [Bool(x)]) => Some(Bool(!x)),
        (Function::Binary(BinaryOp::BitAnd), [Bool(x), Bool(y)]) => Some(Bool(x & y)),
        (Function::Binary(BinaryOp::BitOr), [Bool(x), Bool(y)]) => Some(Bool(x | y)),
        (Function::Binary(BinaryOp::BitXor), [Bool(x), Bool(y)]) => Some(Bool(x ^ y)),
        (Function::Convert(Conversion::FromBits), _) => None,
        (Function::Convert(_), [Bool(x)]) => Some(number((*x).into(), ty)),
        (Function::Convert(_), [Integer(x)]) => Some(number(*x, ty)),
        (Function::Method(Method::DivOr | Method::RemOr), [x, y, fallback]) => {
            let op = if truncates(function) { BinaryOp::Div } else { BinaryOp::Rem };
            if *y == number(0, ty) {
                Some(*fallback)
            } else {
                apply(Function::Binary(op), &[*x, *y], ty)
            }
        }
        (_, [Integer(x)]) => on_integers(function, *x, *x, ty),
        (_, [Integer(x), Integer(y)]) => on_integers(function, *x, *y, ty),
        (_, [Float(x)]) => on_floats(function, *x, *x),
        (_, [Float(x), Float(y)]) => on_floats(function, *x, *y),
        _ => None,
    }
}

fn on_integers(function: Function, x: i128, y: i128, ty: Primitive) -> Option<Value> {
    use BinaryOp::*;
    use Method::*;
    let [least, greatest] = limits(ty);
    let shift = (y as u32) % ty.bits;
    let whole = match function {
        Function::Binary(Lt) | Function::Method(TotalLt) => return Some(Value::Bool(x < y)),
        Function::Binary(Le) => return Some(Value::Bool(x <= y)),
        Function::Method(TotalEq) => return Some(Value::Bool(x == y)),
        Function::Unary(UnaryOp::Neg) => x.wrapping_neg(),
        Function::Unary(UnaryOp::Not) => !x,
        Function::Binary(Add) => x.wrapping_add(y),
        Function::Binary(Sub) => x.wrapping_sub(y),
        Function::Binary(Mul) => x.wrapping_mul(y),
        // A divisor is zero only in a branch that is not taken.
        Function::Binary(Div) => x.checked_div(y).unwrap_or(x),
        Function::Binary(Rem) => x.checked_rem(y).unwrap_or(0),
        Function::Binary(BitAnd) => x & y,
        Function::Binary(BitOr) => x | y,
        Function::Binary(BitXor) => x ^ y,
        Function::Binary(Shl) => x << shift,
        Function::Binary(Shr) => x >> shift,
        Function::Method(Min) => x.min(y),
        Function::Method(Max) => x.max(y),
        Function::Method(Abs) => x.wrapping_abs(),
        Function::Method(AbsDiff) => x.wrapping_sub(y).wrapping_abs(),
        Function::Method(SaturatingAdd) => x.saturating_add(y).clamp(least, greatest),
        Function::Method(SaturatingSub) => x.saturating_sub(y).clamp(least, greatest),
        Function::Method(SaturatingMul) => x.saturating_mul(y).clamp(least, greatest),
        _ => return None,
    };
    let is_u128 = ty.kind == Kind::Unsigned && ty.bits == 128;
    (!is_u128 || whole >= 0).then(|| number(whole, ty))
}

fn on_floats(function: Function, x: f64, y: f64) -> Option<Value> {
    use BinaryOp::*;
    use Method::*;
    let test = |answer| Some(Value::Bool(answer));
    let float = match function {
        Function::Binary(Lt) => return test(x < y),
        Function::Binary(Le) => return test(x <= y),
        Function::Method(TotalLt) => return test(x.total_cmp(&y).is_lt()),
        Function::Method(TotalEq) => return test(x.total_cmp(&y).is_eq()),
        Function::Method(IsNan) => return test(x.is_nan()),
        Function::Method(IsFinite) => return test(x.is_finite()),
        Function::Method(IsInfinite) => return test(x.is_infinite()),
        Function::Method(IsSignNegative) => return test(x.is_sign_negative()),
        Function::Unary(UnaryOp::Neg) => -x,
        Function::Binary(Add) => x + y,
        Function::Binary(Sub) => x - y,
        Function::Binary(Mul) => x * y,
        Function::Binary(Div) => x / y,
        Function::Method(Min | Max) if x.is_nan() || y.is_nan() => f64::NAN,
        Function::Method(Min) => std::cmp::min_by(x, y, f64::total_cmp),
        Function::Method(Max) => std::cmp::max_by(x, y, f64::total_cmp),
        Function::Method(Abs) => x.abs(),
        Function::Method(Sqrt) => x.sqrt(),
        _ => return None,
    };
    Some(Value::Float(float))
}
