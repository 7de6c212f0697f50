//! Statistics whose every bit is the same on any number of ranks.
//!
//! A plain sum depends on where the ranks' shares begin and end. An `ExactSum` rounds once, at the end,
//! so it does not. The program summarises one data set on ever more of its ranks, to show both.

use clap::Parser;
use reducible::ops::{ExactDot, ExactSum, MergeTop, Top};
use reducible::{Comm, Fieldwise, Op, Reducible, Result, Sum};
use reducible_examples::{Progress, check, count, random_at, say, share};

/// Summarises ill-conditioned data on several numbers of ranks, and checks that the bits agree.
#[derive(Parser)]
struct Options {
    /// Values on all ranks together
    #[arg(long, default_value = "20M", value_parser = count(1..=1_000_000_000_000))]
    values: usize,

    /// Chooses the values
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// Every value is a whole number of these, so integers can check the sum.
const UNIT: f64 = 1.0 / (1u64 << 40) as f64;

/// Values are made and summarised this many at a time.
const BLOCK: usize = 1 << 16;

impl Options {
    /// Either sign, and a magnitude of up to 2^40.
    fn value(&self, index: usize) -> f64 {
        let mut random = random_at(self.seed, index);
        (random.i64(..) >> 11) as f64 * f64::from(1 << random.u32(..29)) * UNIT
    }

    /// Shows this rank's values in blocks, each with its first index.
    fn blocks(&self, comm: &Comm, mut visit: impl FnMut(&mut [f64], usize)) {
        let (mine, mut progress) =
            (share(self.values, comm.rank(), comm.size()), Progress::new(comm));
        for first in mine.clone().step_by(BLOCK) {
            let mut block: Vec<f64> =
                (first..mine.end.min(first + BLOCK)).map(|index| self.value(index)).collect();
            visit(&mut block, first);
            progress.report(|| format!("value {first} of {}", mine.end));
        }
    }
}

// ANCHOR: summary
/// One allreduce carries all of this.
#[derive(Clone, Copy, Default, Reducible)]
struct Totals {
    #[reduce(sum)]
    plain: f64,
    #[reduce(sum)]
    exact: ExactSum,
    #[reduce(MergeTop)]
    largest: Top<f64, 3>,
}

#[derive(Debug, PartialEq)]
struct Summary {
    sum: f64,
    deviation: f64,
    largest: Top<f64, 3>,
}

/// Returns the plain sum too.
fn summarise(comm: &Comm, options: &Options) -> Result<(Summary, f64)> {
    let mut mine = Totals::default();
    options.blocks(comm, |block, first| {
        mine.plain = block.iter().fold(mine.plain, |sum, value| sum + value);
        mine.exact.add_slice(block);
        mine.largest = MergeTop.combine(mine.largest, Top::of(block, first as u64));
    });
    let Totals { plain, exact, largest } = comm.allreduce_one(mine, Fieldwise)?;

    let (count, sum) = (options.values as f64, exact.value());
    let mut squares = ExactDot::default();
    options.blocks(comm, |block, _| {
        block.iter_mut().for_each(|value| *value -= sum / count);
        squares.add_products(block, block);
    });
    let deviation = (comm.allreduce_one(squares, Sum)?.value() / count).sqrt();
    Ok((Summary { sum, deviation, largest }, plain))
}
// ANCHOR_END: summary

fn main() -> Result<()> {
    let options = Options::parse();
    reducible::run(|world| {
        say!(world, "{} values. Ranks: {}.\n", options.values, world.size());
        say!(world, "ranks  {:25}{:25}standard deviation", "plain sum", "exact sum");
        let mut summaries = Vec::new();
        for ranks in (1..=world.size()).filter(|&ranks| ranks <= 4 || ranks == world.size()) {
            if let Some(team) = world.split_some((world.rank() < ranks).then_some(0), 0)? {
                let (summary, plain) = summarise(&team, &options)?;
                say!(world, "{ranks:5}  {plain:<25e}{:<25e}{:e}", summary.sum, summary.deviation);
                summaries.push(summary);
            }
        }
        let Summary { sum, largest, .. } = summaries[0];
        say!(
            world,
            "\nThe mean is {:e}. The largest values are at {:?}.",
            sum / options.values as f64,
            largest.indices()
        );
        check(
            world,
            summaries.iter().all(|summary| *summary == summaries[0]),
            "all but the plain sum is the same on each number of ranks",
        )?;

        let mut units = 0;
        options.blocks(world, |block, _| {
            units += block.iter().map(|value| (value / UNIT) as i128).sum::<i128>()
        });
        let by_integers = world.allreduce_one(units, Sum)? as f64 * UNIT;
        check(world, sum == by_integers, "the exact sum is the integer sum, correctly rounded")
    })
}
