//! The language's functions on floats. Every format is computed as an `f64`, and an `f32` rounded.
//!
//! A difference that rounding makes refutes nothing. So where a law may round, a result that is not
//! exact in every format is unknown.

use super::typing::Var;
use super::value::{Run, Value};
use crate::op::ir::{BinaryOp, Method, UnaryOp};
use crate::op::prove::term::Function;

/// The NaN that a computation gives. Its sign and payload depend on the CPU.
const COMPUTED_NAN: f64 = f64::from_bits(f64::NAN.to_bits() | 1);

pub fn bits_are_known(value: f64) -> bool {
    value.abs().to_bits() != COMPUTED_NAN.to_bits()
}

/// Whether every format holds it, and an `f64` holds the sum and the product of two such.
pub fn is_short(value: f64) -> bool {
    !value.is_finite() || (value.abs() <= 4096.0 && (value * 1024.0).fract() == 0.0)
}

impl Run<'_> {
    /// A float that is written or converted, and is `single` as an `f32`.
    pub fn float(&mut self, double: f64, single: f32, var: Var) -> Option<Value> {
        let name = self.world.primitive(var)?.name;
        let value = match name {
            _ if double.is_nan() || is_short(double) => double,
            "Quad" if self.world.may_round => return None,
            "f32" => single.into(),
            _ => double,
        };
        self.usage(var).specific |= !is_short(double);
        Some(self.noted(Value::Float(value, var)))
    }

    /// `x as T`, for a float type.
    pub fn converted_float(&mut self, x: f64, var: Var) -> Option<Value> {
        if self.world.may_round && !is_short(x) {
            return None;
        }
        self.float(if x.is_nan() { COMPUTED_NAN } else { x }, x as f32, var)
    }

    /// A function of floats of the type `var`. Those that it does not take repeat the first.
    pub fn on_floats(
        &mut self,
        function: Function,
        [x, y, z]: [f64; 3],
        var: Var,
    ) -> Option<Value> {
        use {BinaryOp::*, Method::*};
        let test = |answer| Some(Value::Bool(answer));
        let exact = match function {
            Function::Method(IsNan) => return test(x.is_nan()),
            Function::Method(IsFinite) => return test(x.is_finite()),
            Function::Method(IsInfinite) => return test(x.is_infinite()),
            Function::Method(IsSignNegative | IsSignPositive | Copysign) if !bits_are_known(y) => {
                return None;
            }
            Function::Method(IsSignNegative) => return test(x.is_sign_negative()),
            Function::Method(IsSignPositive) => return test(x.is_sign_positive()),
            Function::Unary(UnaryOp::Neg) => Some(-x),
            Function::Method(Abs) => Some(x.abs()),
            Function::Method(Copysign) => Some(x.copysign(y)),
            Function::Method(Min | Max | Signum) if x.is_nan() || y.is_nan() => Some(COMPUTED_NAN),
            Function::Method(Min) => Some(std::cmp::min_by(x, y, f64::total_cmp)),
            Function::Method(Max) => Some(std::cmp::max_by(x, y, f64::total_cmp)),
            Function::Method(Signum) => Some(x.signum()),
            _ => None,
        };
        if let Some(result) = exact {
            return Some(Value::Float(result, var));
        }
        let (result, is_exact) = match function {
            Function::Binary(Add) => (x + y, true),
            Function::Binary(Sub) => (x - y, true),
            Function::Binary(Mul) => (x * y, true),
            // A quotient or a root of short numbers that rounds is too far from any short number.
            Function::Binary(Div) => (x / y, true),
            Function::Binary(Rem) => (x % y, true),
            Function::Method(method) => match method {
                Sqrt => (x.sqrt(), true),
                Recip => (x.recip(), true),
                MulAdd
                    if self.world.primitive(var)?.name == "f32"
                        && ![x, y, z].into_iter().all(is_short) =>
                {
                    ((x as f32).mul_add(y as f32, z as f32).into(), false)
                }
                MulAdd => (x.mul_add(y, z), true),
                RemEuclid => (x.rem_euclid(y), true),
                DivEuclid => (x.div_euclid(y), false),
                Floor => (x.floor(), true),
                Ceil => (x.ceil(), true),
                Trunc => (x.trunc(), true),
                Fract => (x.fract(), true),
                Round => (x.round(), true),
                RoundTiesEven => (x.round_ties_even(), true),
                _ => (transcendental(method, x, y)?, false),
            },
            _ => return None,
        };
        self.computed(result, is_exact && [x, y, z].into_iter().all(is_short), var)
    }

    /// `x.powi(exponent)` and `x.ldexp(exponent)`
    pub fn on_float_and_exponent(
        &mut self,
        method: Method,
        x: f64,
        exponent: i128,
        var: Var,
    ) -> Option<Value> {
        // Beyond this, a step could overflow in one format and not in another.
        let exponent =
            i32::try_from(exponent).ok().filter(|exponent| exponent.unsigned_abs() <= 8)?;
        if method == Method::Ldexp {
            return self.computed(x * 2f64.powi(exponent), is_short(x), var);
        }
        let power = (0..exponent.abs()).fold(1.0, |power, _| power * x);
        self.computed(
            if exponent < 0 { power.recip() } else { power },
            is_short(x) && is_short(power),
            var,
        )
    }

    /// The fraction and the exponent of `frexp`.
    pub fn split(&mut self, x: f64, var: Var, exponent_type: Var) -> Option<Value> {
        let exponent = match x {
            _ if x == 0.0 || !x.is_finite() => 0,
            _ if x.is_normal() => {
                (x.abs().to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32 + f64::MIN_EXP - 1
            }
            _ => return None,
        };
        let fraction = self.computed(
            x * 2f64.powi(-exponent / 2) * 2f64.powi(exponent / 2 - exponent),
            is_short(x),
            var,
        );
        Some(Value::pair(fraction?, Value::Integer(exponent.into(), exponent_type)))
    }

    fn computed(&mut self, result: f64, is_exact: bool, var: Var) -> Option<Value> {
        self.computed_a_float = true;
        if self.world.may_round && !is_exact {
            return None;
        }
        self.converted_float(result, var)
    }
}

/// The host's versions. They need not be the op's: no proof rests on a value of theirs.
fn transcendental(method: Method, x: f64, y: f64) -> Option<f64> {
    macro_rules! by_name {
        ($($method:ident $name:ident)*) => {
            match method {
                $(Method::$method => x.$name(),)*
                Method::Hypot => x.abs().hypot(y.abs()).max(y.abs().hypot(x.abs())),
                Method::Powf => x.powf(y),
                Method::Atan2 => x.atan2(y),
                _ => return None,
            }
        };
    }
    Some(by_name! {
        Exp exp Exp2 exp2 ExpM1 exp_m1 Ln ln Ln1p ln_1p Log2 log2 Log10 log10 Cbrt cbrt Sin sin Cos cos
        Tan tan Asin asin Acos acos Atan atan Sinh sinh Cosh cosh Tanh tanh Asinh asinh Acosh acosh
        Atanh atanh
    })
}
