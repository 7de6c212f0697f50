//! Which ranks share a host.

use std::collections::HashMap;
use std::hash::Hash;

/// Where each world rank runs. The ranks of a *host* share memory. A *node* is one computer, by which
/// reductions group their operands: one host, or several if its processes can't share memory.
#[derive(Debug)]
pub struct Placement {
    local_ranks: Box<[LocalRank]>,
    /// The world ranks, host by host and ascending in each. Hosts go in the order of their lowest ranks.
    ranks: Box<[u32]>,
    /// Where each host's ranks start, and where the last one's end.
    starts: Box<[u32]>,
    /// The lowest host of each host's node, or nothing if each is a node.
    nodes: Box<[u32]>,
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
        let local_ranks: Box<[_]> = host_of_each_rank.into_iter().map(place).collect();
        (1..starts.len()).for_each(|host| starts[host] += starts[host - 1]);
        let mut ranks: Box<[_]> = vec![0; local_ranks.len()].into();
        for (rank, LocalRank { host, index }) in local_ranks.iter().enumerate() {
            ranks[(starts[*host as usize] + index) as usize] = rank as u32;
        }
        Self { local_ranks, ranks, starts: starts.into(), nodes: Box::default() }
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
