//! What the token guards: the rank's messages, and the tasks of its nonblocking calls.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use rustc_hash::FxHashMap;

use crate::Result;
use crate::buffer::{Pooled, Ticket};
use crate::p2p::{Device, Envelope, Standing};
use crate::transport::Outstanding;

/// The future of a task. It is never moved out of its block.
pub(crate) struct Work(Pooled<dyn Future<Output = Result<Envelope>>>);

// SAFETY: the promise of `Work::new`.
unsafe impl Send for Work {}

impl Work {
    /// # Safety
    ///
    /// The future holds only what is `Send`, and what belongs to the driver that is given it. What it
    /// borrows lasts until its record is done, or [`Driver::drop_task`] has been called for it.
    #[inline(always)]
    pub unsafe fn new<'a, F: Future<Output = Result<Envelope>> + 'a>(
        make: impl FnOnce() -> F,
    ) -> Self {
        type Erased<'a> = dyn Future<Output = Result<Envelope>> + 'a;
        // SAFETY: the caller's promise covers the lifetime.
        Self(unsafe {
            std::mem::transmute::<Pooled<Erased<'a>>, Pooled<Erased<'static>>>(
                Pooled::new(make).erase::<Erased<'a>>(|future| future),
            )
        })
    }
}

trait Anything {}
impl<T> Anything for T {}

/// What a request that has been dropped still needs until it finishes.
pub(crate) struct Kept {
    _parts: Pooled<dyn Anything>,
}

// SAFETY: the promise of `Kept::new`.
unsafe impl Send for Kept {}

impl Kept {
    /// # Safety
    ///
    /// The parts may be dropped on any thread, at any later time.
    pub unsafe fn new<'a, T: 'a>(parts: Pooled<T>) -> Self {
        // SAFETY: the caller's promise covers the lifetime.
        let _parts = unsafe {
            std::mem::transmute::<Pooled<dyn Anything + 'a>, Pooled<dyn Anything>>(
                parts.erase::<dyn Anything + 'a>(|parts| parts),
            )
        };
        Self { _parts }
    }
}

/// What is to happen when the record of a request is done.
enum Watch {
    Wake(Waker),
    /// The program has let go of the request. `is_freed` keeps its receive posted to the end of the job.
    Reap {
        _kept: Kept,
        is_freed: bool,
    },
}

pub(crate) struct Driver {
    /// By record number. A task is out while it is polled. They borrow the device, so they come first.
    tasks: RefCell<Vec<Option<Work>>>,
    task_count: Cell<usize>,
    watches: RefCell<FxHashMap<Ticket, Watch>>,
    pub device: Device,
}

impl Driver {
    pub(super) fn new(device: Device) -> Self {
        let (tasks, task_count, watches) = Default::default();
        Self { tasks, task_count, watches, device }
    }

    /// Whether something must be driven, even if the rank makes no further call.
    #[inline(always)]
    pub(super) fn has_work(&self) -> bool {
        let wants_progress = |network: &crate::transport::Network| network.port().wants_progress();
        self.device.outstanding() > 0
            || self.device.has_backlog()
            || self.device.endpoint.network().is_some_and(wants_progress)
    }

    #[inline(always)]
    pub(super) fn outstanding(&self) -> Outstanding {
        Outstanding { tasks: self.task_count.get() > 0, backlog: self.device.has_backlog() }
    }

    /// Adds a task and polls it, so that its first transfers start now.
    #[inline]
    pub fn spawn(&self, work: Work) -> Ticket {
        let ticket = self.device.open_task();
        self.task_count.update(|count| count + 1);
        self.poll_task(ticket.number, work);
        ticket
    }

    #[inline(always)]
    fn poll_task(&self, number: usize, work: Work) {
        self.device.act_for(Some(number), false);
        // SAFETY: the future stays in its block until it is dropped, and only this function touches it.
        let future = unsafe { Pin::new_unchecked(&mut *work.0.as_ptr()) };
        if let Poll::Ready(outcome) = future.poll(&mut Context::from_waker(Waker::noop())) {
            drop(work);
            self.task_count.update(|count| count - 1);
            return self.device.finish_task(number, outcome);
        }
        let tasks = &mut *self.tasks.borrow_mut();
        if tasks.len() <= number {
            tasks.resize_with(number + 1, || None);
        }
        tasks[number] = Some(work);
    }

    fn take_task(&self, number: usize) -> Option<Work> {
        self.tasks.borrow_mut().get_mut(number)?.take()
    }

    /// Drops a task of a job that has failed, if `ticket` is that of one.
    pub fn drop_task(&self, ticket: Ticket) {
        if self.device.standing(ticket) == Some(Standing::Unfinished) {
            drop(self.take_task(ticket.number));
        }
    }

    /// Drops every task, and then the buffers of dropped requests. The job has failed, or is over.
    pub(super) fn clear(&self) {
        drop(self.tasks.take());
        for watch in self.watches.take().into_values() {
            if let Watch::Wake(waker) = watch {
                waker.wake();
            }
        }
    }

    /// Polls the tasks that have been woken, and sees to the watched records that are done. Returns
    /// whether there was any news.
    #[inline]
    pub fn run_woken(&self) -> bool {
        let has_news = self.device.has_news();
        while self.device.take_news() {
            while let Some(number) = self.device.next_woken_task() {
                if let Some(work) = self.take_task(number) {
                    self.device.take_wake(number);
                    self.poll_task(number, work);
                }
            }
            while let Some(ticket) = self.device.next_watched() {
                self.on_done(ticket);
            }
        }
        has_news
    }

    #[inline(never)]
    fn on_done(&self, ticket: Ticket) {
        let watch = self.watches.borrow_mut().remove(&ticket);
        match watch {
            Some(Watch::Wake(waker)) => waker.wake(),
            Some(Watch::Reap { .. }) => self.reap(ticket),
            None => {}
        }
    }

    /// Frees a record that nobody will wait for. One with an error stays, for its scope or the end of the
    /// job to report.
    fn reap(&self, ticket: Ticket) {
        if self.device.standing(ticket) == Some(Standing::Succeeded) {
            self.device.take_outcome(ticket);
        }
    }

    /// Lets a request that has been dropped run on, if it has not finished.
    pub fn adopt(&self, ticket: Ticket, kept: Kept, is_freed: bool) {
        if self.device.standing(ticket) == Some(Standing::Unfinished) {
            self.watch(ticket, Watch::Reap { _kept: kept, is_freed });
        } else {
            self.unwatch(ticket);
            self.reap(ticket);
        }
    }

    /// Wakes `waker` when an unfinished request is done, or the job fails.
    pub fn wake_when_done(&self, ticket: Ticket, waker: &Waker) {
        self.watch(ticket, Watch::Wake(waker.clone()));
    }

    fn watch(&self, ticket: Ticket, watch: Watch) {
        self.device.watch(ticket);
        let former = self.watches.borrow_mut().insert(ticket, watch);
        drop(former);
    }

    #[inline(always)]
    pub fn unwatch(&self, ticket: Ticket) {
        if !self.watches.borrow().is_empty() {
            let former = self.watches.borrow_mut().remove(&ticket);
            drop(former);
        }
    }

    /// Has every awaited request polled, since the job has failed.
    pub(super) fn wake_all(&self) {
        let is_waker = |_: &Ticket, watch: &mut Watch| matches!(watch, Watch::Wake(_));
        let watches = Vec::from_iter(self.watches.borrow_mut().extract_if(is_waker));
        for (_, watch) in watches {
            if let Watch::Wake(waker) = watch {
                waker.wake();
            }
        }
    }

    pub(super) fn is_freed(&self, ticket: Ticket) -> bool {
        matches!(self.watches.borrow().get(&ticket), Some(Watch::Reap { is_freed: true, .. }))
    }

    /// Handles what has arrived, sends what has waited, and runs the tasks that can go on. Returns
    /// whether anything happened.
    #[inline]
    pub fn progress(&self) -> Result<bool> {
        Ok(self.device.poll_fully()? | self.run_woken())
    }
}
