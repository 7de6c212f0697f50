//! A set of small numbers in shared memory, one bit each.

use super::stripes::ones;
use crate::transport::sync::{AtomicU64, Ordering::SeqCst};

#[derive(Clone, Copy)]
pub struct BitSet<'a>(pub &'a [AtomicU64]);

impl<'a> BitSet<'a> {
    #[inline]
    pub fn insert(self, number: usize) {
        self.0[number / 64].fetch_or(1 << (number % 64), SeqCst);
    }

    #[inline]
    pub fn remove(self, number: usize) {
        self.0[number / 64].fetch_and(!(1 << (number % 64)), SeqCst);
    }

    #[inline]
    pub fn contains(self, number: usize) -> bool {
        self.0[number / 64].load(SeqCst) >> (number % 64) & 1 != 0
    }

    /// The members, ascending.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> + 'a {
        let words = self.0.iter().enumerate();
        words.flat_map(|(at, word)| ones(word.load(SeqCst)).map(move |bit| at * 64 + bit))
    }

    /// The lowest member that is at least `from`.
    #[inline]
    pub fn first_from(self, from: usize) -> Option<usize> {
        let mut wanted = u64::MAX << (from % 64);
        (from / 64..self.0.len()).find_map(|at| {
            let bits = self.0[at].load(SeqCst) & std::mem::replace(&mut wanted, u64::MAX);
            (bits != 0).then(|| at * 64 + bits.trailing_zeros() as usize)
        })
    }

    /// The highest member that is at most `to`.
    #[inline]
    pub fn last_to(self, to: usize) -> Option<usize> {
        let mut wanted = u64::MAX >> (63 - to % 64);
        (0..=to / 64).rev().find_map(|at| {
            let bits = self.0[at].load(SeqCst) & std::mem::replace(&mut wanted, u64::MAX);
            bits.checked_ilog2().map(|bit| at * 64 + bit as usize)
        })
    }
}
