//! Concrete values, and the state of one trial.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::typing::{Field, OTHER, Var};
use super::world::World;
use crate::op::ir::LoopId;

#[derive(Clone, Debug)]
pub enum Value {
    /// It depends on something that the trial can't know. Whatever is computed from it is unknown too.
    Unknown,
    Bool(bool),
    /// A `u128` is held as its bits.
    Integer(i128, Var),
    Float(f64, Var),
    Variant(usize),
    Array(Rc<Vec<Value>>),
    /// A struct or a tuple, sorted by field.
    Record(Rc<Vec<(Field, Value)>>),
    Option(Option<Rc<Value>>),
}

impl Value {
    pub fn record(fields: impl IntoIterator<Item = (Field, Self)>) -> Self {
        let mut fields: Vec<_> = fields.into_iter().collect();
        fields.sort_by_key(|(field, _)| *field);
        Self::Record(fields.into())
    }

    pub fn pair(first: Self, second: Self) -> Self {
        Self::record([(0, first), (1, second)])
    }

    pub fn field(&self, wanted: Field) -> Self {
        let Self::Record(fields) = self else { return Self::Unknown };
        fields
            .iter()
            .find(|(field, _)| *field == wanted)
            .map_or(Self::Unknown, |(_, value)| value.clone())
    }

    /// The items, or the fields if the op names them all.
    pub fn parts(&self) -> Option<Vec<&Self>> {
        match self {
            Self::Array(items) => Some(items.iter().collect()),
            Self::Record(fields) => {
                fields.iter().map(|(field, value)| (*field != OTHER).then_some(value)).collect()
            }
            _ => None,
        }
    }

    /// Hashes every bit, or gives `None` if some are not known.
    pub fn digest(&self, hasher: &mut impl Hasher) -> Option<()> {
        match self {
            Self::Unknown => return None,
            Self::Bool(value) => value.hash(hasher),
            Self::Integer(value, _) => value.hash(hasher),
            Self::Float(value, _) => {
                super::floats::bits_are_known(*value).then(|| value.to_bits().hash(hasher))?
            }
            Self::Variant(number) => number.hash(hasher),
            Self::Array(items) => items.iter().try_for_each(|item| item.digest(hasher))?,
            Self::Record(fields) => {
                fields.iter().try_for_each(|(_, value)| value.digest(hasher))?
            }
            Self::Option(content) => {
                content.is_some().hash(hasher);
                content.iter().try_for_each(|content| content.digest(hasher))?;
            }
        }
        Some(())
    }
}

/// Why an expression gave no value.
pub enum Jump {
    Return(Value),
    Break(LoopId),
    Continue(LoopId),
    /// The trial shows nothing: it had to choose by an unknown value, or ran too long.
    Abandon,
}

pub type Flow<T = Value> = Result<T, Jump>;

/// How a trial used the values of one type, which says for what other types it would go the same way.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// The least and the greatest integer, or zeros for other values.
    pub range: Option<(i128, i128)>,
    /// Floats would have given something else.
    pub integral: bool,
    /// Any other width or format might have.
    pub specific: bool,
}

pub struct Run<'w> {
    pub world: &'w World<'w>,
    pub locals: Vec<Value>,
    pub steps: usize,
    pub usages: Vec<Usage>,
    /// Some float was computed, so the sign of a zero may be a matter of rounding.
    pub computed_a_float: bool,
    /// An ordering comparison such as `<` was applied to a NaN or a -0.
    pub compared_unordered: bool,
    /// The result may depend on the length of an array.
    pub measured_an_array: bool,
}

impl Run<'_> {
    pub fn usage(&mut self, var: Var) -> &mut Usage {
        &mut self.usages[self.world.typing.root(var).0]
    }

    /// Notes that the trial has used this value, and passes it on.
    pub fn noted(&mut self, value: Value) -> Value {
        let (var, whole) = match value {
            Value::Integer(whole, var) => (var, whole),
            Value::Float(_, var) => (var, 0),
            _ => return value,
        };
        let (low, high) = self.usage(var).range.get_or_insert((whole, whole));
        (*low, *high) = (whole.min(*low), whole.max(*high));
        value
    }
}
