//! Comparisons on any `Lanes`. The first byte of each result is a `bool`.

use super::Quad;
use super::algorithms::{Operation, compare};
use super::lanes::{Lanes, Words};

/// Holds where `a < b` if `LESS`, and where `a == b` if `EQUAL`.
pub struct Comparison<const LESS: bool, const EQUAL: bool>;

/// True in every byte, and so in the first.
const TRUE: u64 = u64::from_ne_bytes([1; 8]);

impl<const LESS: bool, const EQUAL: bool> Operation for Comparison<LESS, EQUAL> {
    #[inline(always)]
    fn scalar([a, b, _]: [Quad; 3]) -> Quad {
        Quad::from_ne_bytes([u8::from((LESS && a < b) | (EQUAL && a == b)); 16])
    }

    #[inline(always)]
    fn lanes<V: Lanes>([a, b, _]: [Words<V>; 3]) -> (Words<V>, V) {
        let (follows, nan) = compare(b, a);
        let equal = ((a.high ^ b.high) | (a.low ^ b.low)).is_zero() | (a.is_zero() & b.is_zero());
        let holds = match (LESS, EQUAL) {
            (true, true) => follows | equal,
            (true, false) => follows & !equal,
            (false, _) => equal,
        };
        let result = holds & !nan.is_negative() & V::splat(TRUE);
        (Words { high: result, low: result }, V::splat(0))
    }
}
