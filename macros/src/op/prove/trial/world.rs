//! One choice of all that an op's text leaves open: types, lengths, constants and called ops.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use super::compile::Symbols;
use super::draw::{Boldness, Random};
use super::typing::{Classes, FLOAT, Field, OTHER, SCALAR, SIGNED, Typing, Var, class};
use super::value::{Run, Usage, Value};
use crate::op::ir::{BinaryOp, Method};
use crate::op::prove::term::Key;
use crate::op::prove::types::Primitive;

/// A value with more numbers than this, or nested deeper, is not built.
const MAX_LEAVES: usize = 4096;
const MAX_NESTING: usize = 16;

/// One step from a value to a part of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Field(Field),
    Index(usize),
}

/// What runs in place of a called op.
#[derive(Clone, Copy)]
pub enum StandIn {
    Operator(BinaryOp),
    Method(Method),
    /// The later operand: associative, and not commutative.
    Later,
}

pub struct World<'a> {
    pub typing: &'a Typing,
    pub symbols: &'a Symbols,
    /// By variable. `None` makes its values unknown.
    pub primitives: Vec<Option<Primitive>>,
    pub lengths: Vec<Option<usize>>,
    /// The sides of the law may differ by rounding.
    pub may_round: bool,
    /// What the op takes from elsewhere, if this world invents that. Otherwise it is unknown.
    pub inventions: Option<Inventions>,
}

#[derive(Clone, Default)]
pub struct Inventions {
    pub seed: u64,
    /// As `Symbols::constants` lists them.
    pub constants: Vec<Value>,
    /// Structs that have no fields but those that the op names.
    pub without_others: BTreeSet<Var>,
    pub ops: BTreeMap<String, StandIn>,
}

pub fn primitive(name: &str) -> Option<Primitive> {
    Primitive::named(name)
}

/// The type for a variable that need only be one of these classes.
pub fn typical(classes: Option<Classes>) -> Option<Primitive> {
    let classes = classes.unwrap_or(SCALAR);
    ["i64", "u64", "f64", "bool"]
        .into_iter()
        .filter_map(primitive)
        .find(|&ty| class(ty) & classes != 0)
}

impl<'a> World<'a> {
    /// `open` gives each type, and `length` each length, that neither the text nor Rust's defaults do.
    pub fn new(
        symbols: &'a Symbols,
        mut open: impl FnMut(Var) -> Option<Primitive>,
        mut length: impl FnMut(Var) -> Option<usize>,
    ) -> Self {
        let typing = &symbols.typing;
        let (mut primitives, mut lengths) = (Vec::<Option<Primitive>>::new(), Vec::new());
        for var in typing.all() {
            let info = typing.info(var);
            let is_root = typing.root(var) == var;
            primitives.push(match info.classes {
                _ if !is_root
                    || info.has_parts()
                    || info.least.is_some()
                    || !info.variants.is_empty() =>
                {
                    None
                }
                _ if info.primitive.is_some() => info.primitive,
                _ if info.declared_elsewhere || info.unsigned_of.is_some() => open(var),
                Some(FLOAT) => primitive("f64"),
                classes => primitive("i32").filter(|_| classes.unwrap_or(SCALAR) & SIGNED != 0),
            });
            let chosen =
                info.least.filter(|_| is_root).and_then(|least| Some(length(var)?.max(least)));
            lengths.push(info.count.or(chosen));
        }
        for var in typing
            .all()
            .filter(|&var| typing.root(var) == var && typing.info(var).primitive.is_none())
        {
            if let Some(source) = typing.info(var).unsigned_of {
                let source =
                    primitives[typing.root(source).0].filter(|source| source.name != "Quad");
                primitives[var.0] =
                    source.and_then(|source| primitive(&format!("u{}", source.bits)));
            }
        }
        Self { typing, symbols, primitives, lengths, may_round: true, inventions: None }
    }

    pub fn primitive(&self, var: Var) -> Option<Primitive> {
        self.primitives[self.typing.root(var).0]
    }

    pub fn length(&self, var: Var) -> Option<usize> {
        self.lengths[self.typing.root(var).0]
    }

    pub fn constant(&self, number: usize) -> Value {
        let used = &self.symbols.constants[number];
        match (self.length(used.length), &self.inventions) {
            (Some(length), _) => Value::Integer(length as i128, used.ty),
            (None, Some(invented)) => invented.constants[number].clone(),
            (None, None) => Value::Unknown,
        }
    }

    /// A value that depends on `key` alone, if this world invents them.
    pub fn arbitrary(&self, var: Var, key: impl Hash) -> Option<Value> {
        let mut hasher = DefaultHasher::new();
        (self.inventions.as_ref()?.seed, key).hash(&mut hasher);
        let mut random = Random(hasher.finish());
        self.build(var, &mut |_, leaf| random.value(self, leaf, Boldness::Signed))
    }

    pub fn stand_in(&self, op: &str, has_a_body: bool) -> Option<StandIn> {
        let known = self.inventions.as_ref()?.ops.get(op).copied();
        known.or((!has_a_body).then_some(StandIn::Method(Method::Min)))
    }

    pub fn run(&'a self) -> Run<'a> {
        Run {
            world: self,
            locals: vec![Value::Unknown; self.symbols.locals],
            steps: 0,
            usages: vec![Usage::default(); self.primitives.len()],
            computed_a_float: false,
            compared_unordered: false,
            measured_an_array: false,
        }
    }

    /// A value of a type, from the numbers, flags and variants that `leaf` gives for its parts. For the
    /// fields that the op never names, that is asked with the type of their struct.
    pub fn build(&self, var: Var, leaf: &mut dyn FnMut(&[Step], Var) -> Value) -> Option<Value> {
        self.build_at(var, &mut Vec::new(), &mut 0, leaf)
    }

    fn build_at(
        &self,
        var: Var,
        path: &mut Vec<Step>,
        count: &mut usize,
        leaf: &mut dyn FnMut(&[Step], Var) -> Value,
    ) -> Option<Value> {
        *count += 1;
        if *count > MAX_LEAVES || path.len() > MAX_NESTING {
            return None;
        }
        let info = self.typing.info(var);
        if !info.has_parts() || path.last() == Some(&Step::Field(OTHER)) {
            return Some(leaf(path, var));
        }
        let mut part = |step, var| {
            path.push(step);
            let part = self.build_at(var, path, count, leaf);
            path.pop();
            part
        };
        if let Some((item, length)) = info.array {
            let items: Option<Vec<_>> =
                (0..self.length(length)?).map(|at| part(Step::Index(at), item)).collect();
            return Some(Value::Array(items?.into()));
        }
        let is_known =
            |invented: &Inventions| invented.without_others.contains(&self.typing.root(var));
        let others = (!info.complete && !self.inventions.as_ref().is_some_and(is_known))
            .then_some((&OTHER, &var));
        let fields = info
            .fields
            .iter()
            .chain(others)
            .map(|(&field, &var)| Some((field, part(Step::Field(field), var)?)));
        Some(Value::record(fields.collect::<Option<Vec<_>>>()?)).filter(|_| info.content.is_none())
    }

    pub fn key(&self, step: Step) -> Key {
        match step {
            Step::Field(OTHER) => Key::Rest,
            Step::Field(field) => Key::Field(self.typing.field_name(field)),
            Step::Index(index) => Key::Index(index),
        }
    }
}

impl StandIn {
    /// Works part by part, as a built-in op does.
    pub fn apply(self, run: &mut Run<'_>, x: &Value, y: &Value) -> Value {
        let result = match (self, x, y) {
            (Self::Later, ..) => Some(y.clone()),
            (_, Value::Array(x), Value::Array(y)) => Some(Value::Array(
                x.iter().zip(&**y).map(|(x, y)| self.apply(run, x, y)).collect::<Vec<_>>().into(),
            )),
            (_, Value::Record(x), _) => Some(Value::record(
                x.iter().map(|(field, x)| (*field, self.apply(run, x, &y.field(*field)))),
            )),
            (_, Value::Bool(x), Value::Bool(y)) => Some(Value::Bool(x & y)),
            (_, Value::Variant(x), Value::Variant(y)) => Some(Value::Variant(*x.min(y))),
            (Self::Operator(op), ..) => run.binary(op, x, y),
            (Self::Method(method), &(Value::Integer(_, var) | Value::Float(_, var)), _) => {
                run.method(method, &[x.clone(), y.clone()], var)
            }
            _ => None,
        };
        result.unwrap_or(Value::Unknown)
    }
}
