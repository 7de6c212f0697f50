//! A window's locks keep out whom they must, and let everyone in at last.

use std::ops::Range;

use loom::cell::UnsafeCell;

use crate::explore;
use crate::lock::{Asking, EpochLock, Lock, Refused};
use crate::sleep::wait;
use crate::stripes::{ANY, Footprint, StripedLock, Striping, Waiting};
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
                    // Nobody wakes a sharer that is held back: time passes, and it tries again.
                    let mut try_at = |micros| {
                        epoch.try_lock((lock, &mut asking), || micros, || wake_others(endpoint))
                    };
                    match try_at(0) {
                        Err(Refused::HeldBack(_)) => try_at(2000).is_ok(),
                        outcome => outcome.is_ok(),
                    }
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

/// Two elements of this size are a block each, and a step on both is wide.
fn striping() -> Striping {
    Striping::new(1, 128)
}

/// Two elements.
#[derive(Default)]
struct Target {
    stripes: StripedLock,
    elements: [UnsafeCell<()>; 2],
}

impl Target {
    fn write(&self, span: Range<usize>) {
        self.elements[span].iter().for_each(|element| element.with_mut(|_| {}));
    }

    /// Writes `span` under its stripes, or else keeps it for a guard.
    fn enter(&self, endpoint: &Endpoint, span: Range<usize>, guard: Option<usize>) {
        let footprint = Footprint { region: 0, span: span.clone(), scattered: None, writes: true };
        let (wanted, mut waiting) = ((&footprint, striping().of(&footprint)), Waiting::default());
        wait(endpoint, None, || {
            let locked = self.stripes.try_enter(wanted, ANY, &mut waiting, || false);
            locked.is_some_and(|locked| {
                match guard {
                    Some(slot) => locked.keep(slot, &footprint),
                    None => self.write(span.clone()),
                }
                true
            })
        });
        wake_others(endpoint);
    }

    fn write_one(&self, endpoint: &Endpoint, index: usize) {
        let run = index..index + 1;
        match self.stripes.try_lock_unguarded(striping().of_run(run.clone())) {
            Some(_locked) => self.write(run),
            None => self.enter(endpoint, run, None),
        }
    }
}

#[test]
fn stripes_make_each_element_atomic() {
    explore(3, || {
        let target = Target::default();
        job(2, 1, move |endpoint| match endpoint.rank() {
            0 => target.enter(endpoint, 0..2, None),
            _ => [1, 0].into_iter().for_each(|index| target.write_one(endpoint, index)),
        });
    });
}

#[test]
fn wide_steps_exclude_each_other() {
    explore(3, || {
        let target = Target::default();
        job(2, 1, move |endpoint| target.enter(endpoint, 0..2, None));
    });
}

#[test]
fn a_guard_keeps_others_out_and_does_not_starve_them() {
    explore(2, || {
        let target = Target::default();
        job(2, 1, move |endpoint| {
            if endpoint.rank() == 1 {
                return target.write_one(endpoint, 1);
            }
            for _ in 0..2 {
                wait(endpoint, None, || target.stripes.is_owed_nothing());
                target.enter(endpoint, 1..2, Some(0));
                target.write(1..2);
                // SAFETY: the write is over.
                unsafe { target.stripes.release(1) };
                wake_others(endpoint);
            }
        });
    });
}
