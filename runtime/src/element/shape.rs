//! The layout of an element, as a constant tree.

use super::{Fingerprint, Reducible};

/// An element that has no fields. The floats come last, and the complex ones last of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Leaf {
    Bool,
    I8, I16, I32, I64, I128, Isize,
    U8, U16, U32, U64, U128, Usize,
    F16, Bf16, F32, F64, Quad,
    ComplexF16, ComplexBf16, ComplexF32, ComplexF64, ComplexQuad,
}

/// One field of a struct.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Field {
    pub name: &'static str,
    pub offset: usize,
    pub shape: &'static Shape,
    /// Set if its own type is not the element that `shape` describes. A body sees that own type, so this
    /// has its fingerprint if it is an element too.
    pub stands_in: Option<Fingerprint>,
}

impl Field {
    /// A field of type `F`.
    pub const fn of<F: Reducible>(name: &'static str, offset: usize) -> Self {
        Self { name, offset, shape: F::SHAPE, stands_in: None }
    }
}

/// What an element is made of.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Kind {
    Leaf(Leaf),
    Array {
        item: &'static Shape,
        len: usize,
    },
    Struct(&'static [Field]),
    /// The name and the discriminant of each variant.
    Enum(&'static [(&'static str, i128)]),
}

/// The layout of an element.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Shape {
    pub name: &'static str,
    pub size: usize,
    pub kind: Kind,
    pub fingerprint: Fingerprint,
    /// Some bytes belong to no leaf.
    pub padded: bool,
    /// Every bit pattern is a value.
    pub any_bits: bool,
    /// Some leaf is in quad precision, whose arithmetic is done in software.
    pub has_quad: bool,
    /// Some leaf is a float of any width.
    pub has_float: bool,
    /// Why comparing one field after another would not order the values, if it wouldn't.
    pub no_order: Option<&'static str>,
}

impl Shape {
    /// The size of the largest number, flag or tag in the element.
    pub(crate) const fn widest_scalar(&self) -> usize {
        match self.kind {
            Kind::Leaf(leaf) if leaf as u8 >= Leaf::ComplexF16 as u8 => self.size / 2,
            Kind::Leaf(_) | Kind::Enum(_) => self.size,
            Kind::Array { item, .. } => item.widest_scalar(),
            Kind::Struct(mut fields) => {
                let mut widest = 0;
                while let [field, rest @ ..] = fields {
                    let width = field.shape.widest_scalar();
                    (widest, fields) = (if width > widest { width } else { widest }, rest);
                }
                widest
            }
        }
    }

    /// The shape of `T`, which is made as `kind` says.
    pub const fn new<T>(name: &'static str, kind: Kind) -> Self {
        let size = size_of::<T>();
        let mut fingerprint =
            Fingerprint::of(name).number(size as u64).number(align_of::<T>() as u64);
        let (mut has_float, mut no_order) = (false, None);
        let (mut padded, mut any_bits, mut has_quad) = (false, true, false);
        let mut index = 0;
        match kind {
            Kind::Leaf(leaf) => {
                fingerprint = fingerprint.text("leaf");
                has_float = leaf as u8 >= Leaf::F16 as u8;
                any_bits = !matches!(leaf, Leaf::Bool);
                has_quad = matches!(leaf, Leaf::Quad | Leaf::ComplexQuad);
            }
            Kind::Array { item, len } => {
                fingerprint = fingerprint.part(item.fingerprint).number(len as u64);
                if size > 0 {
                    (padded, any_bits, has_quad) = (item.padded, item.any_bits, item.has_quad);
                    (has_float, no_order) = (item.has_float, item.no_order);
                }
            }
            Kind::Struct(fields) => {
                let mut covered = 0;
                while index < fields.len() {
                    let Field { name, offset, shape, stands_in } = fields[index];
                    fingerprint =
                        fingerprint.text(name).number(offset as u64).part(shape.fingerprint);
                    if let Some(own) = stands_in {
                        // Its own type may hold floats.
                        (fingerprint, has_float) = (fingerprint.part(own), true);
                    }
                    covered += shape.size;
                    padded |= shape.padded;
                    any_bits &= shape.any_bits;
                    has_quad |= shape.has_quad;
                    has_float |= shape.has_float;
                    no_order = if no_order.is_some() { no_order } else { shape.no_order };
                    index += 1;
                }
                padded |= covered != size;
            }
            Kind::Enum(variants) => {
                any_bits = false;
                while index < variants.len() {
                    fingerprint =
                        fingerprint.text(variants[index].0).wide(variants[index].1 as u128);
                    index += 1;
                }
            }
        }
        Self { name, size, kind, fingerprint, padded, any_bits, has_quad, has_float, no_order }
    }

    /// The same shape, for an element that can't be a key. `reason` is the compile error.
    pub const fn without_order(self, reason: &'static str) -> Self {
        Self { no_order: Some(reason), ..self }
    }

    /// Adds every leaf of a value to `sum`, and none of its padding.
    ///
    /// # Safety
    ///
    /// `value` points to a value of this shape.
    pub(crate) const unsafe fn hash(&self, mut sum: Fingerprint, value: *const u8) -> Fingerprint {
        let mut index = 0;
        match self.kind {
            Kind::Array { item, len } if self.padded => {
                while index < len {
                    // SAFETY: the array has this item.
                    sum = unsafe { item.hash(sum, value.add(index * item.size)) };
                    index += 1;
                }
            }
            Kind::Struct(fields) if self.padded => {
                while index < fields.len() {
                    // SAFETY: the struct has this field.
                    sum = unsafe { fields[index].shape.hash(sum, value.add(fields[index].offset)) };
                    index += 1;
                }
            }
            // SAFETY: with no padding, every byte is initialised.
            _ => sum = sum.bytes(unsafe { std::slice::from_raw_parts(value, self.size) }),
        }
        sum
    }
}
