//! Plays rustc's part for a generated op: checks facts and needs against its real types.

use super::generate::{Program, Type};
use super::oracle::{Machine as Oracle, Scalar, Value};
use crate::op::ir;
use crate::op::prove::attempt;
use crate::op::prove::decide::InnerLaw;
use crate::op::prove::execute::Machine;
use crate::op::prove::facts::{Amount, Fact, Known};
use crate::op::prove::law::{Law, Proved};
use crate::op::prove::term::{Key, Number, Symbol};
use crate::op::prove::trial::Need;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strength {
    Exact,
    UpToRounding,
}

/// The laws that the first op of the block claims, as `Program::claims` lists them.
pub fn laws(block: &ir::Block) -> Vec<Law<'_>> {
    let identity = block.ops[0].claims.identity.iter().map(|(_, body)| Law::Identity(body));
    [Law::Associative, Law::Commutative].into_iter().chain(identity).collect()
}

/// How far the prover alone, with the checks that it leaves to rustc, grants each law.
pub fn granted(program: &Program, length: usize) -> Vec<Option<Strength>> {
    let block = super::parse(&program.source(&program.claims()));
    let grant = |law| {
        let (machine, proved) = attempt(law, &block.ops[0].function, &block).ok()?;
        Instance { program, length }.strength(law, &proved, &machine)
    };
    laws(&block).into_iter().map(grant).collect()
}

/// A generated op, with a value for `N`.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub program: &'a Program,
    pub length: usize,
}

fn step<'t>(ty: &'t Type, key: &Key) -> (&'t Type, Option<usize>) {
    match (ty, key) {
        (Type::Array(item, _), Key::Index(at)) => (item, Some(*at)),
        (Type::Array(item, _), _) => (item, None),
        _ => {
            let is_named =
                |(name, _): &(&str, Type)| key.to_string().replace("r#", "") == format!(".{name}");
            let at = ty.fields().iter().position(is_named).expect("the field exists");
            (&ty.fields()[at].1, Some(at))
        }
    }
}

impl Instance<'_> {
    /// `None` if a fact is false.
    pub fn strength(
        self,
        law: Law<'_>,
        proved: &Proved,
        machine: &Machine<'_>,
    ) -> Option<Strength> {
        let regroups = |fact: &Fact| match fact {
            Fact::Claims(op, path, InnerLaw::Associative) => {
                matches!(&*machine.names[op.0].text, "Sum" | "Product")
                    && self.part(path).has_floats()
            }
            _ => false,
        };
        let rounded = matches!(law, Law::Identity(_))
            || proved.always_rounded
            || proved.rounded.iter().any(|path| self.part(path).has_floats())
            || proved.facts.keys().any(regroups);
        let holds = proved.facts.keys().all(|fact| self.is_true(fact, machine));
        holds.then_some(if rounded { Strength::UpToRounding } else { Strength::Exact })
    }

    fn part(&self, path: &[Key]) -> &Type {
        path.iter().fold(&self.program.element, |ty, key| step(ty, key).0)
    }

    fn parts(self, path: &[Key]) -> usize {
        match self.part(path) {
            Type::Array(_, length) => length.or(self.length),
            ty => ty.fields().len(),
        }
    }

    /// The values at this part of a constant.
    fn constant(self, name: &str, path: &[Key]) -> Vec<Value> {
        let Some((_, ty, value)) = self.program.constants.iter().find(|(known, ..)| known == name)
        else {
            let number = match name {
                "Tag::Low" => 0,
                "Tag::Mid" | "ONE" => 1,
                "Tag::High" | "TWO" => 2,
                "THREE" => 3,
                _ => self.length,
            };
            return vec![Value::Int(number as i64, Scalar::Tag)];
        };
        let (mut ty, mut values) = (ty, vec![value.run(&mut Oracle::new(self.length))]);
        for key in path {
            let (inner, at) = step(ty, key);
            let parts = |whole: &Value| {
                at.map_or(whole.parts().to_vec(), |at| {
                    whole.parts().get(at).cloned().into_iter().collect()
                })
            };
            (ty, values) = (inner, values.iter().flat_map(parts).collect());
        }
        values
    }

    fn is_true(self, fact: &Fact, machine: &Machine<'_>) -> bool {
        let constant = |symbol: &Symbol, path| self.constant(&machine.names[symbol.0].text, path);
        let amount = |amount: &Amount| match amount {
            Amount::Whole(whole) => *whole,
            Amount::LengthOf(path) => self.parts(path) as i128,
            Amount::Constant(symbol) => constant(symbol, &[])[0].number() as i128,
        };
        match fact {
            Fact::NoFloats(path) => !self.part(path).has_floats(),
            Fact::Unsigned(path) => *self.part(path) == Type::Scalar(Scalar::U8),
            Fact::Ordered(path) => self.parts(path) == 0 || !self.part(path).has_floats(),
            Fact::AtMostParts(path, most) => self.parts(path) as i128 <= amount(most),
            Fact::NotHalf(_) => true,
            Fact::Distinct(x, y) => amount(x) != amount(y),
            Fact::Claims(op, _, law) => match &*machine.names[op.0].text {
                "Minus" => false,
                "First" | "Replace" => *law == InnerLaw::Associative,
                _ => true,
            },
            Fact::Small(symbol, bits) => {
                (0..=1 << bits.min(&100)).contains(&amount(&Amount::Constant(*symbol)))
            }
            Fact::Is(symbol, path, known) => {
                let (values, like) =
                    (constant(symbol, path), |other| constant(other, &[]).remove(0));
                !values.is_empty() && values.iter().all(|value| is(value, known, like))
            }
            Fact::AnyOf(all) => {
                all.iter().any(|facts| facts.iter().all(|fact| self.is_true(fact, machine)))
            }
        }
    }

    pub fn meets(self, path: &[Key], need: &Need) -> bool {
        match (need, self.part(path)) {
            (Need::Varies, _) => true,
            (Need::Type(name), Type::Scalar(ty)) => *name == ty.name(),
            (Need::Real | Need::Holds { or_real: true, .. }, Type::Scalar(Scalar::F64)) => true,
            (&Need::Holds { low, high, .. }, Type::Scalar(ty)) if ty.is_integer() => {
                i128::from(ty.limits()[0]) <= low && high <= ty.limits()[1].into()
            }
            (&Need::Length { least, exactly }, Type::Array(..)) => {
                self.parts(path) == least || self.parts(path) > least && !exactly
            }
            (Need::Variant(_), Type::Scalar(Scalar::Tag)) => true,
            _ => false,
        }
    }
}

fn is<'a>(value: &Value, known: &'a Known, like: impl Fn(&'a Symbol) -> Value) -> bool {
    let ty = value.scalar();
    let expected = match known {
        _ if matches!(value, Value::Parts(_)) => return false,
        Known::Constant(other) => like(other).number(),
        Known::Bool(flag) if ty == Scalar::Bool => u8::from(*flag).into(),
        Known::Number(Number::Least) if ty.is_integer() => ty.limits()[0] as f64,
        Known::Number(Number::Greatest) if ty.is_integer() => ty.limits()[1] as f64,
        Known::Number(number) if ty.is_integer() || ty == Scalar::F64 => {
            number.to_f64().unwrap_or(f64::MAX)
        }
        _ => return false,
    };
    value.number().to_bits() == expected.to_bits()
}
