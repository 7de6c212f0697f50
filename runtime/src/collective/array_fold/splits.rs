//! The guess at where a rank's part of an array starts.

use std::sync::{Mutex, PoisonError};

use super::Claim;
use crate::op::Part;

/// A fold on a wrong guess is wasted, so after one the guesses must be right this many times.
const PROBATION: u32 = 8;

/// The lengths for which a rank remembers a start: enough for the levels of a multigrid.
const REMEMBERED: usize = 16;

/// Where this rank's parts started in a communicator's earlier folds. It affects only speed, so ranks
/// need not agree on it.
#[derive(Default)]
pub(crate) struct Splits(Mutex<History>);

#[derive(Default)]
struct History {
    /// The latest first, each with another length.
    parts: Vec<Part>,
    /// The right guesses that are still needed before one is trusted.
    probation: u32,
}

impl Splits {
    /// With nothing to go by, it guesses that all parts are equal.
    pub(super) fn guess(&self, rank: usize, length: u64) -> Claim {
        let History { parts, probation } = &*self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let start =
            parts.iter().find(|part| part.end - part.start == length).map(|part| part.start);
        let is_folded = start.is_some() && *probation == 0;
        Claim { start: start.unwrap_or(rank as u64 * length), length, fits: true, is_folded }
    }

    pub(super) fn learn(&self, outcome: Claim) {
        let History { parts, probation } =
            &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *probation = if outcome.fits { probation.saturating_sub(1) } else { PROBATION };
        parts.retain(|part| part.end - part.start != outcome.length);
        parts.truncate(REMEMBERED - 1);
        parts.insert(0, outcome.part());
    }
}
