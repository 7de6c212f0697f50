//! The fixed order of a fence on one pane: first all readers, then each writer by rank.

use super::pane::Pane;
use crate::transport::sync::Ordering::SeqCst;

/// What a rank does to a pane in a fence. It may do both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Reader,
    Writer,
}

impl Pane<'_> {
    /// Books a turn. All are booked before the fence's barrier, and taken after it.
    #[inline]
    pub fn book(self, fence: u64, rank: usize, role: Role) {
        let (readers, writers) = self.turns(fence);
        match role {
            Role::Reader => drop(readers.fetch_add(1, SeqCst)),
            Role::Writer => writers.insert(rank),
        }
    }

    /// Whether `rank`, which has booked a turn, may write now.
    #[inline]
    pub fn is_turn_of(self, fence: u64, rank: usize) -> bool {
        let (readers, writers) = self.turns(fence);
        readers.load(SeqCst) == 0 && writers.first() == Some(rank)
    }

    /// Ends a turn, and wakes whoever is next.
    #[inline]
    pub fn pass(self, fence: u64, rank: usize, role: Role) {
        let (readers, writers) = self.turns(fence);
        match role {
            Role::Reader if readers.fetch_sub(1, SeqCst) != 1 => return,
            Role::Reader => {}
            Role::Writer => writers.remove(rank),
        }
        match writers.first() {
            Some(next) => self.shared.wake(next),
            None => {
                self.wake_owner();
                self.wake_sleepers();
            }
        }
    }

    /// Whether every turn of the fence has been taken. Only a rank that has passed the fence's
    /// barrier, and not the next one's, may ask.
    #[inline]
    pub fn is_settled(self, fence: u64) -> bool {
        let (readers, writers) = self.turns(fence);
        readers.load(SeqCst) == 0 && writers.first().is_none()
    }
}
