//! Picks the counterexample that holds for an element's real types, for the error of a refused law.

use super::facts::{Part, same_name};
use crate::Reducible;
use crate::element::{Kind, Leaf};

/// What a counterexample needs of the parts at these paths, and its message.
pub type Counterexample = (&'static [(&'static [&'static str], Need)], &'static str);

/// What a counterexample needs of a part of the element.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Need {
    /// It computes as the primitive of this name does.
    Type(&'static str),
    /// It is an integer type with these values, or perhaps a real one.
    Holds {
        low: i128,
        high: i128,
        or_real: bool,
    },
    Real,
    Length {
        least: usize,
        exactly: bool,
    },
    /// It has more than one value.
    Varies,
    Variant(&'static str),
}

/// The message of the first counterexample that holds for `T`.
pub const fn explain<T: Reducible>(
    mut examples: &[Counterexample],
    otherwise: &'static str,
) -> &'static str {
    'examples: while let [(needs, message), later @ ..] = examples {
        examples = later;
        let mut needs = *needs;
        while let [(path, need), rest @ ..] = needs {
            if !meets(Part(T::SHAPE), path, *need) {
                continue 'examples;
            }
            needs = rest;
        }
        return message;
    }
    otherwise
}

const fn meets(part: Part, path: &[&str], need: Need) -> bool {
    if let [name, deeper @ ..] = path {
        return matches!(part.step(name), Some((inner, _)) if meets(inner, deeper, need));
    }
    match (need, &part.0.kind) {
        (Need::Type(name), Kind::Leaf(Leaf::Isize | Leaf::Usize)) => {
            let ([sign, ..], (_, bits)) = (name.as_bytes(), name.split_at(1)) else { return false };
            *sign == (if part.is_unsigned() { b'u' } else { b'i' })
                && matches!(u32::from_str_radix(bits, 10), Ok(usize::BITS))
        }
        (Need::Type(name), Kind::Leaf(_)) => same_name(part.0.name, name),
        (Need::Holds { low, high, or_real }, _) => {
            (part.holds(low) && part.holds(high)) || (or_real && part.is_real())
        }
        (Need::Real, _) => part.is_real(),
        (Need::Length { least, exactly }, &Kind::Array { len, .. }) => {
            len == least || (len > least && !exactly)
        }
        (Need::Varies, _) => varies(part),
        (Need::Variant(name), &Kind::Enum(mut variants)) => {
            while let [(variant, _), rest @ ..] = variants {
                if same_name(variant, name) {
                    return true;
                }
                variants = rest;
            }
            false
        }
        _ => false,
    }
}

const fn varies(part: Part) -> bool {
    match part.0.kind {
        Kind::Leaf(_) => true,
        Kind::Enum(variants) => variants.len() > 1,
        Kind::Array { item, len } => len > 0 && varies(Part(item)),
        Kind::Struct(mut fields) => {
            while let [field, rest @ ..] = fields {
                if varies(Part(field.shape)) {
                    return true;
                }
                fields = rest;
            }
            false
        }
    }
}
