//! One thread at a time drives a rank, and work that a rank leaves behind is always taken up.

use std::rc::Rc;

use loom::cell::UnsafeCell;
use loom::sync::Notify;
use loom::thread::{spawn, yield_now};

use crate::explore;
use crate::transport::sync::Ordering::*;
use crate::transport::{Outstanding, Token};

/// A rank whose driver is a count of the work that is outstanding.
#[derive(Default)]
struct Rank {
    token: Token,
    work: UnsafeCell<u32>,
    /// Stands for the futex on the alarm.
    alarm: Notify,
}

impl Rank {
    fn new() -> Rc<Self> {
        let rank = Rc::new(Self::default());
        assert!(rank.token.create());
        rank
    }

    fn take(&self) -> bool {
        self.token.try_take().unwrap_or_else(|| self.token.take(yield_now))
    }

    fn change_work<R>(&self, change: impl FnOnce(&mut u32) -> R) -> R {
        // SAFETY: loom checks that no other thread touches the cell.
        self.work.with_mut(|work| change(unsafe { &mut *work }))
    }

    /// The end of a call that starts something.
    fn leave_work(&self) {
        self.change_work(|work| *work += 1);
        if self.token.free_with(Outstanding::default()) {
            self.alarm.notify();
        }
    }

    fn await_alarm(&self) {
        while self.token.alarm.load(Acquire) == 0 {
            self.alarm.wait();
        }
    }

    /// The progress thread, which parks whenever it may, until it has done `total` pieces of work.
    fn progress(&self, total: u32) {
        let mut done = 0;
        self.await_alarm();
        loop {
            self.token.take_summons();
            let seen = self.token.read();
            if self.token.try_take().is_some() {
                done += self.change_work(std::mem::take);
                self.token.free();
            }
            if done == total {
                return;
            }
            if self.token.try_park(seen) { self.await_alarm() } else { yield_now() }
        }
    }
}

#[test]
fn a_parked_progress_thread_is_woken_for_all_work() {
    explore(4, || {
        let rank = Rank::new();
        let shared = rank.clone();
        let progress = spawn(move || shared.progress(2));
        rank.leave_work();
        rank.take();
        rank.leave_work();
        progress.join().unwrap();
    });
}

#[test]
fn two_threads_of_a_rank_and_its_progress_thread_take_turns() {
    explore(2, || {
        let rank = Rank::new();
        rank.token.free();
        let (first, second) = (rank.clone(), rank.clone());
        let progress = spawn(move || first.progress(2));
        let guest = spawn(move || {
            second.take();
            second.leave_work();
        });
        rank.take();
        rank.leave_work();
        [guest, progress].into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn a_rank_that_comes_back_learns_that_its_thread_is_on_duty() {
    explore(4, || {
        let rank = Rank::new();
        rank.leave_work();
        let shared = rank.clone();
        let progress = spawn(move || {
            if shared.token.try_take().is_some() {
                shared.change_work(|work| *work = 0);
                shared.token.free_on_duty();
            }
        });
        let was_on_duty = rank.take();
        assert_eq!(was_on_duty, rank.change_work(|work| *work == 0));
        progress.join().unwrap();
    });
}
