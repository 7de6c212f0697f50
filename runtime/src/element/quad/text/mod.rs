//! Decimal and hexadecimal text, exact in both directions.
//!
//! Literals need a parser that runs in constants, and printing needs the shortest digits. No
//! binary128 library offers either, so both stand on one small big-integer type.

mod big;
mod digits;
mod format;
mod parse;

pub use parse::{ParseQuadError, from_str_radix, literal};
