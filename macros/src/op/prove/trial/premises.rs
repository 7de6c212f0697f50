//! Worlds in which the facts of a proof hold, so that the law must too.

use std::collections::BTreeMap;

use super::compile::Program;
use super::draw::Random;
use super::typing::{Classes, FLOAT, SCALAR, UNSIGNED, Var, class};
use super::value::Value;
use super::world::{Inventions, StandIn, Step, World, primitive, typical};
use crate::op::ir::{BinaryOp, Method};
use crate::op::prove::decide::InnerLaw;
use crate::op::prove::execute::Machine;
use crate::op::prove::facts::{Amount, Fact, Known};
use crate::op::prove::law::Proved;
use crate::op::prove::spelt;
use crate::op::prove::term::{Key, Number, Symbol};

/// Narrow types overflow soonest.
const TYPES: [&str; 7] = ["i8", "u8", "f32", "i64", "u32", "f64", "bool"];
const LENGTHS: [usize; 6] = [2, 3, 2, 1, 4, 0];

/// What a proof's facts demand of a world.
#[derive(Clone)]
pub struct Premises<'p> {
    program: &'p Program<'p>,
    machine: &'p Machine<'p>,
    pub classes: BTreeMap<Var, Classes>,
    lengths: BTreeMap<Var, usize>,
    /// Parts of constants, by name, with their values.
    values: Vec<(&'p str, &'p [Key], Known)>,
    inventions: Inventions,
}

impl<'p> Premises<'p> {
    /// `variant` picks among the alternatives that the facts allow.
    pub fn new(
        program: &'p Program<'p>,
        proved: &'p Proved,
        machine: &'p Machine<'p>,
        variant: usize,
    ) -> Self {
        let (classes, lengths, values, inventions) = Default::default();
        let mut premises = Self { program, machine, classes, lengths, values, inventions };
        proved.facts.keys().for_each(|fact| premises.require(fact, variant));
        for path in &machine.built_in_ops {
            let meaning = match path.segments.last().map(|last| last.ident.to_string()).as_deref() {
                Some("Sum") => StandIn::Operator(BinaryOp::Add),
                Some("Product") => StandIn::Operator(BinaryOp::Mul),
                Some("Min") => StandIn::Method(Method::Min),
                _ => StandIn::Method(Method::Max),
            };
            premises.inventions.ops.insert(spelt(path), meaning);
        }
        premises
    }

    fn name(&self, symbol: Symbol) -> &'p str {
        &self.machine.names[symbol.0].text
    }

    /// The types of the numbers in a part of the element.
    fn leaves(&self, path: &[Key]) -> Vec<Var> {
        self.program
            .part(path)
            .map_or_else(Vec::new, |part| self.program.paths(part).into_keys().collect())
    }

    fn restrict(&mut self, path: &[Key], classes: Classes) {
        for leaf in self.leaves(path) {
            *self.classes.entry(leaf).or_insert(SCALAR) &= classes;
        }
    }

    fn require(&mut self, fact: &'p Fact, variant: usize) {
        let typing = &self.program.symbols.typing;
        match fact {
            Fact::NoFloats(path) => self.restrict(path, !FLOAT),
            Fact::Unsigned(path) => self.restrict(path, UNSIGNED),
            Fact::Ordered(path) if self.leaves(path).len() > 1 => self.restrict(path, !FLOAT),
            Fact::AtMostParts(path, amount) => {
                let Some(whole) = self.program.part(path) else { return };
                match (typing.info(whole).array, amount) {
                    (None, _) => drop(self.inventions.without_others.insert(whole)),
                    (Some((_, length)), &Amount::Whole(most)) => {
                        self.lengths.extend([(typing.root(length), most as usize)]);
                    }
                    (Some((_, length)), &Amount::Constant(end)) => {
                        let count =
                            typing.info(length).count.unwrap_or(LENGTHS[variant % LENGTHS.len()]);
                        self.values.push((
                            self.name(end),
                            &[],
                            Known::Number(Number::Whole(count as i128)),
                        ));
                    }
                    _ => {}
                }
            }
            Fact::Claims(op, _, law) => {
                let lawful = if *law == InnerLaw::Associative && variant.is_multiple_of(2) {
                    StandIn::Later
                } else {
                    StandIn::Method(Method::Min)
                };
                self.inventions.ops.insert(self.name(*op).to_owned(), lawful);
            }
            Fact::Small(constant, bits) => {
                let value = if variant.is_multiple_of(2) { 7 } else { (1 << bits.min(&126)) - 1 };
                self.values.push((self.name(*constant), &[], Known::Number(Number::Whole(value))));
            }
            Fact::Is(constant, keys, known) => {
                self.values.push((self.name(*constant), keys, known.clone()))
            }
            Fact::AnyOf(alternatives) => {
                let facts =
                    alternatives.iter().nth(variant % alternatives.len()).into_iter().flatten();
                facts.for_each(|fact| self.require(fact, variant));
            }
            Fact::Ordered(_) | Fact::NotHalf(_) | Fact::Distinct(..) => {}
        }
    }

    /// A world that is likely to meet the facts.
    pub fn world(&self, variant: usize) -> World<'p> {
        let (symbols, mut random) = (&self.program.symbols, Random(variant as u64));
        let inputs = self.program.paths(self.program.element);
        let open = |var| {
            let allowed = symbols.typing.info(var).classes.unwrap_or(SCALAR)
                & self.classes.get(&var).unwrap_or(&SCALAR);
            let types: Vec<_> = TYPES
                .into_iter()
                .filter_map(primitive)
                .filter(|&ty| class(ty) & allowed != 0)
                .collect();
            if inputs.contains_key(&var) && !types.is_empty() {
                Some(random.pick(&types))
            } else {
                typical(Some(allowed))
            }
        };
        let length =
            |var| Some(self.lengths.get(&var).copied().unwrap_or(LENGTHS[variant % LENGTHS.len()]));
        let mut world = World::new(symbols, open, length);
        world.inventions = Some(Inventions { seed: variant as u64, ..self.inventions.clone() });
        let constants = symbols
            .constants
            .iter()
            .map(|used| self.constant(&world, &used.name, used.ty))
            .collect();
        world.inventions.get_or_insert_default().constants = constants;
        world
    }

    fn constant(&self, world: &World<'_>, name: &str, var: Var) -> Value {
        let mut leaf = |path: &[Step], var| {
            let keys: Vec<_> = path.iter().map(|&step| world.key(step)).collect();
            let is_here = |wanted: &[Key]| {
                let agree =
                    |(x, y): (&Key, &Key)| x == y || matches!((x, y), (Key::Each, Key::Index(_)));
                wanted.len() == keys.len() && wanted.iter().zip(&keys).all(agree)
            };
            let mut demanded = self
                .values
                .iter()
                .filter(|(constant, wanted, _)| *constant == name && is_here(wanted));
            let value = match demanded.next() {
                // Two facts may want different values, and then no trial may use it.
                Some((.., first)) if demanded.any(|(.., other)| other != first) => None,
                Some((.., Known::Bool(value))) => Some(Value::Bool(*value)),
                Some((.., Known::Number(number))) => world.run().number(number, var),
                Some((.., Known::Constant(_))) => None,
                None if world.typing.info(var).has_parts() => None,
                None => world.arbitrary(var, (name, &keys)),
            };
            value.unwrap_or(Value::Unknown)
        };
        world.build(var, &mut leaf).unwrap_or(Value::Unknown)
    }

    /// Whether the fact holds in the world. Those on the values of constants hold wherever one is known.
    pub fn holds(&self, fact: &Fact, world: &World<'_>, variant: usize) -> bool {
        let are_within = |path, classes: Classes| {
            self.leaves(path)
                .into_iter()
                .filter_map(|leaf| world.primitive(leaf))
                .all(|ty| class(ty) & classes != 0)
        };
        match fact {
            Fact::NoFloats(path) => are_within(path, !FLOAT),
            Fact::Unsigned(path) => are_within(path, UNSIGNED),
            Fact::Ordered(path) => self.leaves(path).len() == 1 || are_within(path, !FLOAT),
            Fact::AtMostParts(path, most) => {
                // The prover does not see a field that only dead code names.
                let fields =
                    self.program.part(path).map_or(0, |part| world.typing.info(part).fields.len());
                let parts =
                    self.amount(&Amount::LengthOf(path.clone()), world).unwrap_or(fields as i128);
                self.amount(most, world).is_some_and(|most| parts <= most)
            }
            Fact::Distinct(x, y) => match (self.amount(x, world), self.amount(y, world)) {
                (Some(x), Some(y)) => x != y,
                // They are variants, or unknown.
                _ => true,
            },
            Fact::Small(constant, bits) => {
                let is_small = |value: i128| value >= 0 && value as u128 <= 1 << bits;
                self.amount(&Amount::Constant(*constant), world).is_none_or(is_small)
            }
            Fact::AnyOf(alternatives) => {
                let mut facts =
                    alternatives.iter().nth(variant % alternatives.len()).into_iter().flatten();
                facts.all(|fact| self.holds(fact, world, variant))
            }
            Fact::Is(constant, ..) => {
                !self.program.symbols.variants.iter().any(|name| name == self.name(*constant))
            }
            Fact::Claims(..) | Fact::NotHalf(_) => true,
        }
    }

    fn amount(&self, amount: &Amount, world: &World<'_>) -> Option<i128> {
        match amount {
            Amount::Whole(whole) => Some(*whole),
            Amount::LengthOf(path) => {
                Some(world.length(world.typing.info(self.program.part(path)?).array?.1)? as i128)
            }
            Amount::Constant(symbol) => {
                let number = world
                    .symbols
                    .constants
                    .iter()
                    .position(|used| used.name == self.name(*symbol))?;
                match world.constant(number) {
                    Value::Integer(whole, _) => Some(whole),
                    Value::Bool(flag) => Some(flag.into()),
                    _ => None,
                }
            }
        }
    }

    /// Whether the proof regroups floats in this world.
    pub fn rounds(&self, proved: &Proved, world: &World<'_>) -> bool {
        let is_float = |leaf| world.primitive(leaf).is_some_and(|ty| class(ty) == FLOAT);
        proved.always_rounded
            || !self.machine.built_in_ops.is_empty()
            || proved.rounded.iter().any(|path| self.leaves(path).into_iter().any(is_float))
    }
}
