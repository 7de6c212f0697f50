//! Which ranks share a host.

use std::collections::HashMap;
use std::hash::Hash;

/// Where each world rank runs.
#[derive(Debug)]
pub struct Placement {
    local_ranks: Vec<LocalRank>,
    /// The world ranks of each host, ascending. Hosts go in the order of their lowest ranks.
    hosts: Vec<Vec<u32>>,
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
        let mut numbers = HashMap::new();
        let mut placement = Self { local_ranks: Vec::new(), hosts: Vec::new() };
        for (rank, key) in host_of_each_rank.into_iter().enumerate() {
            let host = *numbers.entry(key).or_insert_with(|| {
                placement.hosts.push(Vec::new());
                placement.hosts.len() - 1
            });
            let ranks = &mut placement.hosts[host];
            placement.local_ranks.push(LocalRank { host: host as u32, index: ranks.len() as u32 });
            ranks.push(rank as u32);
        }
        placement
    }

    pub fn size(&self) -> usize {
        self.local_ranks.len()
    }

    pub fn host_count(&self) -> usize {
        self.hosts.len()
    }

    #[inline(always)]
    pub fn local_rank(&self, rank: usize) -> LocalRank {
        self.local_ranks[rank]
    }

    pub fn ranks_on(&self, host: u32) -> &[u32] {
        &self.hosts[host as usize]
    }
}
