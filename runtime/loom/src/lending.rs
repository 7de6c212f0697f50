//! A buffer that a rank has lent is its own again once it hears so, or once it has seen the job fail.

use std::rc::Rc;

use loom::cell::UnsafeCell;

use crate::explore;
use crate::sleep::{receive, send, try_receive, wait};
use crate::transport::{Endpoint, job};

fn touch(buffer: &UnsafeCell<u32>) {
    // SAFETY: loom checks that no other thread touches the cell.
    buffer.with_mut(|value| unsafe { *value += 1 });
}

/// Visits the buffer that the next frame announces, and answers.
fn borrow(endpoint: &Endpoint, buffer: &UnsafeCell<u32>) {
    receive(endpoint);
    if endpoint.visit(|| touch(buffer)).is_some() {
        send(endpoint, 0);
    }
}

#[test]
fn a_lender_gets_its_buffer_back_with_the_answer() {
    explore(3, || {
        let buffer = Rc::new(UnsafeCell::new(0));
        job(2, 1, move |endpoint| {
            if endpoint.rank() == 1 {
                return borrow(endpoint, &buffer);
            }
            touch(&buffer);
            send(endpoint, 1);
            receive(endpoint);
            touch(&buffer);
        });
    });
}

#[test]
fn a_lender_that_fails_waits_for_the_visit() {
    explore(3, || {
        let buffer = Rc::new(UnsafeCell::new(0));
        job(2, 1, move |endpoint| {
            if endpoint.rank() == 1 {
                return borrow(endpoint, &buffer);
            }
            send(endpoint, 1);
            endpoint.host().fail();
            assert!(endpoint.failure().is_some());
            touch(&buffer);
        });
    });
}

#[test]
fn a_third_ranks_failure_wakes_the_lender_and_ends_the_loan() {
    explore(2, || {
        let buffer = Rc::new(UnsafeCell::new(0));
        job(3, 1, move |endpoint| match endpoint.rank() {
            0 => {
                send(endpoint, 1);
                wait(endpoint, None, || try_receive(endpoint) || endpoint.failure().is_some());
                touch(&buffer);
            }
            1 => borrow(endpoint, &buffer),
            _ => endpoint.host().fail(),
        });
    });
}
