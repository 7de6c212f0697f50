//! A window's locks keep out whom they must, and let everyone in at last.

use std::ops::Range;

use loom::cell::UnsafeCell;

use crate::explore;
use crate::gate::{ANY, Footprint, Gate, Stripes, Waiting};
use crate::lock::{Asking, EpochLock, Lock};
use crate::sleep::wait;
use crate::transport::{Endpoint, job};

fn wake_others(endpoint: &Endpoint) {
    let others = (0..endpoint.placement().size()).filter(|&rank| rank != endpoint.rank());
    others.for_each(|rank| endpoint.host().wake(rank));
}

/// Each rank takes its list of locks in turn, and touches a cell under each.
fn epochs(preemptions: usize, locks: &'static [&'static [Lock]]) {
    explore(preemptions, move || {
        let (epoch, memory) = (EpochLock::default(), UnsafeCell::new(()));
        job(locks.len(), 1, move |endpoint| {
            for &lock in locks[endpoint.rank()] {
                let mut asking = Asking::default();
                wait(endpoint, None, || {
                    epoch.try_lock(lock, &mut asking, || wake_others(endpoint))
                });
                match lock {
                    Lock::Shared => memory.with(|_| {}),
                    Lock::Exclusive => memory.with_mut(|_| {}),
                }
                epoch.unlock(lock, || wake_others(endpoint));
            }
        });
    });
}

#[test]
fn a_rank_that_locks_again_hands_over() {
    epochs(3, &[&[Lock::Exclusive, Lock::Exclusive], &[Lock::Shared]]);
}

#[test]
fn sharers_and_an_exclusive_holder_all_get_in() {
    epochs(2, &[&[Lock::Shared], &[Lock::Exclusive], &[Lock::Shared]]);
}

/// Two elements, each in a block of its own.
#[derive(Default)]
struct Pane {
    gate: Gate,
    elements: [UnsafeCell<()>; 2],
}

impl Pane {
    fn write(&self, span: Range<usize>) {
        self.elements[span].iter().for_each(|element| element.with_mut(|_| {}));
    }

    /// Writes `span` under its stripes, or else keeps it for a guard.
    fn enter(&self, endpoint: &Endpoint, span: Range<usize>, guard: Option<usize>) {
        let footprint = Footprint { region: 0, span: span.clone(), scattered: None, writes: true };
        let (wanted, mut waiting) = ((&footprint, Stripes::of(&footprint, 0)), Waiting::default());
        wait(endpoint, None, || {
            let entered = self.gate.try_enter(wanted, ANY, &mut waiting, || false);
            entered.is_some_and(|entered| {
                match guard {
                    Some(slot) => entered.keep(slot, &footprint),
                    None => self.write(span.clone()),
                }
                true
            })
        });
        wake_others(endpoint);
    }

    fn write_one(&self, endpoint: &Endpoint, index: usize) {
        if !self.gate.try_alone(index, || self.write(index..index + 1)) {
            self.enter(endpoint, index..index + 1, None);
        }
    }
}

#[test]
fn stripes_make_each_element_atomic() {
    explore(3, || {
        let pane = Pane::default();
        job(2, 1, move |endpoint| match endpoint.rank() {
            0 => pane.enter(endpoint, 0..2, None),
            _ => [1, 0].into_iter().for_each(|index| pane.write_one(endpoint, index)),
        });
    });
}

#[test]
fn a_guard_keeps_others_out_and_does_not_starve_them() {
    explore(2, || {
        let pane = Pane::default();
        job(2, 1, move |endpoint| {
            if endpoint.rank() == 1 {
                return pane.write_one(endpoint, 1);
            }
            for _ in 0..2 {
                wait(endpoint, None, || pane.gate.is_owed_nothing());
                pane.enter(endpoint, 1..2, Some(0));
                pane.write(1..2);
                pane.gate.release(1);
                wake_others(endpoint);
            }
        });
    });
}
