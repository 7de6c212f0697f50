//! Which ranks share a host.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

/// Where each world rank runs. The ranks of a *host* share memory. A *node* is one computer, by which
/// reductions group their operands: one host, or several if its processes can't share memory.
///
/// It takes at most 16 bytes a rank and a few a host. Clones and communicators share its tables.
#[derive(Clone, Debug)]
pub struct Placement {
    local_ranks: Arc<[LocalRank]>,
    /// The world ranks in order.
    everyone: Arc<[u32]>,
    /// The world ranks, host by host and ascending in each. Hosts go in the order of their lowest ranks.
    ranks: Arc<[u32]>,
    /// Where each host's ranks start, and where the last one's end.
    starts: Arc<[u32]>,
    /// The lowest host of each host's node, or nothing if each is a node.
    nodes: Arc<[u32]>,
    /// Whether each host has more ranks than cores, or nothing if none has.
    oversubscribed: Arc<[bool]>,
}

/// A rank's host, and its index among the ranks there.
#[derive(Clone, Copy, Debug)]
pub struct LocalRank {
    pub host: u32,
    pub index: u32,
}

impl Placement {
    /// Ranks with equal keys share a host.
    pub fn new<K: Hash + Eq>(host_of_each_rank: impl IntoIterator<Item = K>) -> Self {
        let (mut numbers, mut starts) = (HashMap::new(), vec![0]);
        let place = |key| {
            let host = *numbers.entry(key).or_insert_with(|| {
                starts.push(0);
                starts.len() - 2
            });
            starts[host + 1] += 1;
            LocalRank { host: host as u32, index: starts[host + 1] - 1 }
        };
        let local_ranks: Arc<[_]> = host_of_each_rank.into_iter().map(place).collect();
        (1..starts.len()).for_each(|host| starts[host] += starts[host - 1]);
        let mut ranks: Box<[_]> = vec![0; local_ranks.len()].into();
        for (rank, LocalRank { host, index }) in local_ranks.iter().enumerate() {
            ranks[(starts[*host as usize] + index) as usize] = rank as u32;
        }
        let everyone: Arc<[u32]> = (0..ranks.len() as u32).collect();
        let ranks = if ranks.is_sorted() { everyone.clone() } else { ranks.into() };
        let (nodes, oversubscribed) = Default::default();
        Self { local_ranks, everyone, ranks, starts: starts.into(), nodes, oversubscribed }
    }

    /// Marks the hosts whose lowest ranks are oversubscribed.
    pub fn with_oversubscription(mut self, is_oversubscribed: impl Fn(usize) -> bool) -> Self {
        let hosts = 0..self.host_count() as u32;
        let marks = hosts.map(|host| is_oversubscribed(self.ranks_on(host)[0] as usize));
        if marks.clone().any(|mark| mark) {
            self.oversubscribed = marks.collect();
        }
        self
    }

    /// Whether some ranks should use the algorithms for shared cores. It looks only at the first and the
    /// last, so it is quick, all of them agree, and one host does not decide for the ranks of others.
    #[inline(always)]
    pub fn is_oversubscribed(&self, ranks: &[u32]) -> bool {
        let is_marked =
            |rank: &u32| self.oversubscribed[self.local_rank(*rank as usize).host as usize];
        !self.oversubscribed.is_empty()
            && ranks.first().into_iter().chain(ranks.last()).all(is_marked)
    }

    /// Joins hosts into nodes, given the lowest rank of any rank's node.
    pub fn with_nodes(mut self, leader_of: impl Fn(usize) -> usize) -> Self {
        let hosts = 0..self.host_count() as u32;
        let node = |host| self.local_rank(leader_of(self.ranks_on(host)[0] as usize)).host;
        if hosts.clone().any(|host| node(host) != host) {
            self.nodes = hosts.map(node).collect();
        }
        self
    }

    pub fn size(&self) -> usize {
        self.local_ranks.len()
    }

    pub fn everyone(&self) -> &Arc<[u32]> {
        &self.everyone
    }

    /// Where a rank comes when the ranks go host by host.
    pub fn position_of(&self, rank: usize) -> usize {
        let LocalRank { host, index } = self.local_rank(rank);
        (self.starts[host as usize] + index) as usize
    }

    pub fn rank_at(&self, position: usize) -> usize {
        self.ranks[position] as usize
    }

    pub fn host_count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn local_rank(&self, rank: usize) -> LocalRank {
        self.local_ranks[rank]
    }

    pub fn is_host_each_node(&self) -> bool {
        self.nodes.is_empty()
    }

    /// A number that is equal for the ranks of one node.
    pub fn node_of(&self, rank: usize) -> u32 {
        let host = self.local_rank(rank).host;
        self.nodes.get(host as usize).copied().unwrap_or(host)
    }

    #[inline]
    pub fn ranks_on(&self, host: u32) -> &[u32] {
        &self.ranks[self.starts[host as usize] as usize..self.starts[host as usize + 1] as usize]
    }
}
