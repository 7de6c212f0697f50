//! How a communicator's ranks lie on hosts.

use super::counts::wrap;
use crate::op::Reduction;
use crate::p2p::Link;
use crate::transport::Placement;

/// The groupings that let a collective cross between hosts only through one leader in each group.
#[derive(Default)]
pub(crate) struct Tiers {
    by_host: Option<Tier>,
    /// A group is a run of consecutive ranks on one host, so rank order is kept.
    by_run: Option<Tier>,
}

/// Ranks in groups. A group's leader is its lowest rank, and groups go in their leaders' order.
pub(super) struct Tier {
    groups: Placement,
    /// The world ranks of this rank's group.
    members: Vec<u32>,
    /// The world rank of each leader.
    leaders: Vec<u32>,
    /// The world rank of this rank's [`counterpart`](Self::counterpart) in each group.
    lane: Vec<u32>,
    /// The least and the greatest size of a group.
    sizes: [usize; 2],
    rank: usize,
}

impl Tiers {
    pub fn new(placement: &Placement, members: &[u32], rank: usize) -> Self {
        if placement.host_count() == 1 {
            return Self::default();
        }
        let hosts: Vec<u32> =
            members.iter().map(|&member| placement.node_of(member as usize)).collect();
        let runs = hosts
            .chunk_by(|a, b| a == b)
            .enumerate()
            .flat_map(|(run, ranks)| ranks.iter().map(move |_| run));
        Self {
            by_host: Tier::new(Placement::new(&hosts), members, rank),
            by_run: Tier::new(Placement::new(runs), members, rank),
        }
    }

    /// The grouping for data that only moves.
    #[inline(always)]
    pub(super) fn by_host(&self) -> Option<&Tier> {
        self.by_host.as_ref()
    }

    /// The first of the consecutive ranks on one host that `rank` is among, if there are several hosts.
    #[inline(always)]
    pub(super) fn start_of_run(&self, rank: usize) -> usize {
        self.by_run.as_ref().map_or(rank, |runs| rank - runs.seat(rank).1)
    }

    /// The grouping that an op's laws allow.
    #[inline(always)]
    pub(super) fn allowed_by(&self, op: &Reduction) -> Option<&Tier> {
        let laws = op.laws;
        let tier = if laws.commutative.is_claimed() { &self.by_host } else { &self.by_run };
        tier.as_ref().filter(|_| laws.associative.is_claimed() && !op.tree)
    }
}

impl Tier {
    /// `None` if the grouping is flat: one group, or one rank in each.
    fn new(groups: Placement, members: &[u32], rank: usize) -> Option<Self> {
        if !(2..members.len()).contains(&groups.host_count()) {
            return None;
        }
        let (seat, world_rank) = (groups.local_rank(rank), |rank: &u32| members[*rank as usize]);
        let all = || (0..groups.host_count() as u32).map(|group| groups.ranks_on(group));
        let widen = |[least, most]: [usize; 2], ranks: &[u32]| {
            [least.min(ranks.len()), most.max(ranks.len())]
        };
        Some(Self {
            members: groups.ranks_on(seat.host).iter().map(world_rank).collect(),
            leaders: all().map(|ranks| world_rank(&ranks[0])).collect(),
            lane: all()
                .map(|ranks| world_rank(&ranks[seat.index as usize % ranks.len()]))
                .collect(),
            sizes: all().fold([usize::MAX, 0], widen),
            groups,
            rank,
        })
    }

    /// The group of a rank, and its index there.
    pub fn seat(&self, rank: usize) -> (usize, usize) {
        let seat = self.groups.local_rank(rank);
        (seat.host as usize, seat.index as usize)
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
        link.among(&self.members, self.seat(self.rank).1)
    }

    /// The least and the greatest size of a group.
    pub fn sizes(&self) -> [usize; 2] {
        self.sizes
    }

    /// The index of the rank that stands for `rank` in this rank's group.
    pub fn counterpart(&self, rank: usize) -> usize {
        self.seat(rank).1 % self.members.len()
    }

    /// The call among this rank and its counterparts, one from each group.
    pub fn lane<'a>(&'a self, link: &Link<'a>) -> Link<'a> {
        link.among(&self.lane, self.seat(self.rank).0)
    }

    /// The call among the leaders, if this rank is one.
    pub fn leaders<'a>(&'a self, link: &Link<'a>) -> Option<Link<'a>> {
        let (group, index) = self.seat(self.rank);
        (index == 0).then(|| link.among(&self.leaders, group))
    }
}

/// The ranks from `first` on, host by host, round and round.
pub(super) fn circle(
    tier: Option<&Tier>,
    first: usize,
    size: usize,
) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(first), move |&rank| {
        let Some(tier) = tier else { return Some(wrap(rank + 1, size)) };
        let (host, index) = tier.seat(rank);
        let next_host = || &tier.ranks_in(wrap(host + 1, tier.group_count()))[0];
        Some(*tier.ranks_in(host).get(index + 1).unwrap_or_else(next_host) as usize)
    })
}
