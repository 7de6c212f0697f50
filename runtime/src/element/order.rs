//! The total order on elements, by which minloc, maxloc and choices by key pick a winner.
//!
//! It agrees with `Min` and `Max`: -0 is below +0, and NaN wins at both ends. All NaNs tie. Arrays,
//! structs and complex numbers compare by their first field, then by the next.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

use super::Reducible;
use super::fields::{FieldVisitor, read_field, write_field};

/// The end of the order that wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The least value wins.
    Min,
    /// The greatest value wins.
    Max,
}

impl End {
    /// Compares two keys.
    #[inline(always)]
    pub fn contest<K: Ord>(self, earlier: K, later: K) -> Outcome {
        let later_wins = self.pick(later < earlier, later > earlier);
        Outcome(if earlier == later {
            0
        } else if later_wins {
            -1
        } else {
            1
        })
    }

    /// Compares two keys of at most 32 bits. In vectors, subtracting beats comparing narrow lanes.
    #[inline(always)]
    pub(crate) fn narrow_contest(self, earlier: i64, later: i64) -> Outcome {
        Outcome(self.pick(later - earlier, earlier - later))
    }

    /// The value that goes with this end.
    #[inline(always)]
    pub(crate) fn pick<V>(self, for_min: V, for_max: V) -> V {
        match self {
            Self::Min => for_min,
            Self::Max => for_max,
        }
    }
}

/// The result of a comparison: negative if the later operand wins, and zero for a tie.
#[derive(Clone, Copy, Debug)]
pub struct Outcome(i64);

impl Outcome {
    #[inline(always)]
    pub(crate) fn later_wins(self) -> bool {
        self.0 < 0
    }

    /// Breaks a tie by `next`.
    #[inline(always)]
    pub(crate) fn then(self, next: Self) -> Self {
        select_unpredictable(self.0 == 0, next, self)
    }
}

/// Something done to each key of an element, the most significant first.
pub trait KeyVisitor {
    /// Visits the `K` that lies `offset` bytes into the element, for which `end` wins.
    ///
    /// # Safety
    ///
    /// The element that the visitor was made for has such a field.
    unsafe fn key<K: Reducible>(&mut self, offset: usize, end: End);
}

/// Treats every field as a key for the same end.
pub(super) struct Toward<'a, V>(pub &'a mut V, pub End);

impl<V: KeyVisitor> FieldVisitor for Toward<'_, V> {
    #[inline(always)]
    unsafe fn field<F: Reducible>(&mut self, offset: usize) {
        // SAFETY: the same contract.
        unsafe { self.0.key::<F>(offset, self.1) }
    }
}

/// Compares two elements, key by key.
pub(crate) struct Contest<'a, T> {
    earlier: &'a T,
    later: &'a T,
    pub outcome: Outcome,
}

impl<'a, T> Contest<'a, T> {
    #[inline(always)]
    pub fn new(earlier: &'a T, later: &'a T) -> Self {
        Self { earlier, later, outcome: Outcome(0) }
    }
}

impl<T> KeyVisitor for Contest<'_, T> {
    #[inline(always)]
    unsafe fn key<K: Reducible>(&mut self, offset: usize, end: End) {
        let (earlier, later): (*const T, *const T) = (self.earlier, self.later);
        // SAFETY: both elements have this field.
        let (earlier, later) =
            unsafe { (read_field(earlier.cast(), offset), read_field(later.cast(), offset)) };
        self.outcome = self.outcome.then(K::contest(&earlier, &later, end));
    }
}

/// Builds the element that beats no other, key by key.
pub(crate) struct Loser<T>(pub MaybeUninit<T>);

impl<T> KeyVisitor for Loser<T> {
    unsafe fn key<K: Reducible>(&mut self, offset: usize, end: End) {
        // SAFETY: the element has this field.
        unsafe { write_field(self.0.as_mut_ptr().cast(), offset, K::loser(end)) }
    }
}
