//! Lists of indices, and an order in which a vector kernel can reduce into repeated ones.
//!
//! The list is cut into batches. Round `k` of a batch holds the `k`th occurrence of each index in
//! it. No round repeats an index, and round after round each place gets its operands in order. Rounds
//! only get shorter; those that would not fill a vector are left to go one element at a time.

use std::ops::Range;
use std::sync::OnceLock;

/// The positions in a batch. Its operands should fit the L1 cache.
const BATCH: usize = 512;
/// Each round waits for the one before, which takes as long as this many steps of scalar code.
const SHORTEST_ROUND: u16 = 6;

pub(super) struct Indices {
    pub list: Vec<usize>,
    /// For each batch, its rounds if it has repeats. Made when first needed.
    batches: OnceLock<Vec<Option<Rounds>>>,
}

struct Rounds {
    /// Positions in the batch, by round and then in order. The rest follow the last round, in order.
    positions: Box<[u16]>,
    /// Where each round ends, and then the rest, in `positions`.
    ends: Box<[u16]>,
}

/// Some positions in a list.
pub(super) enum Round<'a> {
    /// Their indices all differ.
    Range(Range<usize>),
    /// The positions `first + offset`, whose indices all differ.
    Picked { first: usize, offsets: &'a [u16] },
    /// The same, but their indices repeat.
    Rest { first: usize, offsets: &'a [u16] },
}

impl Rounds {
    fn of(batch: &[usize]) -> Option<Self> {
        if batch.is_sorted_by(|a, b| a < b) {
            return None;
        }
        // An open hash table of the last position that held each index, plus one.
        let mut last = [0u16; 4 * BATCH];
        let mut round_of = [0u16; BATCH];
        let mut ends = vec![0u16];
        for (position, &index) in batch.iter().enumerate() {
            let hash = (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let mut slot = (hash >> (64 - last.len().ilog2())) as usize;
            while last[slot] != 0 && batch[usize::from(last[slot]) - 1] != index {
                slot = (slot + 1) % last.len();
            }
            if last[slot] != 0 {
                round_of[position] = round_of[usize::from(last[slot]) - 1] + 1;
            }
            last[slot] = position as u16 + 1;
            let round = usize::from(round_of[position]);
            ends.resize(ends.len().max(round + 1), 0);
            ends[round] += 1;
        }
        if ends.len() == 1 {
            return None;
        }
        let rounds = ends.partition_point(|&size| size >= SHORTEST_ROUND);
        ends.resize(rounds + 1, 0);
        // A counting sort, which moves each entry of `ends` from its round's start to its end.
        ends.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        let mut positions = vec![0; batch.len()];
        for (position, &round) in round_of[..batch.len()].iter().enumerate() {
            let next = &mut ends[usize::from(round).min(rounds)];
            positions[usize::from(*next)] = position as u16;
            *next += 1;
        }
        Some(Self { positions: positions.into(), ends: ends.into() })
    }
}

impl Indices {
    pub fn new(list: Vec<usize>) -> Self {
        Self { list, batches: OnceLock::new() }
    }

    /// Visits the positions `range`, round after round.
    pub fn rounds(&self, range: Range<usize>, mut visit: impl FnMut(Round<'_>)) {
        let batches =
            self.batches.get_or_init(|| self.list.chunks(BATCH).map(Rounds::of).collect());
        let numbers = range.start / BATCH..range.end.div_ceil(BATCH);
        for (batch, number) in batches[numbers.clone()].iter().zip(numbers) {
            let first = number * BATCH;
            let wanted = range.start.max(first)..range.end.min(first + BATCH);
            let Some(Rounds { positions, ends }) = batch else {
                visit(Round::Range(wanted));
                continue;
            };
            let mut start = 0;
            for (round, end) in ends.iter().map(|&end| usize::from(end)).enumerate() {
                let mut offsets = &positions[start..end];
                if wanted.len() < positions.len() {
                    let below =
                        |limit| offsets.partition_point(|&at| first + usize::from(at) < limit);
                    offsets = &offsets[below(wanted.start)..below(wanted.end)];
                }
                if round + 1 == ends.len() {
                    visit(Round::Rest { first, offsets });
                } else if !offsets.is_empty() {
                    visit(Round::Picked { first, offsets });
                }
                start = end;
            }
        }
    }
}
