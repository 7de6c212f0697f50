//! Contexts, which keep the traffic of communicators apart. No rank uses one twice.
//!
//! A blocking constructor takes the greatest free context of its ranks. That fails for nonblocking
//! ones, several of which may be under way; so the upper half of the numbers is dealt out to the world
//! ranks in turn, and one member mints a context from its share.

use std::cell::Cell;

use super::Call;
use crate::Result;
use crate::error::error;

const FIRST_MINTED: u32 = 1 << 30;
/// What a rank mints once its share has run out. This bit marks partitioned traffic.
const SPENT: u32 = 1 << 31;

/// The contexts that one rank has used.
#[derive(Default)]
pub(crate) struct Contexts {
    /// Those from this one up are unused.
    pub free: Cell<u32>,
    minted: Cell<u64>,
    objects: Cell<u64>,
}

impl Contexts {
    /// Marks `context` and the next as used.
    pub fn take(&self, context: u32) {
        if context < FIRST_MINTED {
            self.free.set(self.free.get().max(context + 2));
        }
    }

    /// How many windows and forests the rank has made before this one.
    pub fn count_object(&self) -> u64 {
        self.objects.replace(self.objects.get() + 1)
    }

    /// A context that no other of `size` world ranks will mint or agree on. It needs [`check_minted`].
    pub fn mint(&self, rank: usize, size: usize) -> u32 {
        mint(self.minted.replace(self.minted.get() + 1), rank, size)
    }
}

fn mint(earlier: u64, rank: usize, size: usize) -> u32 {
    let index = earlier.saturating_mul(size as u64).saturating_add(rank as u64);
    index.saturating_mul(2).saturating_add(FIRST_MINTED.into()).min(SPENT.into()) as u32
}

/// Checks the greatest free context of some ranks.
pub(crate) fn check_agreed(call: &Call, context: u32) -> Result<u32> {
    if context < FIRST_MINTED {
        return Ok(context);
    }
    Err(error!(Limit, "{call}: the job has made 2^29 communicators, which is the limit"))
}

pub(crate) fn check_minted(call: &Call, context: u32) -> Result<u32> {
    if context != SPENT {
        return Ok(context);
    }
    Err(error!(Limit, "{call}: a rank can lead 2^29 / P such calls in a job of P ranks; use `dup`"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn a_share_ends_cleanly() {
        let last = (1 << 19) - 1;
        assert_eq!(mint(last, 1023, 1024), SPENT - 2);
        assert_eq!([mint(last + 1, 0, 1024), mint(u64::MAX, 5, 1024)], [SPENT; 2]);
    }

    #[test]
    fn every_rank_is_refused_when_one_has_run_out() {
        crate::threads(3, |world| {
            if world.rank() == 0 {
                let contexts = world.engine.contexts(&Call::bare("test"))?;
                contexts.free.set(FIRST_MINTED - 2);
                contexts.minted.set(1 << 30);
            }
            let last = world.dup()?;
            assert!(matches!(world.dup(), Err(Error::Limit(_))));
            assert!(matches!(world.split(0, 0), Err(Error::Limit(_))));
            assert!(matches!(world.idup()?.wait(), Err(Error::Limit(_))));
            last.barrier()
        })
        .unwrap();
    }
}
