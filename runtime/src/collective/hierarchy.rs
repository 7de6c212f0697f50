//! How a communicator's ranks lie on hosts.

use std::sync::{Arc, OnceLock};

use super::counts::wrap;
use crate::op::Reduction;
use crate::p2p::Link;
use crate::transport::Placement;

/// The groupings that let a collective cross between hosts as little as it can. A clone shares their
/// tables, and those of the whole job are the placement's own.
#[derive(Clone, Default)]
pub(crate) struct Hierarchy {
    by_host: Option<Arc<Grouping>>,
    /// A group is a run of consecutive ranks on one host, so rank order is kept.
    by_run: Option<Arc<Grouping>>,
}

/// Ranks in groups. A group's leader is its lowest rank, and groups go in their leaders' order. A *lane*
/// has one rank of each group.
pub(super) struct Grouping {
    groups: Placement,
    /// The world ranks of this rank's group.
    members: Box<[u32]>,
    /// The world ranks of this rank's lane, once a call has used it.
    lane: OnceLock<Box<[u32]>>,
    /// The least and the greatest size of a group.
    sizes: [usize; 2],
    rank: usize,
}

impl Hierarchy {
    pub fn new(placement: &Placement, members: &Arc<[u32]>, rank: usize) -> Self {
        if placement.host_count() == 1 {
            return Self::default();
        }
        let node = |member: &u32| placement.node_of(*member as usize);
        let hosts = if Arc::ptr_eq(members, placement.everyone()) && placement.is_host_each_node() {
            placement.clone()
        } else {
            Placement::new(members.iter().map(node))
        };
        let runs = || members.chunk_by(|a, b| node(a) == node(b));
        let (host_count, by_host) = (hosts.host_count(), Grouping::new(hosts, members, rank));
        let by_run = match runs().count() {
            count if count == host_count => by_host.clone(),
            count if count == members.len() => None,
            _ => {
                let numbers =
                    runs().enumerate().flat_map(|(run, ranks)| ranks.iter().map(move |_| run));
                Grouping::new(Placement::new(numbers), members, rank)
            }
        };
        Self { by_host, by_run }
    }

    /// The grouping for data that only moves.
    #[inline(always)]
    pub(super) fn by_host(&self) -> Option<&Grouping> {
        self.by_host.as_deref()
    }

    /// The first of the consecutive ranks on one host that `rank` is among, if there are several hosts.
    #[inline(always)]
    pub(super) fn start_of_run(&self, rank: usize) -> usize {
        self.by_run.as_ref().map_or(rank, |runs| rank - runs.locate(rank).1)
    }

    /// The grouping that an op's laws allow.
    #[inline(always)]
    pub(super) fn allowed_by(&self, op: &Reduction) -> Option<&Grouping> {
        let laws = op.laws;
        let grouping = if laws.commutative.is_claimed() { &self.by_host } else { &self.by_run };
        grouping.as_deref().filter(|_| laws.associative.is_claimed() && !op.tree)
    }
}

impl Grouping {
    /// `None` if the grouping is flat: one group, or one rank in each.
    fn new(groups: Placement, members: &[u32], rank: usize) -> Option<Arc<Self>> {
        if !(2..members.len()).contains(&groups.host_count()) {
            return None;
        }
        let sizes = (0..groups.host_count() as u32).map(|group| groups.ranks_on(group).len());
        let own = groups.ranks_on(groups.local_rank(rank).host);
        Some(Arc::new(Self {
            members: own.iter().map(|&rank| members[rank as usize]).collect(),
            lane: OnceLock::new(),
            sizes: [sizes.clone().min()?, sizes.max()?],
            groups,
            rank,
        }))
    }

    /// The group of a rank, and its index there.
    pub fn locate(&self, rank: usize) -> (usize, usize) {
        let place = self.groups.local_rank(rank);
        (place.host as usize, place.index as usize)
    }

    pub fn group_count(&self) -> usize {
        self.groups.host_count()
    }

    /// The ranks of a group, ascending.
    pub fn ranks_in(&self, group: usize) -> &[u32] {
        self.groups.ranks_on(group as u32)
    }

    /// The call among this rank's group.
    pub fn group<'a>(&'a self, link: &Link<'a>) -> Link<'a> {
        link.among(&self.members, self.locate(self.rank).1)
    }

    /// The least and the greatest size of a group.
    pub fn sizes(&self) -> [usize; 2] {
        self.sizes
    }

    /// The index of the rank that stands for `rank` in this rank's group.
    pub fn counterpart(&self, rank: usize) -> usize {
        self.locate(rank).1 % self.members.len()
    }

    /// The world rank of one rank of each group, at the index that `pick` gives for the group's size.
    pub fn one_of_each(
        &self,
        link: &Link<'_>,
        pick: impl Fn(usize) -> usize,
    ) -> impl Iterator<Item = u32> {
        let groups = (0..self.group_count()).map(|group| self.ranks_in(group));
        groups.map(move |ranks| link.world_rank(ranks[pick(ranks.len())] as usize) as u32)
    }

    /// The call among this rank and its counterparts.
    pub fn lane<'a>(&'a self, link: &Link<'a>) -> Link<'a> {
        let (group, index) = self.locate(self.rank);
        let lane = self.lane.get_or_init(|| self.one_of_each(link, |size| index % size).collect());
        link.among(lane, group)
    }

    /// The call among the leaders, if this rank is one.
    pub fn leaders<'a>(&'a self, link: &Link<'a>) -> Option<Link<'a>> {
        (self.locate(self.rank).1 == 0).then(|| self.lane(link))
    }
}

/// Where a rank comes when the ranks go host by host.
#[inline(always)]
pub(super) fn position_of(grouping: Option<&Grouping>, rank: usize) -> usize {
    grouping.map_or(rank, |grouping| grouping.groups.position_of(rank))
}

/// The ranks from the position `first` on, host by host, round and round.
#[inline(always)]
pub(super) fn circle(
    grouping: Option<&Grouping>,
    first: usize,
    size: usize,
) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(first), move |&position| Some(wrap(position + 1, size)))
        .map(move |position| grouping.map_or(position, |it| it.groups.rank_at(position)))
}
