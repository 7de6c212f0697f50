//! The queue in which posted receives, or unexpected messages, wait to be matched.
//!
//! It is one list in order of arrival. Most matches are among its first few items, and are found by
//! looking at those. Only a search that goes further builds hash indices, one for each kind of wildcard,
//! so every step takes constant time on average.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Pattern;

const END: u32 = u32::MAX;
/// How many items a search looks at before it turns to the indices.
const SCANNED: usize = 8;
const WILDCARD_KINDS: usize = 4;

#[derive(Clone, Copy)]
struct Ends {
    first: u32,
    last: u32,
}

#[derive(Clone, Copy)]
struct Neighbours {
    before: u32,
    after: u32,
}

/// The links of doubly linked lists of small numbers. An item is in one list at most.
#[derive(Default)]
struct Links(Vec<Neighbours>);

impl Ends {
    const EMPTY: Self = Self { first: END, last: END };
}

impl Links {
    /// Puts `item` behind `before`, or first if that is `END`.
    #[inline(always)]
    fn insert(&mut self, ends: &mut Ends, before: u32, item: usize) {
        if self.0.len() <= item {
            self.0.resize(item + 1, Neighbours { before: END, after: END });
        }
        let next = self.0.get_mut(before as usize).map_or(&mut ends.first, |it| &mut it.after);
        let after = std::mem::replace(next, item as u32);
        *self.0.get_mut(after as usize).map_or(&mut ends.last, |it| &mut it.before) = item as u32;
        self.0[item] = Neighbours { before, after };
    }

    #[inline(always)]
    fn remove(&mut self, ends: &mut Ends, item: usize) {
        let Neighbours { before, after } = self.0[item];
        *self.0.get_mut(before as usize).map_or(&mut ends.first, |it| &mut it.after) = after;
        *self.0.get_mut(after as usize).map_or(&mut ends.last, |it| &mut it.before) = before;
    }

    #[inline(always)]
    fn from(&self, first: u32) -> impl Iterator<Item = usize> {
        let item = |number: u32| (number != END).then_some(number as usize);
        std::iter::successors(item(first), move |&last| item(self.0[last].after))
    }
}

#[derive(Default)]
struct Index {
    lists: FxHashMap<Pattern, Ends>,
    links: Links,
    /// It covers the items that arrived up to this time.
    until: u64,
}

#[derive(Clone, Copy)]
struct Item {
    pattern: Pattern,
    arrival: u64,
}

/// Items are small numbers. They are receives, whose patterns may have wildcards, if `POSTED`.
pub(super) struct Queue<const POSTED: bool> {
    ends: Ends,
    links: Links,
    items: Vec<Item>,
    clock: u64,
    indices: [Index; WILDCARD_KINDS],
    /// No later item is in any index.
    indexed_until: u64,
}

impl<const POSTED: bool> Default for Queue<POSTED> {
    fn default() -> Self {
        let (links, items, indices) = Default::default();
        Self { ends: Ends::EMPTY, links, items, clock: 0, indices, indexed_until: 0 }
    }
}

impl<const POSTED: bool> Queue<POSTED> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.ends.first == END
    }

    #[inline(always)]
    pub fn push(&mut self, pattern: Pattern, number: usize) {
        self.clock += 1;
        let item = Item { pattern, arrival: self.clock };
        if self.items.len() <= number {
            self.items.resize(number + 1, item);
        }
        self.items[number] = item;
        let last = self.ends.last;
        self.links.insert(&mut self.ends, last, number);
    }

    #[inline(always)]
    pub fn remove(&mut self, number: usize) {
        self.links.remove(&mut self.ends, number);
        if self.items[number].arrival <= self.indexed_until {
            self.remove_from_indices(number);
        }
    }

    /// Puts an item that was removed back in its place.
    pub fn restore(&mut self, number: usize) {
        let is_older = |&other: &usize| self.items[other].arrival < self.items[number].arrival;
        let before = self.links.from(self.ends.first).take_while(is_older).last();
        self.links.insert(&mut self.ends, before.map_or(END, |before| before as u32), number);
        (self.indices, self.indexed_until) = Default::default();
    }

    /// The oldest item that matches `other`, which is a message's pattern if `POSTED`.
    #[inline(always)]
    pub fn first(&mut self, other: Pattern) -> Option<usize> {
        let mut next = self.ends.first;
        for _ in 0..SCANNED {
            let own = self.items.get(next as usize)?.pattern;
            if if POSTED { own.accepts(other) } else { other.accepts(own) } {
                return Some(next as usize);
            }
            next = self.links.0[next as usize].after;
        }
        self.look_up(other)
    }

    #[inline(never)]
    fn look_up(&mut self, other: Pattern) -> Option<usize> {
        if !POSTED {
            return self.all(other).next();
        }
        let oldest = |kind| self.all(other.widened(kind)).next();
        let candidates: [_; WILDCARD_KINDS] = std::array::from_fn(oldest);
        candidates.into_iter().flatten().min_by_key(|&number| self.items[number].arrival)
    }

    /// The receives that have this very pattern, or the messages that it accepts, oldest first.
    pub fn all(&mut self, pattern: Pattern) -> impl Iterator<Item = usize> {
        let kind = pattern.wildcards();
        let index = &mut self.indices[kind];
        let (mut first_new, mut next) = (END, self.ends.last);
        while self.items.get(next as usize).is_some_and(|item| item.arrival > index.until) {
            (first_new, next) = (next, self.links.0[next as usize].before);
        }
        for number in self.links.from(first_new) {
            if let Some(key) = Self::key(self.items[number].pattern, kind) {
                let ends = index.lists.entry(key).or_insert(Ends::EMPTY);
                index.links.insert(ends, ends.last, number);
            }
        }
        (index.until, self.indexed_until) = (self.clock, self.clock);
        index.links.from(index.lists.get(&pattern).map_or(END, |ends| ends.first))
    }

    /// What an item goes by in the index for one kind of wildcard, if it belongs there.
    fn key(pattern: Pattern, kind: usize) -> Option<Pattern> {
        (!POSTED || pattern.wildcards() == kind).then(|| pattern.widened(kind))
    }

    #[inline(never)]
    fn remove_from_indices(&mut self, number: usize) {
        let Item { pattern, arrival } = self.items[number];
        for (kind, index) in self.indices.iter_mut().enumerate() {
            if let Some(key) = Self::key(pattern, kind).filter(|_| arrival <= index.until)
                && let Entry::Occupied(mut ends) = index.lists.entry(key)
            {
                index.links.remove(ends.get_mut(), number);
                if ends.get().first == END {
                    ends.remove();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees_with_a_plain_list<const POSTED: bool>() {
        let mut random = fastrand::Rng::with_seed(3);
        let pattern = |random: &mut fastrand::Rng, is_wild: bool| {
            let exact =
                Pattern::new(random.u32(..2), Some(random.usize(..3)), Some(random.u64(..4)));
            exact.widened(if is_wild { random.usize(..8).saturating_sub(4) } else { 0 })
        };
        let (mut queue, mut list) = (Queue::<POSTED>::default(), Vec::<(usize, Pattern)>::new());
        for step in 0..20_000 {
            // The list grows well past the scanned part, and empties again.
            if random.u8(..10) < if step / 200 % 2 == 0 { 7 } else { 2 } {
                let number = (0..).find(|&it| list.iter().all(|item| item.0 != it)).unwrap();
                list.push((number, pattern(&mut random, POSTED)));
                queue.push(list[list.len() - 1].1, number);
                continue;
            }
            let other = pattern(&mut random, !POSTED);
            let matches =
                |own: Pattern| if POSTED { own.accepts(other) } else { other.accepts(own) };
            let expected = list.iter().position(|item| matches(item.1));
            assert_eq!(queue.first(other), expected.map(|at| list[at].0));
            let Some(at) = expected else { continue };
            queue.remove(list[at].0);
            if random.u8(..20) == 0 { queue.restore(list[at].0) } else { _ = list.remove(at) }
        }
    }

    #[test]
    fn both_queues_agree_with_a_plain_list() {
        agrees_with_a_plain_list::<true>();
        agrees_with_a_plain_list::<false>();
    }
}
