//! Operators and methods. On integers, all are built from the few that z3 has.

use super::{FALSE, Machine, TRUE, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool,
    /// An enum with the variants `Low`, `Mid` and `High`.
    Tag,
    I8,
    U8,
    I16,
    U16,
    /// Only for steps inside a method.
    I32,
    F64,
}

impl Scalar {
    pub fn name(self) -> &'static str {
        ["bool", "Tag", "i8", "u8", "i16", "u16", "i32", "f64"][self as usize]
    }

    pub fn bits(self) -> u32 {
        [1, 2, 8, 8, 16, 16, 32, 64][self as usize]
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32)
    }

    pub fn is_integer(self) -> bool {
        !matches!(self, Self::Bool | Self::Tag | Self::F64)
    }

    /// The least and the greatest integer.
    pub fn limits(self) -> [i64; 2] {
        let least = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
        [least, least + (1 << self.bits()) - 1]
    }

    /// `number as Self`, where an integer wraps.
    pub fn of(self, number: f64) -> Value {
        if self == Self::F64 { Value::Float(number) } else { self.wrapped(number as i64) }
    }

    fn wrapped(self, number: i64) -> Value {
        let [least, _] = self.limits();
        Value::Int(((number - least) & ((1 << self.bits()) - 1)) + least, self)
    }
}

fn flag(answer: bool) -> Value {
    if answer { TRUE } else { FALSE }
}

impl Machine {
    /// An operator or a method of two numbers. One of a single number ignores `y`.
    pub fn apply(&mut self, name: &str, x: &Value, y: &Value) -> Value {
        match (x, y) {
            (Value::Parts(x), Value::Parts(y)) => {
                Value::Parts(x.iter().zip(y).map(|(x, y)| self.apply(name, x, y)).collect())
            }
            (&Value::Float(x), y) => self.on_floats(name, x, y.number()),
            _ => self.on_integers(name, x, y),
        }
    }

    /// A comparison of numbers, or of tuples and arrays by their first parts that differ.
    pub fn compare(&mut self, name: &str, x: &Value, y: &Value) -> Value {
        let (tie, opposite) = match name {
            ">" => return self.compare("<", y, x),
            ">=" => return self.compare("<=", y, x),
            "total_gt" => return self.compare("total_lt", y, x),
            "!=" => ("==", Some("==")),
            "total_ge" => ("total_eq", Some("total_lt")),
            "<" | "<=" | "==" => ("==", None),
            _ => ("ties", None),
        };
        if let Some(opposite) = opposite {
            let answer = self.compare(opposite, x, y);
            return self.not(&answer);
        }
        match (x, y, name) {
            (Value::Parts(x), Value::Parts(y), _) => {
                x.iter().zip(y).rfold(flag(matches!(name, "<=" | "==" | "ties")), |rest, (x, y)| {
                    let (tied, answer) = (self.compare(tie, x, y), self.compare(name, x, y));
                    self.choose(&tied, &rest, &answer)
                })
            }
            (&Value::Float(x), &Value::Float(y), _) => {
                self.read_a_nan |= name.starts_with("total") && (x.is_nan() || y.is_nan());
                flag(match name {
                    "<" => x < y,
                    "<=" => x <= y,
                    "==" => x == y,
                    "ties" if x.is_nan() || y.is_nan() => x.is_nan() && y.is_nan(),
                    "wins_max" | "wins_min" if x.is_nan() || y.is_nan() => !y.is_nan(),
                    "total_lt" | "wins_min" => x.total_cmp(&y).is_lt(),
                    "wins_max" => x.total_cmp(&y).is_gt(),
                    _ => x.to_bits() == y.to_bits(),
                })
            }
            (.., "<" | "total_lt" | "wins_min") => self.basic("<", x, y),
            (.., "wins_max") => self.basic("<", y, x),
            (.., "<=") => self.compare("total_ge", y, x),
            _ => self.basic("==", x, y),
        }
    }

    pub fn cast(&mut self, x: &Value, to: Scalar) -> Value {
        let (from, [least, greatest]) =
            (x.scalar(), if to == Scalar::F64 { [0; 2] } else { to.limits() });
        match x {
            Value::Float(x) if to != Scalar::F64 => {
                Value::Int((*x as i64).clamp(least, greatest), to)
            }
            Value::Symbol(..) => {
                let conversion = match to.bits().checked_sub(from.bits()) {
                    Some(more) => format!(
                        "(_ {}_extend {more})",
                        if from.is_signed() { "sign" } else { "zero" }
                    ),
                    None => format!("(_ extract {} 0)", to.bits() - 1),
                };
                self.symbol(to, Some(format!("({conversion} {})", x.smt())))
            }
            _ => to.of(x.number()),
        }
    }

    fn on_floats(&mut self, name: &str, x: f64, y: f64) -> Value {
        self.read_a_nan |= name == "copysign" && y.is_nan();
        let exponent = if x == 0.0 || !x.is_finite() { 0.0 } else { x.abs().log2().floor() + 1.0 };
        let result = match name {
            "+" => x + y,
            "-" => x - y,
            "*" => x * y,
            "/" => x / y,
            "%" => x % y,
            "min" | "max" if x.is_nan() || y.is_nan() => f64::NAN,
            "min" => std::cmp::min_by(x, y, f64::total_cmp),
            "max" => std::cmp::max_by(x, y, f64::total_cmp),
            "copysign" => x.copysign(y),
            "neg" => -x,
            "abs" => x.abs(),
            "signum" => x.signum(),
            "floor" => x.floor(),
            "sqrt" => x.sqrt(),
            "powi(2)" => x * x,
            "ldexp(1)" => x * 2.0,
            "frexp().0" => x / exponent.exp2(),
            "frexp().1" => exponent,
            _ => unreachable!("`{name}` is not generated on floats"),
        };
        self.rounded |=
            result.is_finite() && (result.abs() > 1e9 || (result * 65536.0).fract() != 0.0);
        Value::Float(result)
    }

    fn on_integers(&mut self, name: &str, x: &Value, y: &Value) -> Value {
        let ty = x.scalar();
        let number = |value| ty.wrapped(value);
        match name {
            "min" | "max" => {
                let is_less = self.basic("<", x, y);
                if name == "min" {
                    self.choose(&is_less, x, y)
                } else {
                    self.choose(&is_less, y, x)
                }
            }
            "neg" => self.basic("-", &number(0), x),
            "not" => self.basic("^", x, &number(-1)),
            "abs" => {
                let (is_negative, negated) =
                    (self.basic("<", x, &number(0)), self.apply("neg", x, x));
                self.choose(&is_negative, &negated, x)
            }
            "signum" => {
                let capped = self.apply("min", x, &number(1));
                if ty.is_signed() { self.apply("max", &capped, &number(-1)) } else { capped }
            }
            "<<" | ">>" => {
                let amount = self.basic("&", y, &number(i64::from(ty.bits()) - 1));
                self.basic(name, x, &amount)
            }
            "rem_euclid" => {
                let rest = self.basic("%", x, y);
                let (is_negative, raised) =
                    (self.basic("<", &rest, &number(0)), self.basic("+", &rest, y));
                self.choose(&is_negative, &raised, &rest)
            }
            "saturating_add" | "saturating_sub" | "saturating_mul" => {
                let [x, y] = [x, y].map(|operand| self.cast(operand, Scalar::I32));
                let exact = self.basic(
                    if name.ends_with("add") {
                        "+"
                    } else if name.ends_with("sub") {
                        "-"
                    } else {
                        "*"
                    },
                    &x,
                    &y,
                );
                let [least, greatest] = ty.limits().map(|limit| Scalar::I32.wrapped(limit));
                let raised = self.apply("max", &exact, &least);
                let clamped = self.apply("min", &raised, &greatest);
                self.cast(&clamped, ty)
            }
            "isqrt" => self.count_up_to(x, (1..16).map(|root| root * root)),
            "ilog2" => self.count_up_to(x, (1..8).map(|power| 1 << power)),
            "rotate_left(3)" => {
                let unsigned = self.cast(x, Scalar::U8);
                let [high, low] = [("<<", 3), (">>", 5)]
                    .map(|(shift, by)| self.basic(shift, &unsigned, &Scalar::U8.wrapped(by)));
                let rotated = self.basic("|", &high, &low);
                self.cast(&rotated, ty)
            }
            _ => self.basic(name, x, y),
        }
    }

    /// How many of the thresholds are at most `x`.
    fn count_up_to(&mut self, x: &Value, thresholds: impl Iterator<Item = i64>) -> Value {
        let ty = x.scalar();
        let reachable = thresholds.filter(|threshold| *threshold <= ty.limits()[1]);
        reachable.zip(1..).fold(ty.wrapped(0), |below, (threshold, count)| {
            let is_less = self.basic("<", x, &ty.wrapped(threshold));
            self.choose(&is_less, &below, &ty.wrapped(count))
        })
    }

    fn basic(&mut self, name: &str, x: &Value, y: &Value) -> Value {
        let ty = x.scalar();
        if let (&Value::Int(x, _), &Value::Int(y, _)) = (x, y) {
            return ty.wrapped(match name {
                "<" => return flag(x < y),
                "==" => return flag(x == y),
                "+" => x + y,
                "-" => x - y,
                "*" => x * y,
                "/" => x.checked_div(y).unwrap_or(0),
                "%" => x.checked_rem(y).unwrap_or(0),
                "&" => x & y,
                "|" => x | y,
                "^" => x ^ y,
                "<<" => x << y,
                ">>" => x >> y,
                _ => unreachable!("`{name}` is not generated on integers"),
            });
        }
        let by_sign = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
        let function = match name {
            "<" => by_sign("bvslt", "bvult"),
            "==" => "=",
            "+" => "bvadd",
            "-" => "bvsub",
            "*" => "bvmul",
            "/" => by_sign("bvsdiv", "bvudiv"),
            "%" => by_sign("bvsrem", "bvurem"),
            "&" => "bvand",
            "|" => "bvor",
            "^" => "bvxor",
            "<<" => "bvshl",
            _ => by_sign("bvashr", "bvlshr"),
        };
        let call = format!("({function} {} {})", x.smt(), y.smt());
        match name {
            "<" | "==" => self.symbol(Scalar::Bool, Some(format!("(ite {call} #b1 #b0)"))),
            _ => self.symbol(ty, Some(call)),
        }
    }
}
