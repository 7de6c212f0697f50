//! The values inside a named constant, for a proof that rests on them.

use super::facts::Part;
use crate::element::{Kind, Leaf};
use crate::{Quad, Reducible};

/// A value that a proof took a number or a flag to have.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Known {
    Bool(bool),
    Whole(i128),
    NegativeZero,
    NegativeInfinity,
    Infinity,
    Nan,
    /// The type's `MIN`.
    Least,
    Greatest,
    /// That of another constant of the same type, if it has no parts.
    Bits(Option<u128>),
}

macro_rules! float_bits {
    ($known:expr, $float:ident, $negative_zero:expr, |$whole:ident| $converted:expr) => {
        match $known {
            Known::Whole($whole) => $converted,
            Known::NegativeZero => $negative_zero,
            Known::NegativeInfinity => $float::NEG_INFINITY,
            Known::Infinity => $float::INFINITY,
            Known::Nan => $float::NAN,
            Known::Least => $float::MIN,
            Known::Greatest => $float::MAX,
            Known::Bool(_) | Known::Bits(_) => return None,
        }
        .to_bits()
    };
}

impl Known {
    /// The value of another constant.
    pub const fn like<T: Reducible>(other: &T) -> Self {
        // SAFETY: `other` has this shape.
        Self::Bits(unsafe { bits((&raw const *other).cast(), Part(T::SHAPE)) })
    }

    /// Its bits in this type, if the type has it.
    const fn bits_in(self, part: Part) -> Option<u128> {
        Some(match (self, &part.0.kind) {
            (Self::Bits(bits), _) => return bits,
            (Self::Bool(value), Kind::Leaf(Leaf::Bool)) => value as u128,
            (_, Kind::Leaf(Leaf::F32)) => {
                float_bits!(self, f32, -0.0, |whole| whole as f32) as u128
            }
            (_, Kind::Leaf(Leaf::F64)) => {
                float_bits!(self, f64, -0.0, |whole| whole as f64) as u128
            }
            (_, Kind::Leaf(Leaf::Quad)) => {
                float_bits!(self, Quad, Quad::from_bits(1 << 127), |whole| Quad::from_i128(whole))
            }
            (_, Kind::Leaf(Leaf::F16)) => return self.half_bits(10),
            (_, Kind::Leaf(Leaf::Bf16)) => return self.half_bits(7),
            _ if !part.is_integer() => return None,
            (Self::Whole(whole), _) if part.holds(whole) => truncated(whole, part),
            (Self::Least, _) => truncated(part.limits().0, part),
            (Self::Greatest, _) => part.limits().1,
            _ => return None,
        })
    }

    /// The same for a 16-bit float with this many bits of fraction.
    const fn half_bits(self, fraction: u32) -> Option<u128> {
        let (sign, infinity, one) =
            (0x8000, 0x7fff >> fraction << fraction, 0x3fff >> fraction << fraction);
        Some(match self {
            Self::Whole(0) => 0,
            Self::Whole(1) => one,
            Self::Whole(-1) => sign | one,
            Self::NegativeZero => sign,
            Self::Infinity => infinity,
            Self::NegativeInfinity => sign | infinity,
            Self::Nan => infinity | 1 << (fraction - 1),
            Self::Greatest => infinity - 1,
            Self::Least => sign | (infinity - 1),
            _ => return None,
        })
    }
}

const fn truncated(value: i128, part: Part) -> u128 {
    value as u128 & (u128::MAX >> (128 - 8 * part.0.size))
}

/// Whether the part of `constant` at `path` has this value. A step is a field's name, an index, or `*`
/// for every item.
pub const fn has_value<T: Reducible>(constant: &T, path: &[&str], known: Known) -> bool {
    // SAFETY: `constant` has this shape.
    unsafe { is((&raw const *constant).cast(), Part(T::SHAPE), path, known) }
}

/// # Safety
///
/// `value` points to a value of the type `part`.
const unsafe fn is(value: *const u8, part: Part, path: &[&str], known: Known) -> bool {
    let [step, deeper @ ..] = path else {
        if let (Known::Whole(_), Some(_)) = (known, part.step("re"))
            && let Kind::Leaf(_) = part.0.kind
        {
            // SAFETY: the same value, which is a complex number.
            return unsafe {
                is(value, part, &["re"], known) && is(value, part, &["im"], Known::Whole(0))
            };
        }
        // SAFETY: the same contract.
        let found = unsafe { bits(value, part) };
        return matches!((found, known.bits_in(part)), (Some(x), Some(y)) if x == y);
    };
    let Some((inner, offset)) = part.step(step) else { return false };
    let (mut index, end) = match (&part.0.kind, usize::from_str_radix(step, 10)) {
        (&Kind::Array { len, .. }, Ok(index)) if index < len => (index, index + 1),
        (Kind::Array { .. }, Ok(_)) => return false,
        (&Kind::Array { len, .. }, Err(_)) => (0, len),
        _ => (0, 1),
    };
    while index < end {
        // SAFETY: the shape has this field, or this item.
        if !unsafe { is(value.add(offset + index * inner.0.size), inner, deeper, known) } {
            return false;
        }
        index += 1;
    }
    true
}

/// The bits of a number, a flag or a variant.
///
/// # Safety
///
/// `value` points to a value of the type `part`.
const unsafe fn bits(value: *const u8, part: Part) -> Option<u128> {
    let (mut bytes, size) = ([0; 16], part.0.size);
    if !matches!(part.0.kind, Kind::Leaf(_) | Kind::Enum(_)) || size > bytes.len() {
        return None;
    }
    let start = if cfg!(target_endian = "little") { 0 } else { bytes.len() - size };
    // SAFETY: a leaf has no padding, and `bytes` has room for it from `start`.
    unsafe { value.copy_to_nonoverlapping(bytes.as_mut_ptr().add(start), size) };
    Some(u128::from_ne_bytes(bytes))
}
