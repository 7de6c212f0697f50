//! Code that the example programs share.

use std::ops::{Range, RangeInclusive};
use std::time::{Duration, Instant};

use fastrand::Rng;
use reducible::{Comm, Error, Max, Result};

/// A parser of command-line counts such as `2000000`, `2_000_000`, `2,000,000`, `2e6` or `2M`.
pub fn count(range: RangeInclusive<usize>) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let digits = text.trim().replace('_', "");
        let mut groups = digits.split(',').skip(1);
        if groups.any(|group| group.chars().take_while(char::is_ascii_digit).count() != 3) {
            return Err("a comma can only part thousands".into());
        }
        let digits =
            digits.replace(',', "").replace(['k', 'K'], "e3").replace('M', "e6").replace('G', "e9");
        match digits.parse::<f64>() {
            Ok(number) if number.fract() != 0.0 => Err("it is not a whole number".into()),
            Ok(number) if number >= 0.0 && range.contains(&(number as usize)) => {
                Ok(number as usize)
            }
            Ok(_) => Err(format!("it must be from {} to {}", range.start(), range.end())),
            Err(_) => Err("it is not a number like 2000000, 2e6 or 2M".into()),
        }
    }
}

/// One of `parts` nearly equal pieces of `0..total`.
pub fn share(total: usize, part: usize, parts: usize) -> Range<usize> {
    total * part / parts..total * (part + 1) / parts
}

/// Random numbers that depend only on the seed and an index, not on the rank that draws them.
pub fn random_at(seed: u64, index: usize) -> Rng {
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ index as u64)
}

/// Runs `work` on all ranks from a common start, and returns the slowest rank's seconds too.
pub fn timed<R>(world: &Comm, work: impl FnOnce() -> Result<R>) -> Result<(R, f64)> {
    world.barrier()?;
    let start = Instant::now();
    let result = work()?;
    Ok((result, world.allreduce_one(start.elapsed().as_secs_f64(), Max)?))
}

/// Fails the job unless a claim about its answer holds, and otherwise prints the claim.
pub fn check(world: &Comm, holds: bool, claim: &str) -> Result<()> {
    if !holds {
        return Err(Error::user(format!("the check failed: {claim}")));
    }
    // Another rank may be about to fail it.
    world.barrier()?;
    say!(world, "Checked: {claim}.");
    Ok(())
}

/// Prints a line on rank 0.
#[macro_export]
macro_rules! say {
    ($world:expr, $($line:tt)*) => {
        if $world.rank() == 0 {
            println!($($line)*);
        }
    };
}

/// Lets rank 0 report about once a second, so that short runs stay silent.
pub struct Progress(Option<Instant>);

impl Progress {
    pub fn new(world: &Comm) -> Self {
        Self((world.rank() == 0).then(Instant::now))
    }

    pub fn report(&mut self, line: impl FnOnce() -> String) {
        if self.0.is_some_and(|last| last.elapsed() > Duration::from_secs(1)) {
            eprintln!("  {}", line());
            self.0 = Some(Instant::now());
        }
    }
}
