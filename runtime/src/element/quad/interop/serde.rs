//! `Quad`'s stored forms. Both keep every bit, and must stay readable.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Unexpected, Visitor};
use serde::{Serialize, Serializer};

use crate::Quad;

/// In a readable format, a string with the text of `{:?}`. A NaN other than [`Quad::NAN`] is
/// `NaN(0x…)`, with its whole encoding. In a binary format, the 16 bytes in little-endian order.
impl Serialize for Quad {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            serializer.serialize_bytes(&self.to_le_bytes())
        } else if self.is_nan() && self.to_bits() != Self::NAN.to_bits() {
            serializer.collect_str(&format_args!("NaN({:#x})", self.to_bits()))
        } else {
            serializer.collect_str(&format_args!("{self:?}"))
        }
    }
}

/// Reads those forms, and any string that `parse` reads. It refuses a number that the format has
/// already rounded to an `f64`.
impl<'de> Deserialize<'de> for Quad {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_str(QuadVisitor)
        } else {
            deserializer.deserialize_bytes(QuadVisitor)
        }
    }
}

struct QuadVisitor;

impl Visitor<'_> for QuadVisitor {
    type Value = Quad;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a Quad in quotes, such as \"0.1\", so that no digit is lost")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Quad, E> {
        let encoding = text.strip_prefix("NaN(0x").and_then(|rest| rest.strip_suffix(')'));
        let number = encoding.and_then(|digits| u128::from_str_radix(digits, 16).ok());
        let nan = number.map(Quad::from_bits).filter(|number| number.is_nan());
        nan.map_or_else(|| text.parse().map_err(E::custom), Ok)
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Quad, E> {
        let wrong = |_| E::invalid_value(Unexpected::Bytes(bytes), &"the 16 bytes of a Quad");
        bytes.try_into().map(Quad::from_le_bytes).map_err(wrong)
    }

    fn visit_i64<E: de::Error>(self, whole: i64) -> Result<Quad, E> {
        Ok(whole.into())
    }

    fn visit_u64<E: de::Error>(self, whole: u64) -> Result<Quad, E> {
        Ok(whole.into())
    }
}
