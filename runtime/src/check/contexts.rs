//! Contexts, which keep the traffic of communicators apart. No rank uses one twice.
//!
//! A blocking constructor takes the greatest `free_context` of its ranks. That fails for nonblocking
//! ones, several of which may be under way; so the upper half of the numbers is dealt out to the world
//! ranks in turn, and one member mints a context from its share.

use super::Call;
use crate::Result;
use crate::error::error;
use crate::progress::Engine;

const FIRST_MINTED: u32 = 1 << 30;
/// What a rank mints once its share has run out. This bit marks partitioned traffic.
const SPENT: u32 = 1 << 31;

impl Engine {
    /// Marks `context` and the next as used.
    pub(crate) fn use_context(&self, context: u32) {
        if context < FIRST_MINTED {
            self.free_context.set(self.free_context.get().max(context + 2));
        }
    }

    /// A context that no other rank will mint or agree on. It needs [`check_minted`].
    pub(crate) fn mint_context(&self) -> u32 {
        let minted = self.minted_contexts.replace(self.minted_contexts.get() + 1);
        mint(minted, self.endpoint.rank(), self.endpoint.placement().size())
    }
}

fn mint(earlier: u64, rank: usize, size: usize) -> u32 {
    let index = earlier.saturating_mul(size as u64).saturating_add(rank as u64);
    index.saturating_mul(2).saturating_add(FIRST_MINTED.into()).min(SPENT.into()) as u32
}

/// Checks the greatest `free_context` of some ranks.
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
                world.engine.free_context.set(FIRST_MINTED - 2);
                world.engine.minted_contexts.set(1 << 30);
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
