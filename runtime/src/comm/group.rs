//! Groups: ordered sets of ranks. Nothing here communicates.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Comm, Messenger};
use crate::Result;
use crate::error::error;
use crate::transport::Placement;

/// An ordered set of the job's ranks, from which [`Comm::create`] makes a communicator. Its methods
/// are local: none communicates.
///
/// ```
/// reducible::threads(4, |world| {
///     let even = world.group().include((0..4).step_by(2))?;
///     let odd = world.group().difference(&even);
///     assert_eq!(odd.translate_ranks([0, 1], &world.group())?, [Some(1), Some(3)]);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "MPI_Group")]
pub struct Group {
    /// World ranks.
    pub(super) members: Arc<[u32]>,
    /// The world rank of the rank that holds this.
    holder: u32,
    /// Identifies the job by its address: each job has exactly one.
    placement: Arc<Placement>,
}

/// The result of comparing two groups or communicators. The variants are ordered from most alike to
/// least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Handles of one communicator, or groups with the same members in the same order.
    #[doc(alias = "MPI_IDENT")]
    Identical,
    /// Separate communicators with the same members in the same order.
    Congruent,
    /// The same members in another order.
    Similar,
    /// Different members.
    Unequal,
}

impl Messenger {
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.context == other.context && self.engine.identity() == other.engine.identity()
    }

    pub(super) fn group_of(&self, members: &Arc<[u32]>) -> Group {
        Group {
            members: members.clone(),
            holder: self.engine.rank() as u32,
            placement: self.engine.placement().clone(),
        }
    }
}

impl Comm {
    /// The ranks of this communicator.
    #[doc(alias = "MPI_Comm_group")]
    pub fn group(&self) -> Group {
        self.group_of(&self.peers)
    }

    /// Compares two communicators. It is not a collective.
    ///
    /// ```
    /// use reducible::Likeness;
    ///
    /// reducible::threads(2, |world| {
    ///     assert_eq!(world.compare(&world.clone()), Likeness::Identical);
    ///     assert_eq!(world.compare(&world.dup()?), Likeness::Congruent);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[doc(alias = "MPI_Comm_compare")]
    pub fn compare(&self, other: &Comm) -> Likeness {
        if self.is_same_as(other) {
            return Likeness::Identical;
        }
        self.group().compare(&other.group()).max(Likeness::Congruent)
    }
}

impl Group {
    /// The number of members.
    #[doc(alias = "MPI_Group_size")]
    pub fn size(&self) -> usize {
        self.members.len()
    }

    /// This rank's number in the group, if it is a member.
    #[doc(alias = "MPI_Group_rank")]
    pub fn rank(&self) -> Option<usize> {
        self.rank_of(self.holder as usize)
    }

    pub(super) fn rank_of(&self, world_rank: usize) -> Option<usize> {
        self.members.iter().position(|&member| member as usize == world_rank)
    }

    pub(super) fn shares_job_with(&self, other: &Group) -> bool {
        Arc::ptr_eq(&self.placement, &other.placement)
    }

    /// Converts ranks of this group to the ranks that the same members have in `other`. A member
    /// that is not in `other` gives `None`.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if a rank is not less than
    /// [`size`](Self::size).
    #[doc(alias = "MPI_Group_translate_ranks")]
    pub fn translate_ranks(
        &self,
        ranks: impl IntoIterator<Item = usize>,
        other: &Group,
    ) -> Result<Vec<Option<usize>>> {
        let there = other.ranks_by_member();
        let translate = |rank| Ok(there.get(&self.member("translate_ranks", rank)?).copied());
        ranks.into_iter().map(translate).collect()
    }

    /// Compares two groups. The result is never [`Likeness::Congruent`].
    #[doc(alias = "MPI_Group_compare")]
    pub fn compare(&self, other: &Group) -> Likeness {
        if !self.shares_job_with(other) {
            Likeness::Unequal
        } else if self.members == other.members {
            Likeness::Identical
        } else if self.size() == other.size() && self.difference(other).size() == 0 {
            Likeness::Similar
        } else {
            Likeness::Unequal
        }
    }

    /// This group's members, then the rest of `other`'s.
    #[doc(alias = "MPI_Group_union")]
    pub fn union(&self, other: &Group) -> Group {
        self.with(self.members.iter().chain(&*other.difference(self).members).copied())
    }

    /// The members that `other` has too, in this group's order.
    #[doc(alias = "MPI_Group_intersection")]
    pub fn intersection(&self, other: &Group) -> Group {
        self.difference(&self.difference(other))
    }

    /// The members that `other` lacks, in this group's order.
    #[doc(alias = "MPI_Group_difference")]
    pub fn difference(&self, other: &Group) -> Group {
        let there = other.ranks_by_member();
        self.with(self.members.iter().copied().filter(|member| !there.contains_key(member)))
    }

    /// The group of these ranks of `self`, in the order given.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if a rank is repeated, or is not less
    /// than [`size`](Self::size).
    #[doc(alias = "MPI_Group_incl", alias = "MPI_Group_range_incl")]
    pub fn include(&self, ranks: impl IntoIterator<Item = usize>) -> Result<Group> {
        self.pick("include", ranks)
    }

    /// The group without these ranks. It fails as [`include`](Self::include) does.
    #[doc(alias = "MPI_Group_excl", alias = "MPI_Group_range_excl")]
    pub fn exclude(&self, ranks: impl IntoIterator<Item = usize>) -> Result<Group> {
        Ok(self.difference(&self.pick("exclude", ranks)?))
    }

    fn pick(&self, call: &str, ranks: impl IntoIterator<Item = usize>) -> Result<Group> {
        let mut is_taken = vec![false; self.size()];
        let take = |rank| {
            let member = self.member(call, rank)?;
            if std::mem::replace(&mut is_taken[rank], true) {
                return Err(error!(InvalidArgument, "{call}: rank {rank} is named twice"));
            }
            Ok(member)
        };
        Ok(self.with(ranks.into_iter().map(take).collect::<Result<Vec<_>>>()?))
    }

    fn member(&self, call: &str, rank: usize) -> Result<u32> {
        self.members.get(rank).copied().ok_or_else(|| {
            error!(InvalidArgument, "{call}: rank {rank} is not among the {} ranks", self.size())
        })
    }

    fn with(&self, members: impl IntoIterator<Item = u32>) -> Group {
        Group { members: members.into_iter().collect(), ..self.clone() }
    }

    pub(super) fn ranks_by_member(&self) -> FxHashMap<u32, usize> {
        self.members.iter().copied().zip(0..).collect()
    }
}

impl std::fmt::Debug for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Group(world ranks {:?})", self.members)
    }
}
