//! A sample sort: each rank ends with one range of the sorted keys.
//!
//! The ranks sort their own keys, choose splitters from evenly spaced samples, and trade the pieces in
//! one alltoallv. The keys are skewed and repeat often, so a key carries its origin to break ties.

use clap::Parser;
use reducible::{Comm, Counts, Fieldwise, Max, Reducible, Result};
use reducible_examples::{Progress, check, count, random_at, say, share, timed};

/// Sorts skewed keys across the ranks, and checks the order and the contents.
#[derive(Parser)]
struct Options {
    /// Keys on all ranks together
    #[arg(long, default_value = "10M", value_parser = count(0..=4_000_000_000))]
    keys: usize,

    /// Chooses the keys
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// Samples from each rank, for each splitter. More of them give more even shares.
const OVERSAMPLING: usize = 16;

// ANCHOR: sort
fn sort(world: &Comm, mut keys: Vec<u64>) -> Result<Vec<u64>> {
    let (ranks, mut progress) = (world.size(), Progress::new(world));
    keys.sort_unstable();
    progress.report(|| "sorted each rank's keys".into());

    let spacing = keys.len().div_ceil(OVERSAMPLING * ranks).max(1);
    let mine: Vec<u64> = keys.iter().copied().step_by(spacing).collect();
    let (mut samples, _) = world.allgatherv_inferred(&mine)?;
    samples.sort_unstable();
    let start_of = |rank| match samples.get(samples.len() * rank / ranks) {
        Some(splitter) => keys.partition_point(|key| key < splitter),
        None => keys.len(),
    };
    let pieces = Counts::new((0..ranks).map(|rank| start_of(rank + 1) - start_of(rank)));

    let (mut keys, _) = world.alltoallv_inferred(&keys, &pieces)?;
    progress.report(|| "traded the pieces".into());
    // This sort finds the sorted runs and merges them.
    keys.sort();
    Ok(keys)
}
// ANCHOR_END: sort

/// What sorting must not change, and the largest share.
#[derive(Clone, Copy, Reducible)]
struct Census {
    #[reduce(sum)]
    keys: usize,
    #[reduce(sum)]
    digest: u64,
    #[reduce(max)]
    largest_share: usize,
}

fn census(world: &Comm, keys: &[u64]) -> Result<Census> {
    let digest =
        keys.iter().map(|&key| fastrand::Rng::with_seed(key).u64(..)).fold(0, u64::wrapping_add);
    world.allreduce_one(Census { keys: keys.len(), digest, largest_share: keys.len() }, Fieldwise)
}

fn main() -> Result<()> {
    let Options { keys: total, seed } = Options::parse();
    reducible::run(|world| {
        let key = |index| {
            let mut random = random_at(seed, index);
            u64::from(random.u32(..) >> random.u32(..32)) << 32 | index as u64
        };
        let keys: Vec<u64> = share(total, world.rank(), world.size()).map(key).collect();
        say!(world, "{total} keys. Ranks: {}.", world.size());

        let before = census(world, &keys)?;
        let (keys, seconds) = timed(world, || sort(world, keys))?;
        let after = census(world, &keys)?;
        say!(
            world,
            "{seconds:.2} s; the largest share was {} keys and is {}",
            before.largest_share,
            after.largest_share
        );

        let earlier = world.exscan_one(keys.last().copied().unwrap_or(0), Max)?;
        check(
            world,
            earlier.iter().chain(&keys).is_sorted(),
            "the keys are in order, within and between ranks",
        )?;
        check(
            world,
            (after.keys, after.digest) == (before.keys, before.digest),
            "no key is lost, repeated or changed",
        )
    })
}
