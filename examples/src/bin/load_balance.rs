//! Dynamic load balancing with no master: a shared counter deals out tasks, and results accumulate.
//!
//! The job is a census of primes by last digit, by trial division, so later tasks cost more. Rank 0
//! holds the counter and the results, and works like any other, since a passive epoch needs nothing
//! from its target. A sieve gives the check.

use std::ops::Range;

use clap::Parser;
use reducible::{Comm, Fieldwise, Op, Reducible, Result, Sum};
use reducible_examples::{Progress, check, count, say, timed};

/// Counts primes in tasks of uneven cost, which the ranks take from a shared counter.
#[derive(Parser)]
struct Options {
    /// Counts the primes below this
    #[arg(long, default_value = "10M", value_parser = count(2..=4_000_000_000))]
    below: usize,

    /// Numbers in one task
    #[arg(long, default_value = "10k", value_parser = count(1..=4_000_000_000))]
    task: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Reducible)]
struct Primes {
    #[reduce(sum)]
    count: usize,
    #[reduce(sum)]
    total: usize,
    #[reduce(max)]
    largest: usize,
}

/// One entry for each last digit.
type Census = [Primes; 10];

fn census(primes: impl Iterator<Item = usize>) -> Census {
    let mut census = Census::default();
    for prime in primes {
        let entry = &mut census[prime % 10];
        *entry = Fieldwise.combine(*entry, Primes { count: 1, total: prime, largest: prime });
    }
    census
}

fn by_trial_division(numbers: Range<usize>) -> Census {
    let has_odd_factor =
        |n: usize| (3..=n.isqrt()).step_by(2).any(|factor| n.is_multiple_of(factor));
    census(numbers.filter(|&n| n == 2 || n > 2 && n % 2 == 1 && !has_odd_factor(n)))
}

fn by_sieve(below: usize) -> Census {
    let mut is_prime = vec![true; below];
    for n in 2..=(below - 1).isqrt() {
        if is_prime[n] {
            is_prime[n * n..].iter_mut().step_by(n).for_each(|multiple| *multiple = false);
        }
    }
    census((2..below).filter(|&n| is_prime[n]))
}

/// Returns the census, which is complete on rank 0, and the number of tasks that this rank took.
fn work(world: &Comm, &Options { below, task }: &Options) -> Result<(Vec<Primes>, usize)> {
    let (mut progress, mut taken) = (Progress::new(world), 0);
    // ANCHOR: counter
    let mut counter = world.window(vec![0])?;
    let mut results = world.window(Census::default().to_vec())?;
    counter.lock_all(|counter| {
        results.lock_all(|results| {
            loop {
                let first = counter.fetch_and_op(task, 0, 0, Sum)?;
                if first >= below {
                    return Ok(());
                }
                results.accumulate(
                    &by_trial_division(first..below.min(first + task)),
                    0,
                    0,
                    Fieldwise,
                )?;
                taken += 1;
                progress.report(|| format!("at {first} of {below}"));
            }
        })
    })?;
    // Past this barrier, every rank has closed its epochs.
    world.barrier()?;
    // ANCHOR_END: counter
    Ok((results.local()?.to_vec(), taken))
}

fn main() -> Result<()> {
    let options = Options::parse();
    reducible::run(|world| {
        let (below, tasks) = (options.below, options.below.div_ceil(options.task));
        say!(world, "Primes below {below}, in {tasks} tasks. Ranks: {}.", world.size());
        let ((found, taken), seconds) = timed(world, || work(world, &options))?;
        let taken = world.allgather_one(taken)?;
        for (digit, primes) in found.iter().enumerate().filter(|(_, primes)| primes.count > 0) {
            say!(world, "ending in {digit}: {:9}, the largest {}", primes.count, primes.largest);
        }
        let count: usize = found.iter().map(|primes| primes.count).sum();
        say!(world, "{count} primes in {seconds:.2} s; tasks taken by each rank: {taken:?}");
        check(
            world,
            taken.iter().sum::<usize>() == tasks,
            "the ranks took as many tasks as there are",
        )?;
        check(world, world.rank() != 0 || found == by_sieve(below), "a sieve finds the same")
    })
}
