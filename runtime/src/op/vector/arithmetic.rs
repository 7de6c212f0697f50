//! The language's operators and methods on traced values.
//!
//! An outline has no types. But the operands of an operator have one type, so a literal learns its
//! own from the first typed value that it meets, and until then is kept as written.

use std::rc::Rc;

use super::graph::{Graph, Id};
use super::primitives::{self, storage};
use super::value::Value;
use crate::element::{Kind, Leaf, Quad, Reducible, Shape};

/// Bounds the recursion over an [`Untyped`].
const LARGEST: usize = 64;

/// Every number type holds the integers from zero to this, and adds and multiplies them alike.
const SMALL: u128 = i8::MAX as u128;

pub enum Untyped {
    /// Whether it is negative, and its magnitude.
    Integer(bool, u128),
    /// A loop's counter, whose type is an integer that holds it.
    Counter(u128),
    Decimal(&'static str),
    Call(&'static str, Vec<Rc<Untyped>>),
    Select(Id, [Rc<Untyped>; 2]),
}

impl Untyped {
    pub fn integer(value: usize) -> Value {
        Value::Untyped(Rc::new(Self::Integer(false, value as u128)))
    }

    pub fn select(condition: Id, then: &Rc<Self>, otherwise: &Rc<Self>) -> Option<Value> {
        Self::Select(condition, [then.clone(), otherwise.clone()]).bounded()
    }

    fn operands(&self) -> &[Rc<Self>] {
        match self {
            Self::Call(_, operands) => operands,
            Self::Select(_, cases) => cases,
            _ => &[],
        }
    }

    fn size(&self) -> usize {
        1 + self.operands().iter().map(|operand| operand.size()).sum::<usize>()
    }

    fn bounded(self) -> Option<Value> {
        (self.size() <= LARGEST).then(|| Value::Untyped(Rc::new(self)))
    }

    pub fn depends_on_operands(&self) -> bool {
        matches!(self, Self::Select(..))
            || self.operands().iter().any(|it| it.depends_on_operands())
    }

    pub fn natural(&self, most: u128) -> Option<u128> {
        match *self {
            Self::Integer(false, value) | Self::Counter(value) if value <= most => Some(value),
            _ => None,
        }
    }

    /// A function of untyped numbers, worked out at once if every type would agree on it.
    fn call(name: &'static str, operands: Vec<Rc<Self>>) -> Option<Value> {
        let flag = |holds| Some(Value::Node(if holds { Graph::TRUE } else { Graph::FALSE }));
        let counts = operands.iter().any(|operand| matches!(**operand, Self::Counter(_)));
        let most = if counts { u32::MAX.into() } else { SMALL };
        if let [x, y] = &operands[..]
            && let (Some(x), Some(y)) = (x.natural(most), y.natural(most))
        {
            let result = match name {
                "lt" => return flag(x < y),
                "le" => return flag(x <= y),
                "equal" => return flag(x == y),
                "add" => Some(x + y),
                "sub" => x.checked_sub(y),
                "mul" => Some(x * y),
                _ => None,
            };
            if let Some(result) = result.filter(|&result| result <= SMALL) {
                return Some(Self::integer(result as usize));
            }
        }
        const KEEPS_TYPE: &[&str] =
            &["add", "sub", "mul", "div", "rem", "neg", "abs", "min", "max", "sqrt"];
        KEEPS_TYPE.contains(&name).then(|| Self::Call(name, operands).bounded())?
    }
}

impl Graph {
    /// A value that is known to have this shape.
    pub fn typed(&mut self, value: &Value, shape: &'static Shape) -> Option<Value> {
        let Value::Untyped(number) = value else { return Some(value.clone()) };
        if let Some(parts) = super::value::layout(shape) {
            let mut typed = self.fields(value)?;
            for ((_, part), (.., shape)) in typed.iter_mut().zip(parts) {
                *part = self.typed(part, shape)?;
            }
            return Some(Value::Fields(typed.into()));
        }
        let bits = match (&**number, storage(shape)?) {
            (&Untyped::Counter(value), _) => {
                return self.typed(&Untyped::integer(value as usize), shape);
            }
            (&Untyped::Integer(negative, magnitude), leaf) => {
                let sign = u128::from(negative) << (8 * shape.size - 1);
                match leaf {
                    Leaf::F32 => sign | u128::from((magnitude as f32).to_bits()),
                    Leaf::F64 => sign | u128::from((magnitude as f64).to_bits()),
                    Leaf::Quad => sign | Quad::from_u128(magnitude).to_bits(),
                    _ if negative => magnitude.wrapping_neg(),
                    _ => magnitude,
                }
            }
            (Untyped::Decimal(text), Leaf::F32) => text.parse::<f32>().ok()?.to_bits().into(),
            (Untyped::Decimal(text), Leaf::F64) => text.parse::<f64>().ok()?.to_bits().into(),
            (Untyped::Decimal(text), Leaf::Quad) => text.parse::<Quad>().ok()?.to_bits(),
            _ => {
                return self
                    .redo(number, &|graph, x| graph.typed(&Value::Untyped(x.clone()), shape));
            }
        };
        Some(Value::Node(self.number(bits, shape)))
    }

    /// An untyped number that is known to be complex.
    pub fn complex_of(&mut self, number: &Rc<Untyped>) -> Option<Value> {
        match number.operands() {
            [] => Some(Value::complex(Value::Untyped(number.clone()), Untyped::integer(0))),
            _ => self.redo(number, &Self::complex_of),
        }
    }

    /// Carries out a call or a choice, on what `convert` makes of its operands.
    fn redo(
        &mut self,
        number: &Untyped,
        convert: &dyn Fn(&mut Self, &Rc<Untyped>) -> Option<Value>,
    ) -> Option<Value> {
        let operands: Vec<_> =
            number.operands().iter().map(|x| convert(self, x)).collect::<Option<_>>()?;
        match *number {
            Untyped::Call(name, _) => self.call(name, &operands),
            Untyped::Select(condition, _) => self.select(condition, &operands[0], &operands[1]),
            _ => None,
        }
    }

    /// The value of a constant of this integer type, if it is not negative.
    pub fn natural(&mut self, value: &Value, shape: &'static Shape) -> Option<usize> {
        let node = self.typed(value, shape)?.node()?;
        let bits = self.bits(node)?;
        let signed = matches!(storage(shape)?, Leaf::I8 | Leaf::I16 | Leaf::I32 | Leaf::I64);
        (!signed || bits >> (8 * shape.size - 1) == 0).then(|| bits.try_into().ok())?
    }

    pub fn index(&mut self, value: &Value) -> Option<usize> {
        self.natural(value, usize::SHAPE)
    }

    /// `value as T`
    pub fn cast(&mut self, value: &Value, to: &'static Shape) -> Option<Value> {
        if let Value::Untyped(number) = value {
            number.natural(if matches!(**number, Untyped::Counter(_)) {
                u128::MAX
            } else {
                SMALL
            })?;
            return self.typed(value, to);
        }
        let mut node = value.node()?;
        (!matches!(self.shape(node).kind, Kind::Enum(_))).then_some(())?;
        while self.shape(node).fingerprint != to.fingerprint {
            node = self.apply(primitives::conversion(self.shape(node), to)?, &[node]);
        }
        Some(Value::Node(node))
    }

    /// The language's function of this name.
    pub fn call(&mut self, name: &'static str, operands: &[Value]) -> Option<Value> {
        self.spend(1)?;
        let (zero, one) = (Untyped::integer(0), Untyped::integer(1));
        let mut call = |name, operands: &[&Value]| {
            self.call(name, &operands.iter().copied().cloned().collect::<Vec<_>>())
        };
        match (name, operands) {
            ("gt", [x, y]) => call("lt", &[y, x]),
            ("ge", [x, y]) => call("le", &[y, x]),
            ("total_gt", [x, y]) => call("total_lt", &[y, x]),
            ("unequal", [x, y]) => call("equal", &[x, y]).and_then(|is| call("not", &[&is])),
            ("total_ne", [x, y]) => call("total_eq", &[x, y]).and_then(|is| call("not", &[&is])),
            ("total_le", [x, y]) => call("total_lt", &[y, x]).and_then(|is| call("not", &[&is])),
            ("total_ge", [x, y]) => call("total_lt", &[x, y]).and_then(|is| call("not", &[&is])),
            ("clamp", [x, low, high]) => {
                call("max", &[x, low]).and_then(|x| call("min", &[&x, high]))
            }
            ("recip", [x]) => call("div", &[&one, x]),
            ("div_or" | "rem_or", [x, y, fallback]) => {
                let by_zero = call("equal", &[y, &zero])?.node()?;
                let result = call(&name[..3], &[x, y])?;
                self.select(by_zero, fallback, &result)
            }
            ("not", [Value::Node(x)]) => match self.shape(*x) {
                Shape { kind: Kind::Leaf(Leaf::Bool), .. } => Some(Value::Node(self.not(*x))),
                shape => {
                    let ones = self.number(u128::MAX, shape);
                    self.call("xor", &[Value::Node(*x), Value::Node(ones)])
                }
            },
            ("shl" | "shr", [Value::Node(x), bits]) => {
                let bits = self.cast(bits, self.shape(*x))?;
                self.on_numbers(name, &[Value::Node(*x), bits])
            }
            ("powi", [x, exponent]) => self.power(x, exponent),
            ("len", [array]) => {
                Some(Value::Node(self.number(self.len(array)? as u128, usize::SHAPE)))
            }
            ("get_or", [array, at, fallback]) => match self.index(at)? {
                at if at < self.len(array)? => self.item(array, at),
                _ => Some(fallback.clone()),
            },
            ("conj" | "norm_sqr" | "scale", _) => self.on_complex(name, operands),
            _ if operands.iter().all(|operand| self.is_number(operand)) => {
                self.on_numbers(name, operands)
            }
            ("equal", [x, y]) => self.all_equal(x, y),
            ("lt" | "le", [x, y]) => self.ordered(name, x, y),
            _ => self.on_complex(name, operands),
        }
    }

    fn is_number(&self, value: &Value) -> bool {
        matches!(value, Value::Untyped(_))
            || value.node().is_some_and(|it| storage(self.shape(it)).is_some())
    }

    fn on_numbers(&mut self, name: &'static str, operands: &[Value]) -> Option<Value> {
        let Some(shape) = operands.iter().find_map(|it| Some(self.shape(it.node()?))) else {
            let untyped = |value: &Value| match value {
                Value::Untyped(number) => Some(number.clone()),
                _ => None,
            };
            return Untyped::call(name, operands.iter().map(untyped).collect::<Option<_>>()?);
        };
        (name == "equal" || !matches!(shape.kind, Kind::Enum(_))).then_some(())?;
        let built_in = if self.in_turn { self.built_ins.find(name, shape) } else { None };
        let primitive = built_in.or_else(|| primitives::function(name, shape))?;
        let nodes: Vec<_> =
            operands.iter().map(|it| self.typed(it, shape)?.node()).collect::<Option<_>>()?;
        let result = self.apply(primitive, &nodes);
        if primitive.output.fingerprint == primitives::WIDE_FLAG.fingerprint {
            return self.part(result, 0, bool::SHAPE).map(Value::Node);
        }
        Some(Value::Node(result))
    }

    fn all_equal(&mut self, x: &Value, y: &Value) -> Option<Value> {
        let pairs: Vec<_> = match self.len(x) {
            Some(_) => self.items(x)?.into_iter().zip(self.items(y)?).collect(),
            None => self.paired_fields(x, y)?.into_iter().map(|(_, x, y)| (x, y)).collect(),
        };
        let mut all = Self::TRUE;
        for pair in pairs {
            let equal = self.call("equal", &<[Value; 2]>::from(pair))?.node()?;
            all = self.and(all, equal);
        }
        Some(Value::Node(all))
    }

    /// `<` or `<=` on tuples or complex numbers, where the first parts that differ decide.
    fn ordered(&mut self, name: &'static str, x: &Value, y: &Value) -> Option<Value> {
        let mut pairs = self.paired_fields(x, y)?;
        pairs.sort_by_key(|(name, ..)| name.parse().unwrap_or(usize::from(*name == "im")));
        let (_, x, y) = pairs.pop()?;
        let mut answer = self.call(name, &[x, y])?.node()?;
        for (_, x, y) in pairs.into_iter().rev() {
            let pair = [x, y];
            let (less, tied) =
                (self.call("lt", &pair)?.node()?, self.call("equal", &pair)?.node()?);
            let by_rest = self.and(tied, answer);
            answer = self.or(less, by_rest);
        }
        Some(Value::Node(answer))
    }

    /// The steps of `Fractional::powi`.
    fn power(&mut self, x: &Value, exponent: &Value) -> Option<Value> {
        let exponent = self.typed(exponent, i32::SHAPE)?.node()?;
        let exponent = self.bits(exponent)? as i32;
        let (mut power, mut square, mut bits) =
            (Untyped::integer(1), x.clone(), exponent.unsigned_abs());
        while bits != 0 {
            if bits & 1 == 1 {
                power = self.call("mul", &[power, square.clone()])?;
            }
            bits >>= 1;
            if bits != 0 {
                square = self.call("mul", &[square.clone(), square])?;
            }
        }
        if exponent < 0 { self.call("recip", &[power]) } else { Some(power) }
    }

    /// The steps of the language's `complex`, on `a + bi` and `c + di`.
    fn on_complex(&mut self, name: &'static str, operands: &[Value]) -> Option<Value> {
        let (x, y) = (operands.first()?, operands.last()?);
        let (a, b) = (self.field(x, "re")?, self.field(x, "im")?);
        let (c, d) = match name {
            "scale" => (y.clone(), y.clone()),
            _ => (self.field(y, "re")?, self.field(y, "im")?),
        };
        macro_rules! steps {
            ($name:literal($($operand:tt $(($($inner:tt)*))?),*)) => {{
                let operands = [$(steps!($operand $(($($inner)*))?)),*];
                self.call($name, &operands)?
            }};
            ($value:ident) => { $value.clone() };
        }
        let (re, im) = match name {
            "add" => (steps!("add"(a, c)), steps!("add"(b, d))),
            "sub" => (steps!("sub"(a, c)), steps!("sub"(b, d))),
            "scale" => (steps!("mul"(a, c)), steps!("mul"(b, d))),
            "neg" => (steps!("neg"(a)), steps!("neg"(b))),
            "conj" => (a, steps!("neg"(b))),
            "mul" => {
                (steps!("sub"("mul"(a, c), "mul"(b, d))), steps!("add"("mul"(a, d), "mul"(b, c))))
            }
            "div" => {
                let (product, norm) = (steps!("mul"(x, "conj"(y))), steps!("norm_sqr"(y)));
                let (re, im) = (self.field(&product, "re")?, self.field(&product, "im")?);
                (steps!("div"(re, norm)), steps!("div"(im, norm)))
            }
            "norm_sqr" => return Some(steps!("add"("mul"(a, a), "mul"(b, b)))),
            _ => return None,
        };
        Some(Value::complex(re, im))
    }
}
