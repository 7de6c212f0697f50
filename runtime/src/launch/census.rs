//! The processes of a job find out which of them share a host, and set up its memory.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Hosts;
use crate::Result;
use crate::error::error;
use crate::transport::mpi::Team;
use crate::transport::{Cause, Failure, Host, Placement, cores, os};

/// Room for 2,048 cores. On a larger machine all ranks are taken to be bound alike.
const MASK_WORDS: usize = 32;
const ENTRY_WORDS: usize = 4 + MASK_WORDS;

/// What a process says of itself.
struct Entry {
    version: u64,
    machine: u64,
    host: u64,
    /// How many cores' time it may use, which a container's quota can make fewer than its mask has.
    cores: u64,
    mask: [u64; MASK_WORDS],
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn cores_in(mask: &[u64; MASK_WORDS]) -> usize {
    mask.iter().map(|word| word.count_ones() as usize).sum()
}

impl Entry {
    fn own(team: &Team, pretend: Hosts) -> Self {
        // A process that can't tell where it runs is a host of its own, which is always right.
        let alone = |_| format!("rank {}", team.rank);
        let machine = os::machine().unwrap_or_else(alone);
        let host =
            (&machine, os::neighbourhood().unwrap_or_else(alone), pretend.of(team.rank, team.size));
        let mut mask = [0; MASK_WORDS];
        if os::affinity(&mut mask).is_err() {
            mask = [u64::MAX; MASK_WORDS];
        }
        let version = env!("CARGO_PKG_VERSION")
            .bytes()
            .fold(0u64, |sum, byte| sum.rotate_left(8) ^ u64::from(byte));
        Self { version, machine: hash(&machine), host: hash(host), cores: cores() as u64, mask }
    }

    fn encode(&self) -> [u64; ENTRY_WORDS] {
        let mut words = [0; ENTRY_WORDS];
        words[..4].copy_from_slice(&[self.version, self.machine, self.host, self.cores]);
        words[4..].copy_from_slice(&self.mask);
        words
    }

    fn decode([version, machine, host, cores, mask @ ..]: [u64; ENTRY_WORDS]) -> Self {
        Self { version, machine, host, cores, mask }
    }
}

/// Whether some of a machine's ranks must share a core: more of them are confined to one rank's cores,
/// or to all the ranks' cores, than those can run.
fn is_oversubscribed(ranks: &[&Entry]) -> bool {
    let all = std::array::from_fn(|word| ranks.iter().fold(0, |all, rank| all | rank.mask[word]));
    let confined_to = |outer: &Entry| {
        let is_inside = |rank: &&&Entry| {
            rank.mask.iter().zip(outer.mask).all(|(word, outer)| word & !outer == 0)
        };
        ranks.iter().filter(is_inside).count()
    };
    ranks.len() > cores_in(&all) || ranks.iter().any(|rank| confined_to(rank) > rank.cores as usize)
}

/// Gives the value of a step that succeeded on every rank, or else the same failure on all.
fn together<T>(team: &Team, outcome: Result<T>) -> Result<T, Failure> {
    match team.first_error(&outcome) {
        Ok(Some((rank, message))) => Err(Failure { cause: Cause::Transport, rank, message }),
        Ok(None) => alone(team, outcome),
        Err(error) => alone(team, Err(error)),
    }
}

fn alone<T>(team: &Team, outcome: Result<T>) -> Result<T, Failure> {
    outcome.map_err(|error| Failure {
        cause: Cause::Transport,
        rank: team.rank,
        message: error.to_string(),
    })
}

/// Where every rank runs, and this rank's host. It is collective.
pub(super) fn take(team: &Team, pretend: Hosts) -> Result<(Placement, Host), Failure> {
    let entries = alone(team, team.gather(Entry::own(team, pretend).encode()))?;
    let entries: Vec<_> = entries.into_iter().map(Entry::decode).collect();
    let own = &entries[team.rank];
    let placement = Placement::new(entries.iter().map(|entry| entry.host));
    let neighbours = placement.ranks_on(placement.local_rank(team.rank).host);
    let (ranks, leader) = (neighbours.len(), neighbours[0] as usize);

    let created = if own.version != entries[0].version {
        let (rank, version) = (team.rank, env!("CARGO_PKG_VERSION"));
        Err(error!(
            Transport,
            "rank {rank} was built with reducible {version}, and rank 0 with another version"
        ))
    } else if ranks == 1 {
        Host::for_threads(1).map(|host| Some((host, [0; 2])))
    } else {
        (team.rank == leader).then(|| Host::create_shared(ranks)).transpose()
    };
    let created = together(team, created)?;
    let on_machine: Vec<_> = entries.iter().filter(|entry| entry.machine == own.machine).collect();
    let [process, file] = created.as_ref().map_or([0; 2], |(_, name)| *name);
    let cards = alone(team, team.gather([process, file, is_oversubscribed(&on_machine).into()]))?;
    let [process, file, _] = cards[leader];
    let host =
        created.map_or_else(|| Host::join_shared(ranks, [process, file]), |(host, _)| Ok(host));
    let mut host = together(team, host)?;

    host.oversubscribed = cards.iter().any(|&[.., is_oversubscribed]| is_oversubscribed != 0);
    Ok((placement, host))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn oversubscribed(masks: &[u64], quota: u64) -> bool {
        let entry = |&first: &u64| {
            let mask = std::array::from_fn(|word| if word == 0 { first } else { 0 });
            Entry {
                version: 0,
                machine: 0,
                host: 0,
                cores: quota.min(cores_in(&mask) as u64),
                mask,
            }
        };
        let entries: Vec<_> = masks.iter().map(entry).collect();
        is_oversubscribed(&entries.iter().collect::<Vec<_>>())
    }

    #[test]
    fn crowding_follows_the_bindings() {
        assert!(!oversubscribed(&[0b01, 0b10], 64), "bound to a core each");
        assert!(!oversubscribed(&[0b11, 0b11], 64), "unbound");
        assert!(!oversubscribed(&[0b0011, 0b0011, 0b1100, 0b1100], 64), "bound to sockets");
        assert!(oversubscribed(&[0b11, 0b11, 0b11], 64), "oversubscribed");
        assert!(oversubscribed(&[0b0001, 0b0001, 0b1110], 64), "two bound to one core");
        assert!(oversubscribed(&[0b011, 0b110, 0b101, 0b011], 64), "overlapping");
        assert!(oversubscribed(&[0xff; 4], 2), "under a quota");
    }
}
