//! The fixed order of a fence on one target: first all readers, then each writer by rank.
//!
//! A writer has a *position*. The host's ranks have the odd ones. All the ranks of other hosts that lie
//! between two of them share an even one, within which the target's handler keeps the order.
//!
//! ```text
//! ranks       0 1 2   3   4 5   6   7 8      (3 and 6 are on this host)
//! position      0     1    2    3    4
//! ```

use std::collections::BTreeSet;

use super::target::Target;
use crate::transport::sync::Ordering::{Release, SeqCst};

/// What a rank does to a target in a fence. It may do both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Reader,
    Writer,
}

/// A sequence number is a fence's number, above either a count of readers or this bit and a position.
/// That leaves 2^23 ranks and 2^40 fences.
const WRITER: u64 = 1 << 23;

fn sequence(fence: u64, step: u64) -> u64 {
    fence << (WRITER.ilog2() + 1) | step
}

impl Target<'_> {
    #[inline]
    pub fn position_of(self, rank: usize) -> usize {
        self.state().local_ranks().find(rank).map_or_else(|below| 2 * below, |at| 2 * at + 1)
    }

    /// Books a place in this fence and every second one after it. Bookings change only before the
    /// fence's barrier, and are acted on only after it.
    pub fn book(self, fence: u64, position: usize, role: Role) {
        let (readers, writers) = self.bookings(fence);
        match role {
            Role::Reader => drop(readers.fetch_add(1, SeqCst)),
            Role::Writer => writers.insert(position),
        }
    }

    pub fn cancel(self, fence: u64, position: usize, role: Role) {
        let (readers, writers) = self.bookings(fence);
        match role {
            Role::Reader => drop(readers.fetch_sub(1, SeqCst)),
            Role::Writer => writers.remove(position),
        }
    }

    /// Whether the readers have finished, and the writers below `position`.
    #[inline]
    pub fn is_due(self, fence: u64, position: usize) -> bool {
        let (readers, writers) = self.bookings(fence);
        let before = match position.checked_sub(1).and_then(|below| writers.last_to(below)) {
            Some(writer) => WRITER | writer as u64,
            None => readers.load(SeqCst),
        };
        before == 0 || self.words().last_finished.load(SeqCst) == sequence(fence, before)
    }

    /// Notes that a reader or a position has finished, and wakes whoever is next.
    #[inline]
    pub fn finish(self, fence: u64, position: usize, role: Role) {
        let ((readers, writers), finished) = (self.bookings(fence), &self.words().last_finished);
        let next = match role {
            Role::Reader => {
                let first = sequence(fence, 0);
                let counted = |last: u64| last.max(first).wrapping_add(1);
                let last = finished.fetch_update(SeqCst, SeqCst, |last| Some(counted(last)));
                if last.map(counted) != Ok(first | readers.load(SeqCst)) {
                    return;
                }
                writers.first_from(0)
            }
            Role::Writer => {
                // Waking begins with the memory fence that a sleeper relies on.
                finished.store(sequence(fence, WRITER | position as u64), Release);
                writers.first_from(position + 1)
            }
        };
        match next {
            Some(local) if local % 2 == 1 => self.state().numbered(local / 2).wake_owner(),
            // The owner's handler acts for other hosts.
            Some(_) => self.wake_owner(),
            None => {
                self.wake_owner();
                self.wake_sleepers();
            }
        }
    }

    /// Whether every reader and writer of the fence has finished. Only a rank that has passed the
    /// fence's barrier, and has not come to the next one's, may ask.
    #[inline]
    pub fn is_quiescent(self, fence: u64) -> bool {
        self.is_due(fence, self.state().target_layout().positions())
    }
}

/// The order of the ranks of other hosts on one target. Each method does what the [`Target`]'s does.
#[derive(Default)]
pub struct RemoteOrder {
    /// For even and for odd fences.
    writers: [BTreeSet<usize>; 2],
    /// A fence and a writer.
    last_finished: Option<(u64, usize)>,
}

impl RemoteOrder {
    /// The writers just before and after `rank`, if they share its position.
    fn neighbours(&self, target: Target<'_>, fence: u64, rank: usize) -> [Option<usize>; 2] {
        let (writers, position) = (&self.writers[fence as usize % 2], target.position_of(rank));
        [writers.range(..rank).next_back(), writers.range(rank + 1..).next()]
            .map(|writer| writer.copied().filter(|&it| target.position_of(it) == position))
    }

    pub fn book(&mut self, target: Target<'_>, fence: u64, rank: usize, role: Role) {
        if role == Role::Writer {
            self.writers[fence as usize % 2].insert(rank);
        }
        target.book(fence, target.position_of(rank), role);
    }

    pub fn cancel(&mut self, target: Target<'_>, fence: u64, rank: usize, role: Role) {
        if role == Role::Writer {
            self.writers[fence as usize % 2].remove(&rank);
        }
        if role == Role::Reader || self.neighbours(target, fence, rank) == [None; 2] {
            target.cancel(fence, target.position_of(rank), role);
        }
    }

    pub fn is_due(&self, target: Target<'_>, fence: u64, rank: usize) -> bool {
        match self.neighbours(target, fence, rank) {
            [Some(before), _] => self.last_finished == Some((fence, before)),
            [None, _] => target.is_due(fence, target.position_of(rank)),
        }
    }

    pub fn finish(&mut self, target: Target<'_>, fence: u64, rank: usize, role: Role) {
        if role == Role::Writer {
            self.last_finished = Some((fence, rank));
        }
        if role == Role::Reader || self.neighbours(target, fence, rank)[1].is_none() {
            target.finish(fence, target.position_of(rank), role);
        }
    }
}
