//! The fold of one array of which the ranks hold consecutive parts, with the bits of the local fold.
//!
//! Each rank folds the subtrees that cover its part, and a pass joins those. Any order of joining
//! neighbours gives the same bits. A message holds at most 2 log2 N totals.
//!
//! In a pass, runs of ranks report to their first, a power of two of those swap by recursive doubling,
//! and they tell their runs the outcome: at most log2 P + 2 steps.
//!
//! ```text
//! 6 ranks:  0   1 ◀ 2   3   4 ◀ 5     then 0 ⇄ 1, 3 ⇄ 4     then 0 ⇄ 3, 1 ⇄ 4
//! ```
//!
//! A rank must know where its part starts, and a pass also adds up the lengths to tell it. Solvers
//! repeat their splits, so a rank guesses, and the pass checks that the guesses fit together. Only if
//! they don't, or a rank did not trust its own, is there a second pass.
//!
//! An op with no laws takes the total from rank to rank instead.

mod splits;

use std::ops::Range;

pub(crate) use splits::Splits;

use super::thresholds::OVERSUBSCRIBED_RUN;
use super::{Hierarchy, broadcast};
use crate::buffer::{Slice, SliceMut};
use crate::op::Part;
use crate::p2p::Link;
use crate::{Reducible, Result};

/// What a message says of the part that its sender stands for.
#[derive(Clone, Copy, Default, Reducible)]
pub(crate) struct Claim {
    start: u64,
    length: u64,
    /// The guesses of its ranks fit together.
    fits: bool,
    /// They fit, and the message has the part's totals.
    is_folded: bool,
}

/// One rank's elements and totals, whose type the algorithm does not know. A message is a packet, with a
/// claim and the first totals, and then the overflow if there is any.
pub(crate) trait Totals {
    /// The number of this rank's elements.
    fn len(&self) -> u64;

    /// Whether the op is grouped by the tree.
    fn is_tree(&self) -> bool;

    /// Fills the packet from `claim` and the totals that are held.
    fn pack(&mut self, claim: Claim);

    fn packet(&mut self) -> SliceMut<'_>;

    /// Takes the packet's totals as received.
    fn unpack(&mut self) -> Claim;

    /// The overflow of the totals that are held, and the room for that of those received.
    fn overflow(&mut self) -> (Slice<'_>, SliceMut<'_>);

    /// Holds the totals of this rank's own elements, which are `part`.
    fn compute(&mut self, part: Part);

    /// Takes in those received, which cover a neighbouring `part`.
    fn join(&mut self, part: Part);

    /// Holds the left fold of the total received, if any, and this rank's own elements.
    fn fold_from_the_left(&mut self);

    /// Combines the totals of the whole array into one.
    fn finish(&mut self);

    /// Holds the totals received instead.
    fn adopt(&mut self);

    /// Holds no totals.
    fn clear(&mut self);
}

impl Claim {
    fn part(self) -> Part {
        self.start..self.start + self.length
    }

    fn followed_by(self, later: Self) -> Self {
        let fits = self.fits && later.fits && self.part().end == later.start;
        let is_folded = fits && self.is_folded && later.is_folded;
        Self { start: self.start, length: self.length + later.length, fits, is_folded }
    }
}

/// One rank's way through a pass.
struct Route {
    leader: usize,
    /// The rest of the run, if this rank leads one.
    followers: Range<usize>,
    run: usize,
    runs: usize,
    size: usize,
}

impl Route {
    fn new(link: &Link<'_>) -> Self {
        let (rank, size) = (link.rank(), link.size());
        let runs = 1
            << if link.is_oversubscribed() { size.div_ceil(OVERSUBSCRIBED_RUN) } else { size }
                .ilog2();
        let run = ((rank + 1) * runs - 1) / size;
        let (leader, end) = (run * size / runs, (run + 1) * size / runs);
        Self {
            leader,
            followers: leader + 1..if rank == leader { end } else { 0 },
            run,
            runs,
            size,
        }
    }

    /// Whom a leader hears from, in turn, and whether it answers at once.
    fn peers(&self) -> impl Iterator<Item = (usize, bool)> {
        let partner = |level: u32| (self.run ^ 1 << level) * self.size / self.runs;
        let partners = (0..self.runs.ilog2()).map(move |level| (partner(level), true));
        self.followers.clone().map(|follower| (follower, false)).chain(partners)
    }
}

/// Afterwards `totals` holds the result, unless the array is empty.
pub(crate) async fn array_fold(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    splits: &Splits,
    totals: &mut dyn Totals,
) -> Result<()> {
    if !totals.is_tree() {
        return from_rank_to_rank(link, hierarchy, totals).await;
    }
    let guess = splits.guess(link.rank(), totals.len());
    let outcome = pass(link, totals, guess).await?;
    splits.learn(outcome);
    if !outcome.is_folded {
        pass(link, totals, Claim { fits: true, is_folded: true, ..outcome }).await?;
    }
    Ok(())
}

/// Gives this rank's true part, with the flags of the whole array. Rank 0 always guesses right, so
/// guesses that fit are the truth.
async fn pass(link: &Link<'_>, totals: &mut dyn Totals, own: Claim) -> Result<Claim> {
    let route = Route::new(link);
    if own.is_folded {
        totals.compute(own.part());
    }
    if link.rank() != route.leader {
        send(link, route.leader, own, totals)?;
        let outcome = receive(link, route.leader, totals).await?;
        totals.adopt();
        return Ok(outcome);
    }
    let (mut claim, mut start, mut lengths) = (own, 0, [0; 2 * OVERSUBSCRIBED_RUN]);
    for (peer, swaps) in route.peers() {
        if swaps {
            send(link, peer, claim, totals)?;
        }
        let theirs = receive(link, peer, totals).await?;
        if !swaps {
            lengths[peer - route.followers.start] = theirs.length;
        }
        if peer < link.rank() {
            (claim, start) = (theirs.followed_by(claim), start + theirs.length);
        } else {
            claim = claim.followed_by(theirs);
        }
        if claim.is_folded { totals.join(theirs.part()) } else { totals.clear() }
    }
    totals.finish();
    let outcome = Claim { start, length: own.length, ..claim };
    let mut answer = outcome;
    for (follower, length) in route.followers.zip(lengths) {
        answer = Claim { start: answer.part().end, length, ..claim };
        send(link, follower, answer, totals)?;
    }
    Ok(outcome)
}

fn send(link: &Link<'_>, peer: usize, claim: Claim, totals: &mut dyn Totals) -> Result<()> {
    totals.pack(claim);
    link.send_copy(peer, totals.packet().shared())?;
    let (overflow, _) = totals.overflow();
    if overflow.len() > 0 { link.send_copy(peer, overflow) } else { Ok(()) }
}

async fn receive(link: &Link<'_>, peer: usize, totals: &mut dyn Totals) -> Result<Claim> {
    link.recv(peer, totals.packet()).await?;
    let claim = totals.unpack();
    let (_, room) = totals.overflow();
    if room.len() > 0 {
        link.recv(peer, room).await?;
    }
    Ok(claim)
}

async fn from_rank_to_rank(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    totals: &mut dyn Totals,
) -> Result<()> {
    let (rank, last) = (link.rank(), link.size() - 1);
    if rank > 0 {
        receive(link, rank - 1, totals).await?;
    }
    totals.fold_from_the_left();
    if rank < last {
        send(link, rank + 1, Claim::default(), totals)?;
    } else {
        totals.pack(Claim::default());
    }
    broadcast(link, hierarchy, totals.packet(), last).await?;
    totals.unpack();
    let (overflow, mut room) = totals.overflow();
    if room.len() > 0 {
        if rank == last {
            room.copy_from(overflow);
        }
        broadcast(link, hierarchy, room, last).await?;
    }
    totals.adopt();
    Ok(())
}
