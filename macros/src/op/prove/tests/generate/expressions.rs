//! Random numbers and conditions.

use super::{Expr, Generator, Length, Place, Type};
use crate::op::prove::tests::oracle::{FALSE, Machine, Scalar, TRUE, Value};

const VARIANTS: [&str; 3] = ["Low", "Mid", "High"];

pub fn combined(
    text: String,
    [x, y]: [Expr; 2],
    meaning: impl Fn(&mut Machine, &Value, &Value) -> Value + 'static,
) -> Expr {
    Expr::new(text, move |machine| {
        let (x, y) = (x.run(machine), y.run(machine));
        meaning(machine, &x, &y)
    })
}

fn call(name: &str, x: &Expr, y: &Expr) -> String {
    if name.starts_with(char::is_alphabetic) {
        format!("({x}).{name}({y})")
    } else {
        format!("({x} {name} {y})")
    }
}

pub fn compare(name: &'static str, x: Expr, y: Expr) -> Expr {
    combined(call(name, &x, &y), [x, y], move |machine, x, y| machine.compare(name, x, y))
}

pub fn choice(test: Expr, yes: Expr, no: Expr) -> Expr {
    let text = format!("(if {test} {{ {yes} }} else {{ {no} }})");
    combined(text, [yes, no], move |machine, yes, no| {
        let test = test.run(machine);
        machine.choose(&test, yes, no)
    })
}

pub fn parts(text: String, parts: Vec<Expr>) -> Expr {
    Expr::new(text, move |machine| {
        Value::Parts(parts.iter().map(|part| part.run(machine)).collect())
    })
}

pub fn pair(x: Expr, y: Expr) -> Expr {
    parts(format!("({x}, {y})"), vec![x, y])
}

pub fn either(x: Expr, y: Expr) -> Expr {
    combined(format!("({x} || {y})"), [x, y], Machine::or)
}

fn fixed(text: String, value: Value) -> Expr {
    Expr::new(text, move |_| value.clone())
}

pub fn literal(ty: Scalar, number: f64) -> Expr {
    let text = match ty {
        Scalar::Bool => (number != 0.0).to_string(),
        Scalar::Tag => format!("Tag::{}", VARIANTS[number as usize]),
        Scalar::F64 if number.is_infinite() => {
            format!("f64::{}INFINITY", if number < 0.0 { "NEG_" } else { "" })
        }
        Scalar::F64 if number.is_nan() => "f64::NAN".to_owned(),
        Scalar::F64 if number.fract() != 0.0 || number.to_bits() == 1 << 63 => {
            format!("{number:?}")
        }
        Scalar::F64 => number.to_string(),
        _ if number == ty.limits()[1] as f64 => format!("{}::MAX", ty.name()),
        _ if number < -100.0 => format!("{}::MIN", ty.name()),
        _ => number.to_string(),
    };
    fixed(text, ty.of(number))
}

fn cast(x: Expr, to: Scalar, name: &str) -> Expr {
    Expr::new(format!("({x} as {name})"), move |machine| {
        let x = x.run(machine);
        machine.cast(&x, to)
    })
}

/// An operator, a method, a helper, an op, or a choice of the lesser.
pub fn binary(name: &'static str, x: Expr, y: Expr) -> Expr {
    let (text, meaning) = match name {
        "lesser" => return choice(compare("<", y.clone(), x.clone()), y, x),
        "pick" | "greater" | "elsewhere::mix" => (format!("{name}({x}, {y})"), name),
        "Sum" => (format!("Sum.combine({x}, {y})"), "+"),
        "Product" => (format!("Product.combine({x}, {y})"), "*"),
        "Min" => (format!("Min.combine({x}, {y})"), "min"),
        "Minus" => (format!("Minus.combine({x}, {y})"), "-"),
        "Max" | "Larger" => (format!("{name}.combine({x}, {y})"), "max"),
        "First" | "Replace" => (format!("{name}.combine({x}, {y})"), name),
        "div_or" | "rem_or" => (format!("({x}).{name}({y}, 1)"), name),
        "checked_add" => (format!("({x}).checked_add({y}).unwrap_or(1)"), name),
        "&&" => (call(name, &x, &y), "&"),
        _ => (call(name, &x, &y), name),
    };
    combined(text, [x, y], move |machine, x, y| {
        let number = |number| x.scalar().of(number);
        let (test, yes, no) = match meaning {
            "First" => return x.clone(),
            "Replace" => return y.clone(),
            "greater" => return machine.apply("max", x, y),
            "elsewhere::mix" => {
                let doubled = machine.apply("+", y, y);
                return machine.apply("-", x, &doubled);
            }
            "pick" => (machine.compare("==", x, &number(0.0)), y.clone(), x.clone()),
            "div_or" => {
                (machine.compare("==", y, &number(0.0)), number(1.0), machine.apply("/", x, y))
            }
            "rem_or" => {
                (machine.compare("==", y, &number(0.0)), number(1.0), machine.apply("%", x, y))
            }
            "checked_add" => {
                let [wrapped, saturated] =
                    ["+", "saturating_add"].map(|add| machine.apply(add, x, y));
                (machine.compare("==", &wrapped, &saturated), wrapped, number(1.0))
            }
            _ => return machine.apply(meaning, x, y),
        };
        machine.choose(&test, &yes, &no)
    })
}

impl Generator {
    pub(super) fn operator(&mut self, ty: Scalar) -> &'static str {
        match ty {
            Scalar::Bool => self.pick(&["&", "|", "^", "&&", "Min", "Replace"]),
            Scalar::Tag => self.pick(&["Min", "Max", "Replace"]),
            _ if self.one_in(4) => self.pick(&[
                "pick",
                "elsewhere::mix",
                "Sum",
                "Product",
                "Min",
                "Max",
                "Larger",
                "First",
                "Minus",
                "Replace",
                "div_or",
                "rem_or",
            ]),
            Scalar::F64 => {
                self.pick(&["+", "+", "-", "*", "*", "min", "min", "max", "max", "/", "copysign"])
            }
            _ if self.one_in(6) => {
                self.pick(&["-", "<<", ">>", "saturating_sub", "saturating_mul", "checked_add"])
            }
            _ => self.pick(&["+", "*", "min", "max", "&", "|", "^", "saturating_add"]),
        }
    }

    pub(super) fn comparison(&mut self, ty: Scalar) -> &'static str {
        match ty {
            Scalar::Tag => self.pick(&["==", "!="]),
            _ if ty != Scalar::Bool && self.one_in(5) => {
                self.pick(&["total_lt", "total_gt", "total_ge", "total_eq"])
            }
            _ => self.pick(&["<", "<=", ">", ">=", "==", "!=", "wins_max", "wins_min", "ties"]),
        }
    }

    pub(super) fn number(&mut self, ty: Scalar) -> f64 {
        let choices = if self.random.bool() { &[0.0, 0.0, 1.0] } else { super::values(ty) };
        Some(self.pick(choices)).filter(|number| !number.is_nan()).unwrap_or(f64::NAN)
    }

    /// A literal, or a constant whose value the macro can't see.
    pub(super) fn constant(&mut self, ty: Scalar) -> Expr {
        let number = self.number(ty);
        let mut value = literal(ty, number);
        if self.one_in(4) {
            return self.named(Type::Scalar(ty), value);
        } else if ty == Scalar::Tag && self.one_in(4) {
            value.text = format!("({value} {{}})");
        }
        value
    }

    pub(super) fn named(&mut self, ty: Type, value: Expr) -> Expr {
        let name = format!("K{}", self.constants.len());
        self.constants.push((name.clone(), ty, value.clone()));
        Expr { text: name, ..value }
    }

    /// `x as ty`, by the type's own name or by an alias.
    fn cast(&mut self, x: Expr, ty: Scalar) -> Expr {
        let alias = ["Key", "Val"]
            .into_iter()
            .zip(self.scalars)
            .find(|(_, aliased)| *aliased == ty && self.random.bool());
        cast(x, ty, alias.map_or(ty.name(), |(alias, _)| alias))
    }

    /// A function of one number, to apply to several.
    pub(super) fn function(&mut self, ty: Scalar) -> Box<dyn Fn(Expr) -> Expr> {
        let name = match ty {
            Scalar::Tag => return Box::new(|x| x),
            Scalar::Bool => "not",
            Scalar::F64 => self.pick(&[
                "neg",
                "abs",
                "abs",
                "signum",
                "floor",
                "sqrt",
                "powi(2)",
                "ldexp(1)",
                "frexp().0",
                "frexp().1",
            ]),
            _ if self.random.bool() => {
                let (name, number) = (
                    self.pick(&[">>", "<<", "&", "/", "%", "rem_euclid"]),
                    self.pick(&[1.0, 3.0, 9.0]),
                );
                let mut operand = literal(ty, number);
                if self.one_in(3) {
                    operand = self.named(Type::Scalar(ty), operand);
                }
                return Box::new(move |x| binary(name, x, operand.clone()));
            }
            _ => self.pick(&["neg", "not", "abs", "signum", "isqrt", "ilog2", "rotate_left(3)"]),
        };
        Box::new(move |x| {
            let text = match name {
                "neg" => format!("(-{x})"),
                "not" => format!("(!{x})"),
                "frexp().1" => format!("(({x}).frexp().1 as f64)"),
                "ilog2" => format!("(({x}).ilog2() as {})", ty.name()),
                _ if name.contains('(') => format!("({x}).{name}"),
                _ => format!("({x}).{name}()"),
            };
            Expr::new(text, move |machine| {
                let x = x.run(machine);
                machine.apply(name, &x, &x)
            })
        })
    }

    /// What an op makes of one number of each operand.
    pub(super) fn merged(&mut self, ty: Scalar, [a, b]: [Expr; 2]) -> Expr {
        let (op, other) = (self.operator(ty), self.operator(ty));
        match self.random.u8(..26) {
            0 => binary(other, binary(op, a, b), self.term(ty, 0)),
            1 => binary(other, binary(op, a.clone(), b.clone()), binary(self.operator(ty), a, b)),
            2 => binary(other, binary(op, self.read(ty), a), b),
            3 | 4 => {
                let function = self.function(ty);
                binary(op, function(a), function(b))
            }
            5 => self.function(ty)(binary(op, a, b)),
            6 | 7 => choice(compare(self.comparison(ty), a.clone(), b.clone()), a, b),
            8 if ty == Scalar::F64 => choice(
                either(is_nan(a.clone()), compare(self.comparison(ty), a.clone(), b.clone())),
                a,
                b,
            ),
            8 | 9 if ty.is_integer() => self.widened(ty, [a, b]),
            10 => choice(compare("==", a.clone(), b.clone()), a, self.constant(ty)),
            11 => choice(compare("==", b.clone(), self.constant(ty)), a.clone(), binary(op, a, b)),
            12 => self.unless_unset(ty, [a, b], op),
            13 => self.expr(ty, 2),
            _ => binary(op, a, b),
        }
    }

    /// Arithmetic in a wider type, mostly modulo a number.
    fn widened(&mut self, ty: Scalar, operands: [Expr; 2]) -> Expr {
        let wide = if ty.is_signed() == self.one_in(8) { Scalar::U16 } else { Scalar::I16 };
        let wide = if self.one_in(8) { ty } else { wide };
        let [a, b] = operands.map(|operand| cast(operand, wide, wide.name()));
        let result = binary(self.pick(&["+", "+", "*", "-"]), a, b);
        let mut modulus = literal(
            wide,
            self.pick(if wide == ty { &[7.0, 100.0] } else { &[7.0, 100.0, 200.0, 256.0, 300.0] }),
        );
        if self.random.bool() {
            modulus = self.named(Type::Scalar(wide), modulus);
        }
        let result = match self.pick(&["%", "%", "rem_euclid", "rem_or", "/"]) {
            "rem_or" => {
                binary("rem_or", result, cast(self.term(ty, 0).typed(ty), wide, wide.name()))
            }
            name => binary(name, result, modulus),
        };
        self.cast(result, ty)
    }

    /// A `match` whose alternatives bind a name.
    fn unless_unset(&mut self, ty: Scalar, [a, b]: [Expr; 2], op: &'static str) -> Expr {
        let unset = match ty {
            Scalar::Tag => Expr {
                text: self.pick(&["Tag::Low", "Tag::Low {}", "Tag::Low { .. }"]).to_owned(),
                ..literal(ty, 0.0)
            },
            Scalar::F64 => Expr { text: "0.0".to_owned(), ..literal(ty, 0.0) },
            _ => literal(ty, self.pick(&[0.0, 1.0])),
        };
        let both = binary(op, a.clone(), b.clone());
        let text = format!(
            "(match ({a}, {b}) {{ ({unset}, other) | (other, {unset}) => other, _ => {both} }})"
        );
        let unless_b = choice(compare("==", b.clone(), unset.clone()), a.clone(), both);
        Expr { text, ..choice(compare("==", a, unset), b, unless_b) }
    }

    pub(super) fn read(&mut self, ty: Scalar) -> Expr {
        if let Some(place) =
            self.any_place(false, &|found| *found == Type::Scalar(ty)).filter(|_| !self.one_in(12))
        {
            return place.read();
        }
        let is_row =
            |found: &Type| matches!(found, Type::Array(item, _) if **item == Type::Scalar(ty));
        let Some(array) = self.any_place(false, &is_row) else {
            return self.constant(ty).typed(ty);
        };
        if self.one_in(3) && !matches!(array.ty, Type::Array(_, Length::Row)) {
            let [first, second] = [0.0, 1.0].map(|at| get_or(&array, literal(Scalar::U8, at), ty));
            return Expr {
                text: format!("elsewhere::spread({})", array.text),
                ..binary("-", first, second)
            };
        }
        let index = self.index();
        get_or(&array, index, ty)
    }

    /// A number from 0 to 3, for a total form of indexing.
    pub(super) fn index(&mut self) -> Expr {
        match self
            .any_place(false, &|found| matches!(found, Type::Scalar(_)))
            .filter(|_| self.random.bool())
        {
            Some(place) => cast(
                binary("&", cast(place.read(), Scalar::U8, "u8"), literal(Scalar::U8, 3.0)),
                Scalar::U8,
                "usize",
            ),
            None => literal(Scalar::U8, self.pick(&[0.0, 1.0, 2.0])),
        }
    }

    /// Never a bare literal, whose type nothing might tell.
    pub(super) fn expr(&mut self, ty: Scalar, depth: u8) -> Expr {
        match self.random.u8(..if depth == 0 { 1 } else { 12 }) {
            0..3 => self.read(ty),
            3 => self.function(ty)(self.expr(ty, depth - 1)),
            4 => choice(self.test(depth - 1), self.expr(ty, depth - 1), self.term(ty, depth - 1)),
            5 if ty.is_integer() || ty == Scalar::F64 => {
                let Some(source) = self.any_place(false, &|found| matches!(found, Type::Scalar(_)))
                else {
                    return self.read(ty);
                };
                self.cast(source.read(), ty)
            }
            6 => {
                let (option, fallback) = (self.option(ty, depth - 1), self.term(ty, 0));
                let text = match self.random.bool() {
                    true => format!("{option}.unwrap_or({fallback})"),
                    false => {
                        format!("(match {option} {{ Some(held) => held, None => {fallback} }})")
                    }
                };
                combined(text, [option, fallback], |machine, option, fallback| {
                    machine.choose(&option.parts()[0], &option.parts()[1], fallback)
                })
            }
            _ => binary(self.operator(ty), self.expr(ty, depth - 1), self.term(ty, depth - 1)),
        }
    }

    pub(super) fn term(&mut self, ty: Scalar, depth: u8) -> Expr {
        if self.one_in(3) { self.constant(ty) } else { self.expr(ty, depth) }
    }

    fn option(&mut self, ty: Scalar, depth: u8) -> Expr {
        let content = self.expr(ty, depth);
        let some = parts(format!("Some({content})"), vec![fixed(String::new(), TRUE), content]);
        let (test, none) = (self.test(0), Value::Parts(vec![FALSE, ty.of(0.0)]));
        let in_a_variable =
            format!("({{ let mut maybe = None; if {test} {{ maybe = {some}; }} maybe }})");
        let option = choice(test, some, fixed("None".to_owned(), none));
        if self.random.bool() { Expr { text: in_a_variable, ..option } } else { option }
    }

    /// The same number of both operands.
    pub(super) fn keys(&mut self) -> Option<(Scalar, [Expr; 2])> {
        let places = self.inside(self.operands(), &|ty| matches!(ty, Type::Scalar(_)))?;
        let Type::Scalar(ty) = places[0].ty else { return None };
        Some((ty, places.each_ref().map(Place::read)))
    }

    /// `==` or `!=` on two whole arrays.
    pub(super) fn array_test(&mut self, arrays: &[Place]) -> Expr {
        let [x, y] = [(); 2].map(|()| self.pick(arrays).read());
        compare(self.pick(&["==", "==", "==", "!="]), x, y)
    }

    pub(super) fn test(&mut self, depth: u8) -> Expr {
        let (ty, [a, b]) = self
            .keys()
            .unwrap_or_else(|| (self.scalars[1], [(); 2].map(|()| self.read(self.scalars[1]))));
        match self.random.u8(..if depth == 0 { 7 } else { 12 }) {
            0 if ty == Scalar::F64 => is_nan(self.read(ty)),
            0..3 => compare(self.comparison(ty), a, b),
            3 | 4 => compare(self.comparison(ty), self.expr(ty, depth), self.term(ty, depth)),
            5 if ty != Scalar::Tag => {
                let [x, y] = [(); 2].map(|()| self.read(self.scalars[1]));
                compare(self.comparison(Scalar::Bool), pair(a, x), pair(b, y))
            }
            5 | 6 => {
                let arrays: Vec<_> =
                    (0..2).filter_map(|_| self.any_place(false, &is_comparable_array)).collect();
                if arrays.len() == 2 && arrays[0].ty == arrays[1].ty {
                    self.array_test(&arrays)
                } else {
                    compare("==", a, b)
                }
            }
            7 => self.function(Scalar::Bool)(self.test(depth - 1)),
            8 => binary("&&", self.test(depth - 1), self.test(depth - 1)),
            9 => compare("==", self.option(ty, 0), self.option(ty, 0)),
            _ => either(self.test(depth - 1), self.test(depth - 1)),
        }
    }
}

/// Whether it is an array that `==` takes.
pub fn is_comparable_array(ty: &Type) -> bool {
    matches!(ty, Type::Array(_, length) if *length != Length::Row)
        && !ty.all().iter().any(|ty| matches!(ty, Type::Struct(_)))
}

impl Expr {
    /// The same, with its type written.
    fn typed(self, ty: Scalar) -> Self {
        Self { text: format!("({{ let typed: {} = {self}; typed }})", ty.name()), ..self }
    }
}

fn is_nan(x: Expr) -> Expr {
    Expr { text: format!("({x}).is_nan()"), ..compare("!=", x.clone(), x) }
}

fn get_or(array: &Place, index: Expr, ty: Scalar) -> Expr {
    combined(
        format!("{}.get_or({index}, 0)", array.text),
        [array.read(), index],
        move |machine, array, index| {
            array.parts().iter().zip(0..).fold(ty.of(0.0), |other, (item, at)| {
                let is_here = machine.compare("==", index, &Value::Int(at, Scalar::U8));
                machine.choose(&is_here, item, &other)
            })
        },
    )
}
