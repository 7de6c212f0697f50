//! Seeded random programs match the model; with one call changed, they end in an error.
//!
//! `SOAK_SECONDS=1200` runs the soak for that long, and `SEED` moves every test to other programs.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;
use reducible::{Comm, Error, Hosts, Job, LogicalOr, Result};

use crate::program::{generate, mutate, run};

fn setting(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.trim().parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

fn seeds() -> impl Iterator<Item = u64> {
    setting("SEED").unwrap_or(0) << 32..
}

fn mode(rng: &mut Rng) -> Job {
    let job = if rng.bool() { Job::new().as_if_on_own_cores() } else { Job::new() };
    let job = if rng.u8(..4) == 0 { job.synchronous_sends() } else { job };
    if rng.u8(..4) == 0 { job.shuffled(rng.u64(..)) } else { job }
}

fn own_rng(world: &Comm, seed: u64) -> Rng {
    Rng::with_seed(seed ^ (world.rank() as u64) << 20)
}

/// Some buffers are long enough for every method, and the model's cost is kept in bounds.
fn longest(ranks: usize) -> usize {
    40_000 / (ranks * ranks) + 8
}

fn ranks(rng: &mut Rng) -> usize {
    if rng.bool() { rng.usize(2..=4) } else { rng.usize(2..=17) }
}

fn right_program(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let ranks = if seed % 16 == 15 { 64 } else { ranks(rng) };
    let job = match rng.u8(..8) {
        0 => mode(rng).pretend_hosts(Hosts::Blocks(rng.usize(1..=ranks.min(4)))),
        1 => mode(rng).pretend_hosts(Hosts::RoundRobin(rng.usize(1..=ranks.min(4)))),
        _ => mode(rng),
    };
    let steps = generate(rng, 60, longest(ranks), true);
    if let Err(error) = job.threads(ranks, |world| run(world, &steps, &mut own_rng(world, seed))) {
        panic!("seed {seed}, on {ranks} ranks in {job:?}: {error}");
    }
}

fn wrong_program(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let (ranks, job) = (ranks(rng), mode(rng));
    let job = if seed % 8 == 7 { job.pretend_hosts(Hosts::RoundRobin(3)) } else { job };
    let (right, culprit) = (generate(rng, 12, longest(ranks), false), rng.usize(..ranks));
    let mut wrong = right.clone();
    mutate(rng, &mut wrong);
    let gave_wrong_value = AtomicBool::new(false);
    let program = |world: &Comm| {
        let steps = if world.rank() == culprit { &wrong } else { &right };
        // A panic after the job has failed would be taken for an echo, so it is caught here.
        let run = || run(world, steps, &mut own_rng(world, seed));
        catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
            gave_wrong_value.store(true, Relaxed);
            resume_unwind(panic)
        })
    };
    match job.threads(ranks, program) {
        _ if gave_wrong_value.load(Relaxed) => panic!("seed {seed}:\n{right:?}\n{wrong:?}"),
        Err(Error::Mismatch(_) | Error::Deadlock(_) | Error::Unfinished(_)) => {}
        Err(Error::WrongMessage(_) | Error::User(_)) => {}
        other => panic!("seed {seed}, rank {culprit} of {ranks}: {other:?}\n{right:?}\n{wrong:?}"),
    }
}

#[test]
fn right_programs_match_the_model() {
    seeds().take(32).for_each(right_program);
}

#[test]
fn wrong_programs_end_in_an_error() {
    seeds().take(250).for_each(wrong_program);
}

/// Runs programs one after another in one job. Gives the heap of all ranks after each.
fn long_job(ranks: usize, seed: u64, time: Duration) -> Result<Vec<isize>> {
    let start = Instant::now();
    let job = |world: &Comm| {
        let (mut shared, mut own) = (Rng::with_seed(seed), own_rng(world, seed));
        let mut heap = Vec::new();
        while world.allreduce_one(start.elapsed() < time || heap.len() < 4, LogicalOr)? {
            run(world, &generate(&mut shared, 50, longest(ranks), true), &mut own)?;
            world.barrier()?;
            let lists = ranks * heap.capacity() * size_of::<isize>();
            heap.push(crate::heap::in_use() - lists as isize);
        }
        Ok(heap)
    };
    Ok(reducible::threads(ranks, job)?.swap_remove(0))
}

#[test]
fn soak() -> Result<()> {
    // It measures the whole process, which other tests must not share.
    if std::env::args().all(|argument| argument != "--exact") {
        let alone =
            Command::new(std::env::current_exe()?).args(["--exact", "random::soak"]).output()?;
        assert!(alone.status.success(), "{}", String::from_utf8_lossy(&alone.stdout));
        return Ok(());
    }
    let time = setting("SOAK_SECONDS").map_or(Duration::ZERO, Duration::from_secs);
    let mut seeds = seeds().skip(1000);
    for ranks in [2, 5, 64] {
        let heap = long_job(ranks, seeds.next().unwrap(), time / 5)?;
        let (early, late) = (heap[heap.len() / 4], heap[heap.len() - 1]);
        println!("{ranks} ranks, {} programs: heap {early} bytes, then {late}", heap.len());
        // Pools and tables keep the largest size that they have needed.
        assert!(late - early < (2 << 20) * ranks.min(8) as isize);
    }
    let (start, mut jobs) = (Instant::now(), 0);
    while start.elapsed() < time * 2 / 5 {
        let seed = seeds.next().unwrap();
        right_program(seed);
        wrong_program(seed);
        jobs += 1;
    }
    println!("{jobs} right and {jobs} wrong programs in jobs of their own");
    Ok(())
}
