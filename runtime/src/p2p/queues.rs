//! First-in first-out queues of small numbers, found by key, with removal from the middle in O(1).

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Pattern;

const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Neighbours {
    before: u32,
    after: u32,
}

/// An item is in one queue at most.
#[derive(Default)]
pub(crate) struct Queues {
    /// The first and the last item of each queue that has any.
    ends: FxHashMap<Pattern, (u32, u32)>,
    neighbours: Vec<Neighbours>,
}

impl Queues {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn first(&self, key: Pattern) -> Option<usize> {
        self.ends.get(&key).map(|&(first, _)| first as usize)
    }

    pub fn iter(&self, key: Pattern) -> impl Iterator<Item = usize> {
        let after = |&item: &usize| {
            Some(self.neighbours[item].after).filter(|&next| next != END).map(|next| next as usize)
        };
        std::iter::successors(self.first(key), after)
    }

    pub fn push(&mut self, key: Pattern, item: usize) {
        if self.neighbours.len() <= item {
            self.neighbours.resize(item + 1, Neighbours { before: END, after: END });
        }
        let (_, last) = self.ends.entry(key).or_insert((item as u32, END));
        let before = std::mem::replace(last, item as u32);
        self.neighbours[item] = Neighbours { before, after: END };
        if before != END {
            self.neighbours[before as usize].after = item as u32;
        }
    }

    pub fn remove(&mut self, key: Pattern, item: usize) {
        let Entry::Occupied(mut ends) = self.ends.entry(key) else {
            unreachable!("the item is queued")
        };
        let Neighbours { before, after } = self.neighbours[item];
        if before == END && after == END {
            ends.remove();
            return;
        }
        let (first, last) = ends.get_mut();
        *(if before == END { first } else { &mut self.neighbours[before as usize].after }) = after;
        *(if after == END { last } else { &mut self.neighbours[after as usize].before }) = before;
    }
}
