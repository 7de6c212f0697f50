//! Real jobs over a wire that garbles what it carries. Whatever arrives, a rank must not panic, write
//! outside its buffers, or hand out a bad `bool`. `FUZZ_JOBS` sets how many jobs run.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use fastrand::Rng;

use super::rank::live;
use crate::error::error;
use crate::p2p::Settings;
use crate::transport::{Arrivals, Departure, Handover, Lane, MAX_MESSAGE, Shipment, Wire, lock};
use crate::transport::{Endpoint, Host, MemoryWire, Network, OneSidedPort, Placement};
use crate::{Any, Comm, Error, Lock, LogicalOr, Max, Reducible, Result, Selection, Sum};

/// Once a message is lost, ranks wait for ever; the wire breaks once both have polled this often in vain.
const PATIENCE: usize = 20;
const SECRET: [u8; 7] = *b"padding";

/// What the two ends share.
#[derive(Default)]
struct Log {
    messages: AtomicUsize,
    idle_polls: [AtomicUsize; 2],
    has_ended: AtomicBool,
    saw_secret: AtomicBool,
    saw_panic: AtomicBool,
}

struct Garbling {
    wire: MemoryWire,
    rank: usize,
    log: Arc<Log>,
    /// The number of the first message that is garbled.
    victim: Option<usize>,
    rng: Mutex<Rng>,
}

/// Headers and counts are at either end of a message, so most changes go there.
fn garble(rng: &mut Rng, bytes: &mut Vec<u8>) {
    let near = rng.usize(..bytes.len().min(96));
    let at = [near, bytes.len() - 1 - near % 32, rng.usize(..bytes.len())][rng.usize(..3)];
    let edges = [0, 1, 2, u64::MAX, u64::MAX / 8, 1 << 63, 1 << 32, (1 << 32) - 1, 1 << 20];
    match rng.u8(..8) {
        0 | 1 => bytes[at] ^= 1 << rng.u8(..8),
        2 => bytes[at] = rng.u8(..16),
        3 | 4 => {
            let word = edges[rng.usize(..edges.len())].to_le_bytes();
            bytes[at / 8 * 8..].iter_mut().zip(word).for_each(|(byte, new)| *byte = new);
        }
        5 => *bytes.last_mut().unwrap() = rng.u8(..16),
        6 => drop(bytes.drain(at.max(1)..(at + (1 << rng.u8(..6))).min(bytes.len()))),
        _ => drop(bytes.splice(at..at, vec![rng.u8(..); 1 << rng.u8(..8)])),
    }
    bytes.truncate(MAX_MESSAGE);
}

impl Garbling {
    fn watch(&self, bytes: &[u8]) {
        self.log.idle_polls.iter().for_each(|polls| polls.store(0, Relaxed));
        if self.victim.is_none() && bytes.windows(SECRET.len()).any(|it| it == SECRET) {
            self.log.saw_secret.store(true, Relaxed);
        }
    }
}

impl Wire for Garbling {
    unsafe fn send(
        &self,
        peer: usize,
        lane: Lane,
        len: usize,
        fill: &mut dyn FnMut(*mut u8),
    ) -> Result<Departure> {
        let mut packet = crate::transport::Packet::default();
        // SAFETY: the caller's promise for `fill`.
        unsafe { packet.fill(len, fill) };
        self.watch(&packet);
        let (number, rng) = (self.log.messages.fetch_add(1, Relaxed), &mut *lock(&self.rng));
        let mut bytes = packet.to_vec();
        if self.victim.is_some_and(|victim| number == victim || number > victim && rng.u8(..8) == 0)
        {
            // The message may also arrive whole, before its garbled copy.
            if rng.u8(..4) == 0 {
                self.wire.send_parts(peer, lane, &[&bytes])?;
            }
            (0..rng.u8(..3).max(1)).for_each(|_| garble(rng, &mut bytes));
        }
        self.wire.send_parts(peer, lane, &[&bytes])
    }

    fn advance(&self) -> Result<Arrivals> {
        self.log.idle_polls[self.rank].fetch_add(1, Relaxed);
        let is_silent = self.log.idle_polls.iter().all(|polls| polls.load(Relaxed) > PATIENCE);
        if is_silent && self.victim.is_some()
            || self.log.has_ended.load(Relaxed)
                && self.log.idle_polls[self.rank].load(Relaxed) > PATIENCE
        {
            return Err(error!(Transport, "the wire is silent"));
        }
        self.wire.advance()
    }

    unsafe fn ship(
        &self,
        peer: usize,
        channel: usize,
        bytes: *const [u8],
        mode: Handover,
    ) -> Result<Shipment> {
        // SAFETY: the same contract, under which the bytes are initialised.
        unsafe {
            self.watch(&*bytes);
            self.wire.ship(peer, channel, bytes, mode)
        }
    }

    unsafe fn collect(
        &self,
        peer: usize,
        channel: usize,
        room: *mut [u8],
        mode: Handover,
    ) -> Result<Shipment> {
        // SAFETY: the same contract.
        unsafe { self.wire.collect(peer, channel, room, mode) }
    }

    /// Without a progress thread, a panic in a decoder reaches the rank.
    fn allows_threads(&self) -> bool {
        false
    }

    fn has_room(&self, peer: usize, lane: Lane) -> bool {
        self.wire.has_room(peer, lane)
    }

    fn receive(&self, lane: Lane, take: &mut dyn FnMut(usize, &[u8])) -> bool {
        self.wire.receive(lane, take)
    }

    fn has_quiesced(&self) -> Result<bool> {
        self.wire.has_quiesced()
    }

    fn has_finished(&self, shipment: &Shipment) -> bool {
        self.wire.has_finished(shipment)
    }

    fn abandon_shipments(&self) -> bool {
        self.wire.abandon_shipments()
    }
}

/// Runs `program` on two hosts, and gives the log and whether both ranks succeeded.
fn job(seed: u64, victim: Option<usize>, program: fn(&Comm) -> Result<()>) -> (Arc<Log>, bool) {
    let (log, placement) = (Arc::<Log>::default(), Arc::new(Placement::new(0..2)));
    let rank = |rank, wire| {
        let mut host = Host::for_threads(1).unwrap();
        host.oversubscribed = true;
        let host = Arc::new(host);
        let rng = Rng::with_seed(2 * seed + rank as u64).into();
        let wire = Arc::new(Garbling { wire, rank, log: log.clone(), victim, rng });
        let network = Network::new(OneSidedPort::new(wire, host.clone(), rank), 2, |_| {});
        let endpoint = Endpoint::new(host, placement.clone(), rank, Some(network));
        let watched = |world: &Comm| {
            let _witness = PanicWitness(&log);
            program(world)
        };
        let outcome = live(endpoint, &Settings::default(), watched).outcome;
        log.saw_panic.fetch_or(matches!(outcome, Err(Error::Panicked(_))), Relaxed);
        log.has_ended.store(true, Relaxed);
        outcome.is_ok()
    };
    let [first, second] = MemoryWire::connect(2).try_into().ok().unwrap();
    let succeeded = std::thread::scope(|scope| {
        let other = scope.spawn(|| rank(1, second));
        rank(0, first) & other.join().unwrap()
    });
    assert!(!log.saw_panic.load(Relaxed), "seed {seed}, garbled from message {victim:?}");
    (log, succeeded)
}

/// Notes a panic even if the job has already failed, when it would count as an echo.
struct PanicWitness<'a>(&'a Log);

impl Drop for PanicWitness<'_> {
    fn drop(&mut self) {
        self.0.saw_panic.fetch_or(std::thread::panicking(), Relaxed);
    }
}

fn fuzz(program: fn(&Comm) -> Result<()>) {
    let (log, succeeded) = job(0, None, program);
    assert!(succeeded && !log.saw_secret.load(Relaxed));
    let jobs = std::env::var("FUZZ_JOBS").map_or(500, |jobs| jobs.trim().parse().unwrap());
    let victim = |seed| Some(seed as usize % log.messages.load(Relaxed));
    let refused = (0..jobs).filter(|&seed| !job(seed, victim(seed), program).1).count();
    println!("{jobs} jobs of {:?} messages, of which {refused} ended in an error", log.messages);
    assert!(refused as u64 > jobs / 2);
}

fn assert_valid(flags: &[bool]) {
    for flag in flags {
        // SAFETY: a `bool` is a byte.
        assert!(unsafe { std::ptr::from_ref(flag).cast::<u8>().read_volatile() } < 2);
    }
}

#[derive(Clone, Copy, Reducible)]
#[repr(C)]
struct Padded(u8, u64);

/// Elements with `SECRET` in their padding.
fn padded(len: usize) -> Vec<Padded> {
    let mut elements = vec![Padded(1, 2); len];
    for element in &mut elements {
        // SAFETY: the seven bytes after the first field are padding.
        unsafe { std::ptr::from_mut(element).cast::<u8>().add(1).cast::<[u8; 7]>().write(SECRET) }
    }
    elements
}

fn messages_and_collectives(world: &Comm) -> Result<()> {
    let other = 1 - world.rank();
    let mut flags = [false; 42];
    let outcome = world.sendrecv(&[true; 40], other, 0, &mut flags[1..41], Any, Any);
    assert_valid(&flags);
    assert!(!flags[0] && !flags[41]);
    outcome?;
    let sends =
        [world.issend(vec![true; 3], other, 1)?, world.issend(vec![true; 70_000], other, 2)?];
    assert_valid(&world.recv_vec(other, 1)?.0);
    assert_valid(&world.irecv_reduce(vec![false; 70_000], other, 2, LogicalOr)?.wait()?[..64]);
    world.wait_all(sends)?;
    world.issend([0u8], other, 3)?.cancel()?;

    let mut huge = vec![[1u64; 9000]];
    world.sendrecv_replace(&mut huge, other, 4, other, 4)?;
    let (mut plain, every_other) = (vec![0u64; 20_000], Selection::strided(0, 10_000, 2)?);
    world.sendrecv(
        &plain.clone()[..10_000],
        other,
        5,
        &mut every_other.of(&mut plain),
        other,
        5,
    )?;
    world.sendrecv_replace(&mut plain, other, 6, other, 6)?;
    for len in [2, 5000] {
        world.allreduce_in_place(&mut padded(len), Max)?;
        world.broadcast(&mut padded(len), 1)?;
    }
    world.ibarrier()?.wait()?;
    world.split(0, other)?.allreduce_one(1, Sum)?;
    world.allgatherv_inferred(&[true; 3]).map(|(flags, _)| assert_valid(&flags))?;
    world.sparse_exchange([(other, &[1u8, 2][..])]).map(drop)
}

#[test]
fn garbled_frames_do_no_harm() {
    fuzz(messages_and_collectives);
}

fn one_sided(world: &Comm) -> Result<()> {
    let other = 1 - world.rank();
    let (some, listed) = (Selection::strided(1, 20, 3)?, Selection::indexed([5, 9, 5, 63])?);
    let (mut flags, mut seen, mut before) =
        (world.window(vec![false; 64])?, [false; 20], [false; 4]);
    let outcome = flags.fence(|epoch| {
        epoch.put(&[true; 8], other, 56)?;
        epoch.get(&mut seen, other, &some)?;
        epoch.get_accumulate(&[true; 4], &mut before, other, &listed, LogicalOr)
    });
    assert_valid(&[&seen[..], &before].concat());
    outcome?;
    flags.lock(Lock::Exclusive, other, |epoch| {
        epoch.accumulate(&[true; 20], other, &some, LogicalOr)?;
        assert_valid(&[epoch.compare_and_swap(true, false, other, 2)?]);
        epoch.get(&mut seen, other, 44)
    })?;
    assert_valid(&seen);
    flags.post(&[other])?;
    flags.start(&[other], |epoch| epoch.put(&[true; 4], other, &listed))?;
    flags.wait()?;
    assert_valid(&flags.local()?);

    let mut numbers = world.window(padded(50))?;
    let region = numbers.attach(padded(10))?;
    let mut regions = [region];
    world.sendrecv_replace(&mut regions, other, 0, other, 0)?;
    numbers.lock_all(|epoch| {
        epoch.accumulate(&padded(50), other, 0, Sum)?;
        epoch.get_accumulate(&padded(4), &mut padded(4), other, (regions[0], 6), Max)?;
        epoch.flush(other)?;
        epoch.get(&mut padded(50), other, 0)
    })?;
    world.barrier()
}

#[test]
fn garbled_window_traffic_does_no_harm() {
    fuzz(one_sided);
}
