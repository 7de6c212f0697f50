//! The elements of generated ops. All the arrays of one element have one length.

use std::fmt::{self, Display, Formatter};

use fastrand::Rng;

use crate::op::prove::tests::oracle::{Scalar, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Literal(usize),
    /// The op's parameter `N`.
    Generic,
    /// Known only at run time.
    Row,
}

#[derive(Clone, PartialEq)]
pub enum Type {
    Scalar(Scalar),
    Array(Box<Type>, Length),
    /// `E`, whose declaration the macro can't see.
    Struct(Vec<(&'static str, Type)>),
    Tuple(Vec<(&'static str, Type)>),
}

impl Type {
    pub fn random([key, value]: [Scalar; 2], random: &mut Rng) -> Self {
        let (key, value) = (Self::Scalar(key), Self::Scalar(value));
        let literal = Length::Literal(random.usize(2..=3));
        let any = if random.u8(..3) == 0 { literal } else { Length::Generic };
        let array = |item: &Self, length| Self::Array(Box::new(item.clone()), length);
        match random.u8(..16) {
            0 | 1 => value,
            2 | 3 => Self::Struct(vec![("k", key), ("v", value)]),
            4 => Self::Tuple(vec![("0", key), ("1", value)]),
            5 => array(&value, Length::Row),
            6..9 => array(&value, any),
            9 => array(&array(&value, any), any),
            10 => array(&Self::Struct(vec![("k", key), ("v", value)]), any),
            _ => {
                Self::Struct(vec![("k", key), ("v", value.clone()), ("w", array(&value, literal))])
            }
        }
    }

    pub fn fields(&self) -> &[(&'static str, Self)] {
        if let Self::Struct(fields) | Self::Tuple(fields) = self { fields } else { &[] }
    }

    /// This type, and all inside it.
    pub fn all(&self) -> Vec<&Self> {
        let item = if let Self::Array(item, _) = self { Some(&**item) } else { None };
        let parts = self.fields().iter().map(|(_, field)| field).chain(item);
        [self].into_iter().chain(parts.flat_map(Self::all)).collect()
    }

    pub fn length(&self) -> Option<Length> {
        self.all()
            .into_iter()
            .find_map(|ty| if let Self::Array(_, length) = ty { Some(*length) } else { None })
    }

    pub fn has_floats(&self) -> bool {
        self.all().contains(&&Self::Scalar(Scalar::F64))
    }

    /// A value, where `open` is the length that the type does not fix.
    pub fn build(&self, open: usize, leaf: &mut dyn FnMut(Scalar) -> Value) -> Value {
        match self {
            Self::Scalar(ty) => leaf(*ty),
            Self::Array(item, length) => {
                Value::Parts((0..length.or(open)).map(|_| item.build(open, leaf)).collect())
            }
            _ => Value::Parts(
                self.fields().iter().map(|(_, field)| field.build(open, leaf)).collect(),
            ),
        }
    }

    /// The declaration of `E`, if this type holds one.
    pub fn declaration(&self) -> String {
        let Some(record) = self.all().into_iter().find(|ty| matches!(ty, Self::Struct(_))) else {
            return String::new();
        };
        let fields: String =
            record.fields().iter().map(|(name, ty)| format!("{name}: {ty}, ")).collect();
        format!("#[derive(Clone, Copy, Reducible)] pub struct E {{ {fields} }}")
    }
}

impl Length {
    pub fn or(self, open: usize) -> usize {
        if let Self::Literal(length) = self { length } else { open }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(ty) => out.write_str(ty.name()),
            Self::Array(item, Length::Literal(length)) => write!(out, "[{item}; {length}]"),
            Self::Array(item, Length::Generic) => write!(out, "[{item}; N]"),
            Self::Array(item, Length::Row) => write!(out, "[{item}]"),
            Self::Struct(_) => out.write_str("E"),
            Self::Tuple(fields) => write!(out, "({}, {})", fields[0].1, fields[1].1),
        }
    }
}
