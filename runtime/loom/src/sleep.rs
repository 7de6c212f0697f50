//! No wake-up is lost, and a deadlock is found exactly when there is one.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use crate::explore;
use crate::transport::sync::{AtomicU32, Ordering::*};
use crate::transport::{Endpoint, FrameKind, Header, job};

/// The engine's wait, with no spinning. `full` is a peer whose ring has no room.
pub fn wait(endpoint: &Endpoint, full: Option<usize>, mut is_over: impl FnMut() -> bool) {
    while !is_over() {
        endpoint.flush();
        let sleep = endpoint.park(full.into_iter());
        let is_over = is_over();
        if !is_over {
            sleep.block(endpoint.host(), Duration::MAX);
        }
        endpoint.cancel_park();
        if is_over {
            break;
        }
    }
    endpoint.flush();
}

pub fn send(endpoint: &Endpoint, to: usize) {
    wait(endpoint, Some(to), || {
        // SAFETY: there is nothing to fill.
        unsafe { endpoint.try_push(to, FrameKind::Eager, Header::default(), 0, |_| {}) }
    });
}

/// Takes one frame from the rings that the rank has been told to watch.
pub fn try_receive(endpoint: &Endpoint) -> bool {
    let mut found = false;
    let Ok(()) = endpoint.each_sender(|index, _| {
        found = found || endpoint.try_pop(index, |_| Some(())).is_some();
        Ok(())
    });
    found
}

pub fn receive(endpoint: &Endpoint) {
    wait(endpoint, None, || try_receive(endpoint));
}

#[test]
fn a_frame_wakes_its_receiver_and_room_wakes_its_sender() {
    explore(3, || {
        job(2, 1, |endpoint| {
            (0..2).for_each(|_| {
                if endpoint.rank() == 0 { send(endpoint, 1) } else { receive(endpoint) }
            });
        });
    });
}

#[test]
fn two_senders_wake_one_receiver() {
    explore(2, || {
        job(3, 1, |endpoint| match endpoint.rank() {
            0 => (0..2).for_each(|_| receive(endpoint)),
            _ => send(endpoint, 0),
        });
    });
}

#[test]
fn a_change_of_memory_wakes_its_watcher() {
    explore(5, || {
        let flag = AtomicU32::new(0);
        job(2, 1, move |endpoint| {
            if endpoint.rank() == 0 {
                flag.store(1, Relaxed);
                endpoint.host().wake(1);
            } else {
                wait(endpoint, None, || flag.load(Relaxed) == 1);
            }
        });
    });
}

/// A receive whose every sleep is long enough to count as stuck. Gives the notes of a deadlock.
fn receive_or_give_up(endpoint: &Endpoint, failed: &AtomicU32) -> Option<Vec<String>> {
    loop {
        let sleep = endpoint.park(std::iter::empty());
        if try_receive(endpoint) || failed.load(Relaxed) == 1 {
            endpoint.cancel_park();
            return None;
        }
        if let Some(sleep) = endpoint.get_stuck(sleep, endpoint.rank() + 1) {
            if let Some(notes) = endpoint.notes_if_all_stuck() {
                failed.store(1, Relaxed);
                endpoint.host().wake(1 - endpoint.rank());
                return Some(notes);
            }
            sleep.block(endpoint.host(), Duration::MAX);
        }
        endpoint.cancel_park();
    }
}

#[test]
fn ranks_that_take_turns_are_never_deadlocked() {
    explore(3, || {
        let failed = AtomicU32::new(0);
        job(2, 1, move |endpoint| {
            for sender in [0, 1] {
                if endpoint.rank() == sender {
                    send(endpoint, 1 - sender);
                } else {
                    assert_eq!(receive_or_give_up(endpoint, &failed), None);
                }
            }
        });
    });
}

#[test]
fn ranks_that_both_wait_are_found_deadlocked() {
    explore(4, || {
        let (failed, found) = (AtomicU32::new(0), Rc::new(Cell::new(false)));
        let finder = found.clone();
        job(2, 1, move |endpoint| {
            if let Some(notes) = receive_or_give_up(endpoint, &failed) {
                assert_eq!(notes, ["1", "2"]);
                finder.set(true);
            }
        });
        assert!(found.get());
    });
}
