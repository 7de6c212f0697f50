//! An element as a flat list of scalars that can be read and written as bits.

use crate::element::{Kind, Leaf, Shape};
use crate::{Quad, Reducible};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    Bool,
    Integer,
    Float(Format),
    Enum(&'static [(&'static str, i128)]),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    #[cfg(feature = "half")]
    F16,
    #[cfg(feature = "half")]
    Bf16,
    F32,
    F64,
    Quad,
}

impl Format {
    pub fn size(self) -> usize {
        match self {
            #[cfg(feature = "half")]
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
            Self::Quad => 16,
        }
    }

    pub fn fraction_bits(self) -> u32 {
        match self {
            #[cfg(feature = "half")]
            Self::F16 => 10,
            #[cfg(feature = "half")]
            Self::Bf16 => 7,
            Self::F32 => 23,
            Self::F64 => 52,
            Self::Quad => 112,
        }
    }

    pub fn encode(self, value: f64) -> u128 {
        match self {
            #[cfg(feature = "half")]
            Self::F16 => half::f16::from_f64(value).to_bits().into(),
            #[cfg(feature = "half")]
            Self::Bf16 => half::bf16::from_f64(value).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits().into(),
            Self::Quad => Quad::from_f64(value).to_bits(),
        }
    }

    pub fn decode(self, bits: u128) -> Quad {
        match self {
            #[cfg(feature = "half")]
            Self::F16 => Quad::from_f64(half::f16::from_bits(bits as u16).into()),
            #[cfg(feature = "half")]
            Self::Bf16 => Quad::from_f64(half::bf16::from_bits(bits as u16).into()),
            Self::F32 => Quad::from_f64(f32::from_bits(bits as u32).into()),
            Self::F64 => Quad::from_f64(f64::from_bits(bits as u64)),
            Self::Quad => Quad::from_bits(bits),
        }
    }
}

/// Where one scalar lies in an element.
pub(super) struct Slot {
    pub scalar: Scalar,
    pub size: usize,
    offset: usize,
    /// As in `.corner[2].re`.
    pub path: String,
    /// The same for all items of an array, and for both parts of a complex number.
    pub field: usize,
}

/// The scalars of `T`.
pub(super) struct Slots<T> {
    slots: Vec<Slot>,
    element: std::marker::PhantomData<T>,
}

impl<T: Reducible> Slots<T> {
    pub fn new() -> Self {
        let mut slots = Vec::new();
        flatten(T::SHAPE, 0, String::new(), &mut 0, &mut slots);
        Self { slots, element: std::marker::PhantomData }
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Slot> {
        self.slots.iter()
    }

    /// The bits of each scalar.
    pub fn read(&self, value: &T) -> Vec<u128> {
        let read = |slot: &Slot| {
            let mut bytes = [0; 16];
            // SAFETY: the shape puts a leaf, which has no padding, at these bytes of the value.
            unsafe {
                let from = std::ptr::from_ref(value).cast::<u8>().add(slot.offset);
                from.copy_to(low_bytes(&mut bytes, slot.size).as_mut_ptr(), slot.size);
            }
            u128::from_ne_bytes(bytes)
        };
        self.iter().map(read).collect()
    }

    /// The value whose scalars have the bits that `bits` gives.
    pub fn build(&self, mut bits: impl FnMut(usize, &Slot) -> u128) -> T {
        let mut value = std::mem::MaybeUninit::<T>::zeroed();
        for (index, slot) in self.iter().enumerate() {
            let mut bytes = bits(index, slot).to_ne_bytes();
            // SAFETY: the shape puts the slot inside the value.
            unsafe {
                let to = value.as_mut_ptr().cast::<u8>().add(slot.offset);
                to.copy_from(low_bytes(&mut bytes, slot.size).as_ptr(), slot.size);
            }
        }
        // SAFETY: every byte is initialised, and the value is taken only if they are valid.
        unsafe {
            assert!(T::is_valid(value.as_ptr()), "the bits are not a `{}`", T::SHAPE.name);
            value.assume_init()
        }
    }
}

fn low_bytes(bytes: &mut [u8; 16], count: usize) -> &mut [u8] {
    if cfg!(target_endian = "little") { &mut bytes[..count] } else { &mut bytes[16 - count..] }
}

fn flatten(shape: &Shape, offset: usize, path: String, field: &mut usize, slots: &mut Vec<Slot>) {
    let scalar = match shape.kind {
        Kind::Array { item, len } => {
            let first = *field;
            for index in 0..len {
                *field = first;
                flatten(item, offset + index * item.size, format!("{path}[{index}]"), field, slots);
            }
            return;
        }
        Kind::Struct(members) => {
            for member in members {
                let path = format!("{path}.{}", member.name);
                flatten(member.shape, offset + member.offset, path, field, slots);
            }
            return;
        }
        Kind::Enum(variants) => Scalar::Enum(variants),
        Kind::Leaf(Leaf::Bool) => Scalar::Bool,
        #[cfg(feature = "half")]
        Kind::Leaf(Leaf::F16 | Leaf::ComplexF16) => Scalar::Float(Format::F16),
        #[cfg(feature = "half")]
        Kind::Leaf(Leaf::Bf16 | Leaf::ComplexBf16) => Scalar::Float(Format::Bf16),
        Kind::Leaf(Leaf::F32 | Leaf::ComplexF32) => Scalar::Float(Format::F32),
        Kind::Leaf(Leaf::F64 | Leaf::ComplexF64) => Scalar::Float(Format::F64),
        Kind::Leaf(Leaf::Quad | Leaf::ComplexQuad) => Scalar::Float(Format::Quad),
        Kind::Leaf(_) => Scalar::Integer,
    };
    let mut push =
        |path, offset, size| slots.push(Slot { scalar, size, offset, path, field: *field });
    match scalar {
        Scalar::Float(format) if format.size() < shape.size => {
            push(format!("{path}.re"), offset, format.size());
            push(format!("{path}.im"), offset + format.size(), format.size());
        }
        _ => push(path, offset, shape.size),
    }
    *field += 1;
}
