//! Which ranks share a host.

use std::collections::HashMap;
use std::hash::Hash;

/// Where each world rank runs.
#[derive(Debug)]
pub struct Placement {
    seats: Vec<Seat>,
    /// The world ranks of each host, ascending. Hosts go in the order of their lowest ranks.
    hosts: Vec<Vec<u32>>,
}

/// A rank's host, and its index among the ranks there.
#[derive(Clone, Copy, Debug)]
pub struct Seat {
    pub host: u32,
    pub index: u32,
}

impl Placement {
    /// Ranks with equal keys share a host.
    pub fn new<K: Hash + Eq>(host_of_each_rank: impl IntoIterator<Item = K>) -> Self {
        let mut numbers = HashMap::new();
        let mut placement = Self { seats: Vec::new(), hosts: Vec::new() };
        for (rank, key) in host_of_each_rank.into_iter().enumerate() {
            let host = *numbers.entry(key).or_insert_with(|| {
                placement.hosts.push(Vec::new());
                placement.hosts.len() - 1
            });
            let ranks = &mut placement.hosts[host];
            placement.seats.push(Seat { host: host as u32, index: ranks.len() as u32 });
            ranks.push(rank as u32);
        }
        placement
    }

    pub fn size(&self) -> usize {
        self.seats.len()
    }

    pub fn host_count(&self) -> usize {
        self.hosts.len()
    }

    #[inline(always)]
    pub fn seat(&self, rank: usize) -> Seat {
        self.seats[rank]
    }

    pub fn ranks_on(&self, host: u32) -> &[u32] {
        &self.hosts[host as usize]
    }
}
