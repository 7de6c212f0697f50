//! A set of ranks in shared memory, one bit each.

use super::gate::ones;
use crate::transport::sync::{AtomicU64, Ordering::SeqCst};

#[derive(Clone, Copy)]
pub struct RankSet<'a>(pub &'a [AtomicU64]);

impl<'a> RankSet<'a> {
    #[inline]
    pub fn insert(self, rank: usize) {
        self.0[rank / 64].fetch_or(1 << (rank % 64), SeqCst);
    }

    #[inline]
    pub fn remove(self, rank: usize) {
        self.0[rank / 64].fetch_and(!(1 << (rank % 64)), SeqCst);
    }

    #[inline]
    pub fn contains(self, rank: usize) -> bool {
        self.0[rank / 64].load(SeqCst) >> (rank % 64) & 1 != 0
    }

    /// The members, ascending.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> + 'a {
        let words = self.0.iter().enumerate();
        words.flat_map(|(at, word)| ones(word.load(SeqCst)).map(move |bit| at * 64 + bit))
    }

    /// The lowest member.
    #[inline]
    pub fn first(self) -> Option<usize> {
        self.iter().next()
    }
}
