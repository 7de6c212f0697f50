//! The processes of a job find out which of them share a host, and set up its memory.
//!
//! Only the processes of one machine exchange full entries. The whole job then gathers 8 bytes from
//! each rank, from which it builds its [`Placement`].

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Once;

use super::Hosts;
use crate::Result;
use crate::transport::mpi::Team;
use crate::transport::{Cause, Failure, Host, Placement, SegmentName, cores, os};

/// Room for 2,048 cores. On a larger machine all ranks are taken to be bound alike.
const MASK_WORDS: usize = 32;
const ENTRY_WORDS: usize = 5 + MASK_WORDS;
/// Marks the word of a rank whose machine is oversubscribed. MPI's ranks leave this bit free.
const OVERSUBSCRIBED: u32 = 1 << 31;

const APART: &str = "they differ in their user, or in their IPC or PID namespace";

/// What a process tells the others on its machine.
#[derive(Default)]
struct Entry {
    rank: u64,
    machine: u64,
    node: u64,
    /// It is equal for the processes of a node that should be able to share memory.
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
        // A process that can't tell where it runs becomes a host of its own, which is always
        // correct.
        let alone = |_| format!("rank {}", team.rank);
        let machine = os::machine().unwrap_or_else(alone);
        let name = os::host_name().unwrap_or_else(alone);
        let node = hash((&machine, name, pretend.of(team.rank, team.size)));
        let mut mask = [0; MASK_WORDS];
        if os::affinity(&mut mask).is_err() {
            mask = [u64::MAX; MASK_WORDS];
        }
        Self {
            rank: team.rank as u64,
            machine: hash(&machine),
            node,
            host: hash((node, os::neighbourhood())),
            cores: cores() as u64,
            mask,
        }
    }

    fn encode(&self) -> [u64; ENTRY_WORDS] {
        let mut words = [0; ENTRY_WORDS];
        words[..5].copy_from_slice(&[self.rank, self.machine, self.node, self.host, self.cores]);
        words[5..].copy_from_slice(&self.mask);
        words
    }

    fn decode([rank, machine, node, host, cores, mask @ ..]: [u64; ENTRY_WORDS]) -> Self {
        Self { rank, machine, node, host, cores, mask }
    }
}

/// Whether some of a machine's ranks must share a core. That is so if some rank's CPU mask, or the
/// union of all masks, has fewer cores than there are ranks confined to it.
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

/// Maps the shared memory of this process's host, and returns the host's lowest rank. If any
/// process of a host fails, all of them give up, and each returns its own cause if it has one. It
/// is collective over `near`.
fn share_memory(near: &Team, entries: &[Entry]) -> Result<Result<(Host, u64), Option<String>>> {
    let own = &entries[near.rank];
    let sharers = Vec::from_iter((0..near.size).filter(|&at| entries[at].host == own.host));
    let (ranks, index) = (sharers.len(), sharers.partition_point(|&at| at < near.rank));
    let created = (index == 0 && ranks > 1).then(|| Host::create_shared(ranks, own.rank as usize));
    let name = created.iter().flatten().next().map_or_else(SegmentName::default, |made| made.1);
    let name = SegmentName::decode(near.gather(name.encode())?[sharers[0]]);
    let join =
        || (name.len > 0).then(|| Host::join_shared(ranks, [index, own.rank as usize], name));
    let host = created.map(|created| created.map(|(host, _)| host)).or_else(join).transpose();
    let has_joined = near.gather([u32::from(matches!(host, Ok(Some(_))))])?;
    Ok(match host {
        Ok(Some(host)) if sharers.iter().all(|&at| has_joined[at] == [1]) => {
            Ok((host, entries[sharers[0]].rank))
        }
        Ok(_)
            if index == 0
                && entries.iter().any(|it| it.node == own.node && it.host != own.host) =>
        {
            Err(Some(APART.into()))
        }
        Ok(_) => Err(None),
        Err(cause) => Err(Some(format!("a System V segment failed: {cause}"))),
    })
}

fn check_versions(team: &Team) -> Result<Option<(usize, String)>> {
    let version = env!("CARGO_PKG_VERSION");
    let first = team.broadcast_text(version, 0)?;
    let rank = team.rank;
    let complaint =
        format!("rank {rank} was built with reducible {version}, and rank 0 with {first}");
    team.first_remark((first != version).then_some(&complaint))
}

/// Where every rank runs, and this rank's host. It is collective.
pub(super) fn run(team: &Team, pretend: Hosts) -> Result<(Placement, Host), Failure> {
    let failure = |(rank, message)| Failure { cause: Cause::Transport, rank, message };
    let own_failure = |error: crate::Error| failure((team.rank, error.to_string()));
    match check_versions(team).map_err(own_failure)? {
        Some(complaint) => Err(failure(complaint)),
        None => discover(team, pretend).map_err(own_failure),
    }
}

fn discover(team: &Team, pretend: Hosts) -> Result<(Placement, Host)> {
    let own = Entry::own(team, pretend);
    // Two machines may hash to the same colour, so the entries are compared too.
    let (entries, shared) = team.among((own.machine >> 33) as i32, |near| {
        let entries = Vec::from_iter(near.gather(own.encode())?.into_iter().map(Entry::decode));
        let shared = share_memory(near, &entries)?;
        Ok((entries, shared))
    })?;
    let on_machine = Vec::from_iter(entries.iter().filter(|entry| entry.machine == own.machine));
    let node = entries.iter().find(|entry| entry.node == own.node).map_or(0, |entry| entry.rank);
    let host = shared.as_ref().map_or(own.rank, |(_, leader)| *leader);
    let mark = if is_oversubscribed(&on_machine) { OVERSUBSCRIBED } else { 0 };
    let leaders = team.gather([host as u32 | mark, node as u32])?;
    let placement = Placement::new(leaders.iter().map(|[host, _]| host & !OVERSUBSCRIBED))
        .with_nodes(|rank| leaders[rank][1] as usize)
        .with_oversubscription(|rank| leaders[rank][0] & OVERSUBSCRIBED != 0);

    if leaders.iter().any(|[host, node]| host & !OVERSUBSCRIBED != *node) {
        let cause = match &shared {
            Ok(_) => (host != node).then_some(APART),
            Err(cause) => cause.as_deref(),
        };
        let (rank, cause) = team.first_remark(cause)?.unwrap_or((team.rank, APART.into()));
        static SAID: Once = Once::new();
        if team.rank == 0 {
            SAID.call_once(|| eprintln!(
                "reducible: rank {rank} can't share memory with all the ranks of its machine, so they talk through MPI, which is slower ({cause})"
            ));
        }
    }
    let mut host = shared.map_or_else(|_| Host::for_threads(1), |(host, _)| Ok(host))?;
    host.oversubscribed = mark != 0;
    Ok((placement, host))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn oversubscribed(masks: &[u64], quota: u64) -> bool {
        let entry = |&first: &u64| {
            let mask = std::array::from_fn(|word| if word == 0 { first } else { 0 });
            Entry { cores: quota.min(cores_in(&mask) as u64), mask, ..Entry::default() }
        };
        let entries: Vec<_> = masks.iter().map(entry).collect();
        is_oversubscribed(&entries.iter().collect::<Vec<_>>())
    }

    #[test]
    fn oversubscription_follows_the_bindings() {
        assert!(!oversubscribed(&[0b01, 0b10], 64), "bound to a core each");
        assert!(!oversubscribed(&[0b11, 0b11], 64), "unbound");
        assert!(!oversubscribed(&[0b0011, 0b0011, 0b1100, 0b1100], 64), "bound to sockets");
        assert!(oversubscribed(&[0b11, 0b11, 0b11], 64), "oversubscribed");
        assert!(oversubscribed(&[0b0001, 0b0001, 0b1110], 64), "two bound to one core");
        assert!(oversubscribed(&[0b011, 0b110, 0b101, 0b011], 64), "overlapping");
        assert!(oversubscribed(&[0xff; 4], 2), "under a quota");
    }
}
