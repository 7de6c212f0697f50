//! Pretend hosts.

use std::str::FromStr;

/// How [`Job::pretend_hosts`](super::Job::pretend_hosts) assigns ranks to hosts. Each variant holds
/// the number of hosts. If there are fewer ranks than that, each rank has its own host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hosts {
    /// Consecutive ranks share a host, and the hosts' sizes differ by one at most.
    Blocks(usize),
    /// Rank `r` is on host `r % hosts`.
    RoundRobin(usize),
}

impl Hosts {
    pub(super) const SYNTAX: &str = "a number of hosts, such as 2, blocks:2 or round-robin:2";

    pub(super) fn count(self) -> usize {
        let (Self::Blocks(hosts) | Self::RoundRobin(hosts)) = self;
        hosts
    }

    /// The host of `rank` among `size` ranks.
    pub(super) fn of(self, rank: usize, size: usize) -> usize {
        match self {
            Self::Blocks(hosts) => rank * hosts.min(size) / size,
            Self::RoundRobin(hosts) => rank % hosts,
        }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let (layout, count) = text.split_once(':').unwrap_or(("blocks", text));
        let count = std::num::NonZero::<usize>::from_str(count.trim()).ok()?.get();
        match layout.trim().to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "blocks" | "block" => Some(Self::Blocks(count)),
            "roundrobin" | "cyclic" => Some(Self::RoundRobin(count)),
            _ => None,
        }
    }
}
