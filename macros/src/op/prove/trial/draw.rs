//! Seeded values: small ones, and those at the edges of a type.

use super::integers::{limits, wrapped};
use super::typing::Var;
use super::value::Value;
use super::world::World;
use crate::op::prove::term::Number;
use crate::op::prove::types::Kind;

/// How extreme the drawn values may be. Each level includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Boldness {
    Small,
    /// Negative numbers, and for floats -0, infinities and NaN.
    Signed,
    /// The ends of the type, and the numbers around the op's literals.
    Edges,
}

const FLOATS: [f64; 7] = [-1.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.5, -f64::NAN];
/// These round, or overflow in an `f32`.
const LONG_FLOATS: [f32; 4] = [0.1, 1e30, -16_777_216.0, 1e-40];

/// A linear congruential generator.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % count
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn value(&mut self, world: &World<'_>, var: Var, boldness: Boldness) -> Value {
        let info = world.typing.info(var);
        if !info.variants.is_empty() {
            return info
                .variants
                .iter()
                .nth(self.below(info.variants.len()))
                .map_or(Value::Unknown, |&at| Value::Variant(at));
        }
        // This stands for the fields that the op never names.
        if info.has_parts() {
            return if world.inventions.is_some() {
                Value::Variant(self.below(3))
            } else {
                Value::Unknown
            };
        }
        let Some(ty) = world.primitive(var) else { return Value::Unknown };
        let style =
            if info.classes.is_none() { 0 } else { self.below([1, 2, 5][boldness as usize]) };
        let whole = match (ty.kind, style) {
            (Kind::Bool, _) => return Value::Bool(self.below(2) == 1),
            _ if info.classes.is_none() => self.below(2) as i128,
            (_, 0) => self.below(4) as i128,
            (Kind::Float, 3) if !world.may_round => {
                return Value::Float(self.pick(&LONG_FLOATS).into(), var);
            }
            (Kind::Float, 1..=3) => return Value::Float(self.pick(&FLOATS), var),
            (Kind::Unsigned, 1) => self.below(6) as i128,
            (_, 1) => self.pick(&[0, 1, -1, -2, 5]),
            (_, 2 | 3) => {
                let ([least, greatest], quarter) = (limits(ty), 1 << (ty.bits - 2));
                self.pick(&[
                    least,
                    greatest,
                    greatest,
                    greatest - 1,
                    -1,
                    quarter,
                    quarter << 1,
                    256,
                ])
            }
            _ => self.literal(world, var).saturating_add(self.pick(&[0, 0, 1, -1])),
        };
        match ty.kind {
            Kind::Float => Value::Float(whole.clamp(-4096, 4096) as f64, var),
            _ => Value::Integer(wrapped(whole, ty), var),
        }
    }

    /// A whole number that the op compares or computes with.
    fn literal(&mut self, world: &World<'_>, var: Var) -> i128 {
        let is_alike = |other: Var| world.primitive(other) == world.primitive(var);
        let literals = &world.symbols.literals;
        let start = self.below(literals.len().max(1));
        let whole = |(number, _): &(Number, Var)| match number {
            Number::Whole(whole) => Some(*whole),
            _ => number.to_f64().map(|float| float as i128),
        };
        literals[start..]
            .iter()
            .chain(literals)
            .filter(|(_, other)| is_alike(*other))
            .find_map(whole)
            .unwrap_or(7)
    }
}
