//! The fixed order of a fence on one pane: first all readers, then each writer by rank.

use super::pane::Pane;
use crate::transport::sync::Ordering::{Release, SeqCst};

/// What a rank does to a pane in a fence. It may do both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Reader,
    Writer,
}

/// A turn is a fence's number, above either a count of readers or this bit and a writer's rank. That
/// leaves 2^23 ranks and 2^40 fences.
const WRITER: u64 = 1 << 23;

fn turn(fence: u64, step: u64) -> u64 {
    fence << (WRITER.ilog2() + 1) | step
}

impl Pane<'_> {
    /// Books a turn in this fence and every second one after it. Bookings change only before the
    /// fence's barrier, and turns are taken only after it.
    pub fn book(self, fence: u64, rank: usize, role: Role) {
        let (readers, writers) = self.bookings(fence);
        match role {
            Role::Reader => drop(readers.fetch_add(1, SeqCst)),
            Role::Writer => writers.insert(rank),
        }
    }

    pub fn cancel(self, fence: u64, rank: usize, role: Role) {
        let (readers, writers) = self.bookings(fence);
        match role {
            Role::Reader => drop(readers.fetch_sub(1, SeqCst)),
            Role::Writer => writers.remove(rank),
        }
    }

    /// Whether the readers have finished, and the writers below `rank`.
    #[inline]
    pub fn is_turn_of(self, fence: u64, rank: usize) -> bool {
        let (readers, writers) = self.bookings(fence);
        let before = match rank.checked_sub(1).and_then(|below| writers.last_to(below)) {
            Some(writer) => WRITER | writer as u64,
            None => readers.load(SeqCst),
        };
        before == 0 || self.words().last_turn.load(SeqCst) == turn(fence, before)
    }

    /// Ends a turn, and wakes whoever is next.
    #[inline]
    pub fn pass(self, fence: u64, rank: usize, role: Role) {
        let ((readers, writers), last_turn) = (self.bookings(fence), &self.words().last_turn);
        let next = match role {
            Role::Reader => {
                let first = turn(fence, 0);
                let counted = |last: u64| last.max(first).wrapping_add(1);
                let last = last_turn.fetch_update(SeqCst, SeqCst, |last| Some(counted(last)));
                if last.map(counted) != Ok(first | readers.load(SeqCst)) {
                    return;
                }
                writers.first_from(0)
            }
            Role::Writer => {
                // Waking begins with the fence that a sleeper relies on.
                last_turn.store(turn(fence, WRITER | rank as u64), Release);
                writers.first_from(rank + 1)
            }
        };
        match next {
            Some(next) => self.shared.wake(next),
            None => {
                self.wake_owner();
                self.wake_sleepers();
            }
        }
    }

    /// Whether every turn of the fence has been taken. Only a rank that has passed the fence's
    /// barrier, and has not come to the next one's, may ask.
    #[inline]
    pub fn is_settled(self, fence: u64) -> bool {
        self.is_turn_of(fence, self.shared.plan.ranks)
    }
}
