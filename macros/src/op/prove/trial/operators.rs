//! Operators, methods and conversions on concrete values. `None` means that the result is unknown.

use std::cmp::Ordering;

use super::floats::bits_are_known;
use super::integers::{self, wrapped};
use super::typing::Var;
use super::value::{Run, Value};
use crate::op::ir::{BinaryOp, Method, UnaryOp};
use crate::op::prove::term::{Function, Number};
use crate::op::prove::types::Kind;

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Ieee,
    Total,
    /// The order of `Min` or `Max`. It holds how a NaN compares with any number.
    NanIs(Ordering),
}

impl Run<'_> {
    pub fn number(&mut self, number: &Number, var: Var) -> Option<Value> {
        let ty = self.world.primitive(var)?;
        let is_limit = matches!(number, Number::Least | Number::Greatest);
        self.usage(var).specific |= is_limit;
        let whole = match (ty.kind, number) {
            (Kind::Bool, _) => return None,
            (Kind::Float, Number::Least) => return self.float(f64::MIN, f32::MIN, var),
            (Kind::Float, Number::Greatest) => return self.float(f64::MAX, f32::MAX, var),
            (Kind::Float, Number::Decimal(text)) => {
                return self.float(text.parse().ok()?, text.parse().ok()?, var);
            }
            (Kind::Float, Number::Whole(whole)) => {
                return self.float(*whole as f64, *whole as f32, var);
            }
            (Kind::Float, _) => return number.to_f64().and_then(|x| self.float(x, x as f32, var)),
            (_, Number::Least) => integers::limits(ty)[0],
            (_, Number::Greatest) => integers::limits(ty)[1],
            (Kind::Unsigned, Number::Whole(..0)) => return None,
            (_, Number::Whole(whole)) if wrapped(*whole, ty) == *whole => *whole,
            _ => return None,
        };
        Some(self.noted(Value::Integer(whole, var)))
    }

    pub fn unary(&mut self, op: UnaryOp, x: &Value) -> Option<Value> {
        match (op, x) {
            (UnaryOp::Not, Value::Bool(x)) => Some(Value::Bool(!x)),
            _ => self.on_numbers(Function::Unary(op), &[x], None),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, x: &Value, y: &Value) -> Option<Value> {
        use BinaryOp::*;
        let wanted: &[_] = match (op, x, y) {
            (BitAnd, Value::Bool(x), Value::Bool(y)) => return Some(Value::Bool(x & y)),
            (BitOr, Value::Bool(x), Value::Bool(y)) => return Some(Value::Bool(x | y)),
            (BitXor, Value::Bool(x), Value::Bool(y)) => return Some(Value::Bool(x ^ y)),
            (Eq | Ne, ..) => {
                let equal = self.compare(x, y, Order::Ieee)? == Some(Ordering::Equal);
                return Some(Value::Bool(equal == (op == Eq)));
            }
            (Lt, ..) => &[Ordering::Less],
            (Le, ..) => &[Ordering::Less, Ordering::Equal],
            (Gt, ..) => &[Ordering::Greater],
            (Ge, ..) => &[Ordering::Greater, Ordering::Equal],
            _ => return self.on_numbers(Function::Binary(op), &[x, y], None),
        };
        let is_unordered =
            |x: &Value| matches!(x, Value::Float(x, _) if x.is_nan() || x.to_bits() == 1 << 63);
        self.compared_unordered |= is_unordered(x) || is_unordered(y);
        Some(Value::Bool(
            self.compare(x, y, Order::Ieee)?.is_some_and(|found| wanted.contains(&found)),
        ))
    }

    /// `output` is the type of the result, or of its second part if it is a pair.
    pub fn method(&mut self, method: Method, arguments: &[Value], output: Var) -> Option<Value> {
        use Method::*;
        let (x, y) = (&arguments[0], &arguments[1.min(arguments.len() - 1)]);
        let mut test = |order, answer: fn(Ordering) -> bool| {
            Some(Value::Bool(answer(self.compare(x, y, order)??)))
        };
        match (method, x, y) {
            (TotalLt, ..) => test(Order::Total, Ordering::is_lt),
            (TotalLe, ..) => test(Order::Total, Ordering::is_le),
            (TotalGt, ..) => test(Order::Total, Ordering::is_gt),
            (TotalGe, ..) => test(Order::Total, Ordering::is_ge),
            (TotalEq, ..) => test(Order::Total, Ordering::is_eq),
            (TotalNe, ..) => test(Order::Total, Ordering::is_ne),
            (WinsMax, ..) => test(Order::NanIs(Ordering::Greater), Ordering::is_gt),
            (WinsMin, ..) => test(Order::NanIs(Ordering::Less), Ordering::is_lt),
            (Ties, ..) => test(Order::NanIs(Ordering::Less), Ordering::is_eq),
            (Len, Value::Array(items), _) => {
                self.measured_an_array = true;
                Some(Value::Integer(items.len() as i128, output))
            }
            (GetOr, Value::Array(items), &Value::Integer(index, _)) => {
                self.measured_an_array = true;
                Some(
                    usize::try_from(index)
                        .ok()
                        .and_then(|at| items.get(at))
                        .unwrap_or(&arguments[2])
                        .clone(),
                )
            }
            (Clamp, ..) => {
                let raised = self.on_numbers(Function::Method(Max), &[x, y], None)?;
                self.on_numbers(Function::Method(Min), &[&raised, &arguments[2]], None)
            }
            (DivOr | RemOr, _, Value::Integer(0, _) | Value::Float(0.0, _)) => {
                Some(arguments[2].clone())
            }
            (DivOr, ..) => self.binary(BinaryOp::Div, x, y),
            (RemOr, ..) => self.binary(BinaryOp::Rem, x, y),
            (OverflowingAdd | OverflowingSub | OverflowingMul, ..) => {
                let op = match method {
                    OverflowingAdd => BinaryOp::Add,
                    OverflowingSub => BinaryOp::Sub,
                    _ => BinaryOp::Mul,
                };
                Some(Value::pair(
                    self.binary(op, x, y)?,
                    self.on_numbers(Function::Method(method), &[x, y], None)?,
                ))
            }
            (Powi | Ldexp, &Value::Float(x, var), &Value::Integer(exponent, _)) => {
                self.on_float_and_exponent(method, x, exponent, var)
            }
            (Frexp, &Value::Float(x, var), _) => self.split(x, var, output),
            (ToBits, &Value::Float(x, var), _) if bits_are_known(x) => {
                self.usage(var).specific = true;
                let bits = match self.world.primitive(var)?.name {
                    "f32" => (x as f32).to_bits().into(),
                    "f64" => x.to_bits().into(),
                    _ => return None,
                };
                Some(self.noted(Value::Integer(bits, output)))
            }
            _ => self.on_numbers(
                Function::Method(method),
                &arguments.iter().collect::<Vec<_>>(),
                Some(output),
            ),
        }
    }

    /// `x as T`, where `T` is `var`.
    pub fn convert(&mut self, x: &Value, var: Var) -> Option<Value> {
        let to = self.world.primitive(var)?;
        let (result, unbounded) = match (x, to.kind) {
            (_, Kind::Bool) => return None,
            (&Value::Bool(x), Kind::Float) => return self.converted_float(u8::from(x).into(), var),
            (&Value::Float(x, _), Kind::Float) => return self.converted_float(x, var),
            (&Value::Integer(x, from), Kind::Float) => {
                let is_negative = integers::order(x, 0, self.world.primitive(from)?).is_lt();
                return self
                    .converted_float(if is_negative { x as f64 } else { x as u128 as f64 }, var);
            }
            (&Value::Bool(x), _) => (x.into(), x.into()),
            (&Value::Integer(x, _), _) => (wrapped(x, to), x),
            (&Value::Float(x, _), kind) => {
                let [least, greatest] = integers::limits(to);
                self.usage(var).integral = true;
                let unsigned = || (x as u128).min(greatest as u128) as i128;
                (
                    if kind == Kind::Unsigned {
                        unsigned()
                    } else {
                        (x as i128).clamp(least, greatest)
                    },
                    x as i128,
                )
            }
            _ => return None,
        };
        self.usage(var).specific |= result != unbounded;
        Some(self.noted(Value::Integer(result, var)))
    }

    /// `T::from_bits(x)`
    pub fn float_of_bits(&mut self, x: &Value, var: Var) -> Option<Value> {
        let value = match (x, self.world.primitive(var)?.name) {
            (&Value::Integer(bits, _), "f32") => f32::from_bits(bits as u32).into(),
            (&Value::Integer(bits, _), "f64") => f64::from_bits(bits as u64),
            _ => return None,
        };
        self.usage(var).specific = true;
        (!value.is_nan()).then(|| self.noted(Value::Float(value, var)))
    }

    fn on_numbers(
        &mut self,
        function: Function,
        arguments: &[&Value],
        output: Option<Var>,
    ) -> Option<Value> {
        match (arguments[0], arguments[arguments.len() - 1]) {
            (&Value::Integer(x, var), &Value::Integer(y, _)) => {
                self.on_integers(function, [x, y], var, output.unwrap_or(var))
            }
            (&Value::Float(x, var), _) => {
                let mut floats = [x; 3];
                for (float, argument) in floats.iter_mut().zip(arguments) {
                    let Value::Float(value, _) = argument else { return None };
                    *float = *value;
                }
                self.on_floats(function, floats, var)
            }
            _ => None,
        }
    }

    /// The inner `None` means that the two are unordered, or are unequal and have no order.
    fn compare(&mut self, x: &Value, y: &Value, order: Order) -> Option<Option<Ordering>> {
        Some(match (x, y) {
            (Value::Bool(x), Value::Bool(y)) => Some(x.cmp(y)),
            (&Value::Integer(x, var), &Value::Integer(y, _)) => {
                Some(integers::order(x, y, self.world.primitive(var)?))
            }
            (&Value::Float(x, _), &Value::Float(y, _)) => match (order, x.is_nan(), y.is_nan()) {
                (Order::Ieee, ..) => x.partial_cmp(&y),
                (Order::NanIs(_), true, true) => Some(Ordering::Equal),
                (Order::NanIs(side), true, false) => Some(side),
                (Order::NanIs(side), false, true) => Some(side.reverse()),
                _ => Some((bits_are_known(x) && bits_are_known(y)).then(|| x.total_cmp(&y))?),
            },
            (Value::Variant(x), Value::Variant(y)) => (x == y).then_some(Ordering::Equal),
            (Value::Option(Some(x)), Value::Option(Some(y))) => self.compare(x, y, order)?,
            (Value::Option(x), Value::Option(y)) => Some(x.is_some().cmp(&y.is_some())),
            _ => {
                self.measured_an_array |= matches!(x, Value::Array(_));
                let (x, y) = x.parts().zip(y.parts()).filter(|(x, y)| x.len() == y.len())?;
                self.steps += x.len();
                for (x, y) in x.into_iter().zip(y) {
                    match self.compare(x, y, order)? {
                        Some(Ordering::Equal) => {}
                        unequal => return Some(unequal),
                    }
                }
                Some(Ordering::Equal)
            }
        })
    }
}
