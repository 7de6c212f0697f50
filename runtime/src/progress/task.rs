//! The futures of nonblocking calls, and who is ready to be polled.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use slab::Slab;

use super::Engine;

/// Who waits for a transfer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Waiter {
    /// The blocking call that the rank is in.
    #[default]
    Caller,
    Task(usize),
}

pub(crate) type Work = Pin<Box<dyn Future<Output = ()>>>;

#[derive(Default)]
struct Task {
    /// Taken out while it is polled.
    work: Option<Work>,
    is_ready: bool,
    cancellable: Option<usize>,
    copies: usize,
}

#[derive(Default)]
pub(crate) struct Tasks {
    all: RefCell<Slab<Task>>,
    ready: RefCell<VecDeque<usize>>,
    current: Cell<Waiter>,
    /// Something that the blocking call waits for has happened.
    pub caller_woken: Cell<bool>,
    /// The requests that have started and not finished.
    pub active: Cell<usize>,
    caller_copies: RefCell<usize>,
    /// The last task to [`pause`](Self::pause), until it goes on.
    paused: Cell<Option<usize>>,
    /// The rank is blocked on the task that is running.
    is_awaited: Cell<bool>,
}

impl Tasks {
    #[inline(always)]
    pub fn current(&self) -> Waiter {
        self.current.get()
    }

    /// A spurious wake does no harm, so a task that has gone is ignored.
    pub fn wake(&self, waiter: Waiter) {
        let Waiter::Task(number) = waiter else { return self.caller_woken.set(true) };
        if let Some(task) = self.all.borrow_mut().get_mut(number)
            && !std::mem::replace(&mut task.is_ready, true)
        {
            self.ready.borrow_mut().push_back(number);
        }
    }

    #[inline(always)]
    pub fn has_woken(&self) -> bool {
        self.caller_woken.get() || !self.ready.borrow().is_empty()
    }

    #[inline(always)]
    pub fn set_cancellable(&self, transfer: Option<usize>) {
        if let Waiter::Task(number) = self.current() {
            self.all.borrow_mut()[number].cancellable = transfer;
        }
    }

    /// The count of the copies that a collective has made, and that have not left yet.
    pub fn with_copies<R>(&self, waiter: Waiter, visit: impl FnOnce(&mut usize) -> R) -> R {
        match waiter {
            Waiter::Caller => visit(&mut self.caller_copies.borrow_mut()),
            Waiter::Task(number) => visit(&mut self.all.borrow_mut()[number].copies),
        }
    }

    /// A collective ends only once this holds, so that a rank which only sends can't run ahead.
    pub fn copies_have_left(&self) -> bool {
        self.with_copies(self.current(), |copies| *copies == 0)
    }

    pub fn await_copies(&self) -> impl Future<Output = ()> {
        poll_fn(|_| if self.copies_have_left() { Poll::Ready(()) } else { Poll::Pending })
    }

    /// Stops a task until the rank next waits or tests. If it then waits for this very task, a receive
    /// can read the ring directly, and need not be posted.
    pub fn pause(&self) -> impl Future<Output = ()> {
        let mut to_pause = self.current();
        poll_fn(move |_| {
            let Waiter::Task(number) = std::mem::take(&mut to_pause) else {
                return Poll::Ready(());
            };
            self.unpause();
            self.paused.set(Some(number));
            Poll::Pending
        })
    }

    /// Makes the paused task ready.
    #[inline(always)]
    pub fn unpause(&self) {
        if let Some(number) = self.paused.take() {
            self.wake(Waiter::Task(number));
        }
    }

    /// Runs a task that the rank is blocked on, if it has paused. Returns whether it had.
    #[inline]
    pub fn resume_awaited(&self, number: usize) -> bool {
        let was_paused = self.paused.get() == Some(number);
        if was_paused {
            self.paused.set(None);
            self.is_awaited.set(true);
            self.poll(number);
            self.is_awaited.set(false);
        }
        was_paused
    }

    /// Whether the rank has nothing to do but wait for the running call or task.
    #[inline(always)]
    pub fn is_blocking(&self) -> bool {
        self.current() == Waiter::Caller || self.is_awaited.get()
    }

    /// Adds a task and polls it, so that its first transfers start now.
    pub fn spawn(&self, work: Work) -> usize {
        let number = self.all.borrow_mut().insert(Task { work: Some(work), ..Task::default() });
        self.poll(number);
        number
    }

    pub fn poll(&self, number: usize) {
        let Some(mut work) =
            self.all.borrow_mut().get_mut(number).and_then(|task| task.work.take())
        else {
            return;
        };
        let outer = self.current.replace(Waiter::Task(number));
        let is_over = work.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready();
        self.current.set(outer);
        if is_over {
            self.all.borrow_mut().remove(number);
        } else {
            self.all.borrow_mut()[number].work = Some(work);
        }
    }

    /// Polls the tasks that are ready. Returns whether there were any.
    #[inline]
    pub fn run_ready(&self) -> bool {
        let mut any = false;
        while let Some(number) = { self.ready.borrow_mut().pop_front() } {
            if let Some(task) = self.all.borrow_mut().get_mut(number) {
                task.is_ready = false;
            }
            self.poll(number);
            any = true;
        }
        any
    }

    /// Drops every task, and the buffers that they hold. The job has failed, or is over.
    pub fn clear(&self) {
        let work: Vec<_> =
            self.all.borrow_mut().iter_mut().filter_map(|(_, task)| task.work.take()).collect();
        drop(work);
    }
}

impl Engine {
    /// Cancels the transfer that a running task has marked, if it has not matched.
    pub(crate) fn cancel_task(&self, number: usize, what: Cancel) {
        let Some(transfer) =
            self.tasks.all.borrow_mut().get_mut(number).and_then(|task| task.cancellable.take())
        else {
            return;
        };
        let state = self.state.borrow();
        let Some(record) = state
            .transfers
            .get(transfer)
            .filter(|record| record.waiter == Some(Waiter::Task(number)))
        else {
            return;
        };
        let applies = what == Cancel::Either
            || matches!(record.phase, crate::p2p::transfer::Phase::Receiving(_));
        drop(state);
        if applies && self.check_health().is_ok() {
            self.cancel_transfer(transfer);
        }
    }

    /// Cancels every unmatched receive that a request stands for.
    pub(crate) fn cancel_receives(&self) {
        let numbers: Vec<_> = self.tasks.all.borrow().iter().map(|(number, _)| number).collect();
        numbers.into_iter().for_each(|number| self.cancel_task(number, Cancel::Receive));
    }
}

/// Which transfers to cancel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cancel {
    Receive,
    Either,
}
