//! Exact deadlock detection between hosts, by counting messages in waves (Mattern, 1987).
//!
//! A *wave* goes down a tree of all ranks and comes back. Rank 0 starts one only when it has long been
//! idle, and a rank passes one on only when it has too. So a job that makes progress sends nothing, and a
//! rank that computes holds up the one wave until it waits.
//!
//! A rank answers once its children have, and once it has then looked for work again and found none. It
//! adds what its wire has sent and received, and whether it has done anything since its last answer. It is
//! a deadlock if no rank has, and all that was sent has been received:
//!
//! - At the moment between the two waves, every rank was between its two answers, and so was idle.
//! - The sums held at that moment, so nothing was on its way between hosts, however slow the link.
//! - Each rank looked at its rings and its windows after that moment, so nothing was waiting there.

use std::time::{Duration, Instant};

use super::wire::{Lane, Tally, Wire};
use crate::Result;
use crate::error::error;
use crate::transport::Waits;

/// A rank takes part once it has been idle this long. It is also the pause between waves.
pub const IDLE_TIME: Duration = Duration::from_millis(100);
const RADIX: usize = 8;

/// What a rank has done so far. Any work changes it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Activity {
    pub wire: Tally,
    /// When it last did anything.
    pub idle_since: Instant,
}

/// What a subtree says.
#[derive(Default)]
struct Answer {
    /// What it has sent, less what it has received. It wraps.
    balance: u64,
    /// Its notes, if none of its ranks has done anything since its last answer.
    waits: Option<Waits>,
}

impl Answer {
    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::from(self.balance.to_le_bytes());
        self.waits.iter().for_each(|waits| waits.encode(&mut bytes));
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (balance, rest) = bytes.split_first_chunk()?;
        let waits = if rest.is_empty() { None } else { Some(Waits::decode(rest)?) };
        Some(Self { balance: u64::from_le_bytes(*balance), waits })
    }
}

/// One rank's part in the waves.
pub struct Detector {
    rank: usize,
    parent: Option<usize>,
    /// Their subtrees are consecutive ranks, which follow this one. Each has its answer to the open wave.
    children: Vec<(usize, Option<Answer>)>,
    is_open: bool,
    /// The activity at the last call, if the rank could have answered then.
    ready: Option<Activity>,
    last_answer: Option<(Activity, Instant)>,
}

impl Detector {
    pub fn new(rank: usize, size: usize) -> Self {
        // A parent's number is its child's without the lowest digit that is not zero.
        let places = std::iter::successors(Some(1), |&place| (place < size).then(|| place * RADIX));
        let above = places.clone().find(|&place| !rank.is_multiple_of(place * RADIX));
        let below = places.take_while(|&place| Some(place) != above);
        let children = below.flat_map(|place| (1..RADIX).map(move |digit| rank + digit * place));
        Self {
            rank,
            parent: above.map(|place| rank - rank % (place * RADIX)),
            children: children
                .take_while(|&child| child < size)
                .map(|child| (child, None))
                .collect(),
            is_open: false,
            ready: None,
            last_answer: None,
        }
    }

    /// For a rank that has been idle for [`IDLE_TIME`], after each round that found no work. It has no
    /// `activity` while a transfer may end by itself. Rank 0 gets the waits of a deadlock.
    pub fn step(
        &mut self,
        wire: &dyn Wire,
        activity: Option<Activity>,
        note: impl FnOnce() -> String,
    ) -> Result<Option<Waits>> {
        let has_paused = self.last_answer.is_none_or(|(_, time)| time.elapsed() >= IDLE_TIME);
        if self.parent.is_none() && !self.is_open && has_paused {
            self.open(wire)?;
        }
        self.listen(wire)?;
        let is_due = self.is_open && self.children.iter().all(|(_, answer)| answer.is_some());
        let was_ready = std::mem::replace(&mut self.ready, activity.filter(|_| is_due));
        let Some(activity) = self.ready.take_if(|now| was_ready == Some(*now)) else {
            return Ok(None);
        };

        let before = self.last_answer.replace((activity, Instant::now()));
        let mut own = Answer {
            balance: activity.wire.sent.wrapping_sub(activity.wire.received),
            waits: None,
        };
        if before.is_some_and(|(before, _)| before == activity) {
            own.waits.insert(Waits::default()).push(self.rank..self.rank + 1, &note());
        }
        for answer in self.children.iter_mut().filter_map(|(_, answer)| answer.take()) {
            own.balance = own.balance.wrapping_add(answer.balance);
            match own.waits.as_mut().zip(answer.waits) {
                Some((waits, later)) => waits.append(&later),
                None => own.waits = None,
            }
        }
        self.is_open = false;
        match self.parent {
            Some(parent) => wire.send_parts(parent, Lane::Waves, &[&own.encode()]).map(|_| None),
            None => Ok(own.waits.filter(|_| own.balance == 0)),
        }
    }

    fn open(&mut self, wire: &dyn Wire) -> Result<()> {
        self.is_open = true;
        let pass_on =
            |(child, _): &(usize, _)| wire.send_parts(*child, Lane::Waves, &[b"wave"]).map(drop);
        self.children.iter().try_for_each(pass_on)
    }

    fn listen(&mut self, wire: &dyn Wire) -> Result<()> {
        let mut outcome = Ok(());
        while outcome.is_ok() && wire.look_for_wave()? {
            wire.receive(Lane::Waves, &mut |peer, message| {
                outcome = self.hear(wire, peer, message)
            });
        }
        outcome
    }

    fn hear(&mut self, wire: &dyn Wire, peer: usize, message: &[u8]) -> Result<()> {
        if self.parent == Some(peer) {
            return self.open(wire);
        }
        let child = self.children.iter_mut().find(|(child, _)| *child == peer);
        let Some(((_, place), answer)) = child.zip(Answer::decode(message)) else {
            return Err(error!(Transport, "rank {} got a bad wave from rank {peer}", self.rank));
        };
        *place = Some(answer);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::MemoryWire;

    /// Runs three waves among idle ranks, and gives rank 0's verdict.
    fn verdict(size: usize, mut activity: impl FnMut(usize) -> Activity) -> Option<String> {
        let wires = MemoryWire::connect(size);
        let mut detectors = Vec::from_iter((0..size).map(|rank| Detector::new(rank, size)));
        let mut verdict = None;
        for _ in 0..3 {
            detectors[0].open(&wires[0]).unwrap();
            let activities = Vec::from_iter((0..size).map(&mut activity));
            while detectors[0].is_open {
                for rank in (0..size).rev() {
                    let found = detectors[rank]
                        .step(&wires[rank], Some(activities[rank]), || "waits".into());
                    verdict = verdict.or(found.unwrap());
                }
            }
        }
        verdict.map(|waits| waits.to_string())
    }

    #[test]
    fn only_a_job_with_nothing_on_its_way_and_no_work_is_deadlocked() {
        let idle_since = Instant::now();
        let idle = Activity { wire: Tally { sent: 5, received: 5 }, idle_since };
        for size in [2, 7, 8, 9, 64, 65, 100] {
            let report =
                format!("deadlock: every rank is waiting\n  each of ranks 0 to {} waits", size - 1);
            assert_eq!(verdict(size, |_| idle), Some(report));
            let slow_link = Activity { wire: Tally { sent: 6, received: 5 }, idle_since };
            assert_eq!(verdict(size, |rank| if rank == size - 1 { slow_link } else { idle }), None);
            let mut work = 1..;
            let mut busy =
                || Activity { idle_since: idle_since + IDLE_TIME * work.next().unwrap(), ..idle };
            assert_eq!(verdict(size, |rank| if rank == size - 1 { busy() } else { idle }), None);
        }
    }
}
