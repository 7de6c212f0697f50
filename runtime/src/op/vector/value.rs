//! What a variable holds during a trace: nodes, in the structs and arrays that the body builds.

use std::rc::Rc;

use super::LONG_ARRAY;
use super::arithmetic::Untyped;
use super::graph::{Graph, Id, Pieces, is_aligned};
use crate::element::{Kind, Leaf, Quad, Reducible, Shape};

const COMPLEX_PARTS: [&str; 2] = ["re", "im"];

#[derive(Clone)]
pub enum Value {
    Node(Id),
    /// A number that has met nothing of a known type.
    Untyped(Rc<Untyped>),
    /// A struct, a tuple or a complex number.
    Fields(Rc<[(&'static str, Value)]>),
    Items(Rc<[Value]>),
    /// A long array, by its length and one item that stands for all. Any `Item` node in that means
    /// the same position of its own array.
    Each(usize, Rc<Value>),
    /// Whether an option has a value, and that value unless it never has.
    Maybe(Id, Option<Rc<Value>>),
}

impl Value {
    pub fn unit() -> Self {
        Self::Fields(Rc::new([]))
    }

    pub fn complex(re: Self, im: Self) -> Self {
        Self::Fields(COMPLEX_PARTS.into_iter().zip([re, im]).collect())
    }

    pub fn node(&self) -> Option<Id> {
        if let Self::Node(node) = self { Some(*node) } else { None }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Node(x), Self::Node(y)) => x == y,
            (Self::Untyped(x), Self::Untyped(y)) => Rc::ptr_eq(x, y),
            (Self::Fields(x), Self::Fields(y)) => Rc::ptr_eq(x, y),
            (Self::Items(x), Self::Items(y)) => Rc::ptr_eq(x, y),
            (Self::Each(_, x), Self::Each(_, y)) => Rc::ptr_eq(x, y),
            _ => false,
        }
    }
}

/// The name, the offset and the shape of each field of a struct or a complex number.
pub fn layout(shape: &Shape) -> Option<Vec<(&'static str, usize, &'static Shape)>> {
    let part = match shape.kind {
        // A body sees a field's own type, of which the shape of a stand-in says nothing.
        Kind::Struct(fields) if fields.iter().all(|field| field.stands_in.is_none()) => {
            return Some(fields.iter().map(|it| (it.name, it.offset, it.shape)).collect());
        }
        Kind::Leaf(Leaf::ComplexF32) => f32::SHAPE,
        Kind::Leaf(Leaf::ComplexF64) => f64::SHAPE,
        Kind::Leaf(Leaf::ComplexQuad) => Quad::SHAPE,
        _ => return None,
    };
    Some(COMPLEX_PARTS.into_iter().zip([0, part.size]).map(|(name, at)| (name, at, part)).collect())
}

impl Graph {
    pub fn fields(&mut self, value: &Value) -> Option<Vec<(&'static str, Value)>> {
        match value {
            Value::Fields(fields) => Some(fields.to_vec()),
            &Value::Node(node) => {
                let fields = layout(self.shape(node))?.into_iter();
                fields
                    .map(|(name, at, shape)| Some((name, Value::Node(self.part(node, at, shape)?))))
                    .collect()
            }
            Value::Untyped(number) => {
                let complex = self.complex_of(number)?;
                self.fields(&complex)
            }
            _ => None,
        }
    }

    pub fn field(&mut self, value: &Value, name: &str) -> Option<Value> {
        self.fields(value)?.into_iter().find(|field| field.0 == name).map(|field| field.1)
    }

    pub fn len(&self, array: &Value) -> Option<usize> {
        match array {
            Value::Items(items) => Some(items.len()),
            Value::Each(len, _) => Some(*len),
            Value::Node(node) => match self.shape(*node).kind {
                Kind::Array { len, .. } => Some(len),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn items(&mut self, array: &Value) -> Option<Vec<Value>> {
        if let Value::Items(items) = array {
            self.spend(items.len() / 32)?;
            return Some(items.to_vec());
        }
        let len = self.len(array)?;
        self.spend(len)?;
        (0..len).map(|at| self.item(array, at)).collect()
    }

    pub fn item(&mut self, array: &Value, at: usize) -> Option<Value> {
        (at < self.len(array)?).then_some(())?;
        match array {
            Value::Items(items) => Some(items[at].clone()),
            Value::Each(len, item) => self.instance(item, *len, at),
            _ => {
                let Kind::Array { item, .. } = self.shape(array.node()?).kind else { return None };
                self.part(array.node()?, at * item.size, item).map(Value::Node)
            }
        }
    }

    /// The item of a [`Value::Each`] at one position.
    fn instance(&mut self, item: &Value, len: usize, at: usize) -> Option<Value> {
        Some(match item {
            &Value::Node(node) if self.nodes[node].varies => {
                let item = self.shape(node);
                let array = self.array_shape(item, len);
                let array = self.map(&vec![(0, node)], array)?;
                Value::Node(self.part(array, at * item.size, item)?)
            }
            Value::Untyped(number) if number.depends_on_operands() => return None,
            Value::Maybe(..) => return None,
            Value::Fields(fields) => {
                let field = |(name, x): &(_, _)| Some((*name, self.instance(x, len, at)?));
                Value::Fields(fields.iter().map(field).collect::<Option<_>>()?)
            }
            Value::Items(items) => Value::Items(
                items.iter().map(|x| self.instance(x, len, at)).collect::<Option<_>>()?,
            ),
            same => same.clone(),
        })
    }

    /// The shape of an array that has no type in the element. It lives as long as the program.
    pub fn array_shape(&self, item: &'static Shape, len: usize) -> &'static Shape {
        let fingerprint = item.fingerprint.number(len as u64);
        let mut known = self.nodes.iter().rev().map(|node| node.shape);
        known.find(|shape| shape.fingerprint == fingerprint).unwrap_or_else(|| {
            let (size, kind) = (item.size * len, Kind::Array { item, len });
            Box::leak(Box::new(Shape { size, kind, fingerprint, ..*item }))
        })
    }

    /// The item that stands for all of a long array's.
    pub fn any_item_of(&mut self, array: &Value) -> Option<Value> {
        match array {
            Value::Each(_, item) => Some((**item).clone()),
            _ => self.any_item(array.node()?).map(Value::Node),
        }
    }

    pub fn repeat(&mut self, item: Value, len: usize) -> Option<Value> {
        if len >= LONG_ARRAY && !self.in_turn {
            return Some(Value::Each(len, Rc::new(item)));
        }
        self.spend(len)?;
        Some(Value::Items(vec![item; len].into()))
    }

    /// `if condition { then } else { otherwise }`
    pub fn select(&mut self, condition: Id, then: &Value, otherwise: &Value) -> Option<Value> {
        use Value::*;
        if condition == Self::TRUE || then.is(otherwise) {
            return Some(then.clone());
        }
        self.spend(1)?;
        Some(match (then, otherwise) {
            _ if condition == Self::FALSE => otherwise.clone(),
            (&Node(x), &Node(y)) => Node(self.choose(condition, x, y)),
            (Untyped(x), Untyped(y)) => super::arithmetic::Untyped::select(condition, x, y)?,
            (Untyped(_), &Node(node)) | (&Node(node), Untyped(_)) => {
                let shape = self.shape(node);
                let (then, otherwise) = (self.typed(then, shape)?, self.typed(otherwise, shape)?);
                self.select(condition, &then, &otherwise)?
            }
            (Maybe(has_x, x), Maybe(has_y, y)) => {
                let content = match (x, y) {
                    (Some(x), Some(y)) => Some(Rc::new(self.select(condition, x, y)?)),
                    _ => x.clone().or(y.clone()),
                };
                Maybe(self.choose(condition, *has_x, *has_y), content)
            }
            (Each(len, _), Each(..) | Node(_)) | (Node(_), Each(len, _)) if !self.in_turn => {
                let (then, otherwise) = (self.any_item_of(then)?, self.any_item_of(otherwise)?);
                self.in_turn = true;
                let item = self.select(condition, &then, &otherwise);
                self.in_turn = false;
                Each(*len, Rc::new(item?))
            }
            _ if self.len(then).is_some() => {
                let pairs = self.items(then)?.into_iter().zip(self.items(otherwise)?);
                Items(pairs.map(|(x, y)| self.select(condition, &x, &y)).collect::<Option<_>>()?)
            }
            _ => {
                let pairs = self.paired_fields(then, otherwise)?.into_iter();
                let fields =
                    pairs.map(|(name, x, y)| Some((name, self.select(condition, &x, &y)?)));
                Fields(fields.collect::<Option<_>>()?)
            }
        })
    }

    pub fn paired_fields(
        &mut self,
        x: &Value,
        y: &Value,
    ) -> Option<Vec<(&'static str, Value, Value)>> {
        let (xs, ys) = (self.fields(x)?, self.fields(y)?);
        let pair = |(name, x)| Some((name, x, ys.iter().find(|y| y.0 == name)?.1.clone()));
        xs.into_iter().map(pair).collect()
    }

    /// The nodes of a value that has this shape.
    pub fn pieces(&mut self, value: &Value, shape: &'static Shape) -> Option<Pieces> {
        self.spend(1)?;
        let parts: Vec<_> = match (value, &shape.kind) {
            _ if shape.size == 0 => Vec::new(),
            (&Value::Node(node), _) => {
                return (self.shape(node).size == shape.size).then(|| vec![(0, node)]);
            }
            (Value::Untyped(_), _) => vec![(0, self.typed(value, shape)?, shape)],
            (Value::Each(_, item), &Kind::Array { item: item_shape, .. }) => {
                let item = self.pieces(item, item_shape)?;
                return Some(vec![(0, self.map(&item, shape)?)]);
            }
            (_, &Kind::Array { item, .. }) => {
                let items = self.items(value)?.into_iter().enumerate();
                items.map(|(at, value)| (at * item.size, value, item)).collect()
            }
            _ => {
                let field = |(name, at, shape)| Some((at, self.field(value, name)?, shape));
                layout(shape)?.into_iter().map(field).collect::<Option<_>>()?
            }
        };
        let mut pieces = Vec::new();
        for (start, value, part) in parts {
            is_aligned(part, start, shape).then_some(())?;
            pieces.extend(
                self.pieces(&value, part)?.into_iter().map(|(at, node)| (start + at, node)),
            );
        }
        Some(pieces)
    }
}
