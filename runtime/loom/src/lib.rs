//! Explores the interleavings of the runtime's shared-memory code. The files under test are included
//! from `runtime/src`; only the mapped memory around them is replaced, by loom's objects.
//!
//! A lost wake-up shows as a deadlock of the model, and a missing ordering as a race on a cell.

#![cfg(test)]
#![allow(dead_code, reason = "the included files serve the whole runtime")]

mod lending;
#[path = "../../src/window/lock.rs"]
mod lock;
mod locks;
mod rings;
mod sleep;
#[path = "../../src/window/stripes.rs"]
mod stripes;
#[path = "../../src/window/thresholds.rs"]
mod thresholds;
mod token;
mod transport;

/// The locks only ask a selection for its places.
mod buffer {
    pub struct Selection(pub Vec<usize>);

    impl Selection {
        pub fn place(&self, position: usize) -> usize {
            self.0[position]
        }

        pub fn each_run(&self, range: std::ops::Range<usize>, mut visit: impl FnMut(usize, usize)) {
            self.0[range].iter().for_each(|&place| visit(place, 1));
        }
    }
}

type Result<T> = std::result::Result<T, std::convert::Infallible>;

/// Explores every schedule with up to `preemptions` forced switches, or `LOOM_MAX_PREEMPTIONS`.
fn explore(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 10_000;
    builder.check(model);
}
