//! Lending borrowed buffers to nonblocking calls.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::rc::{Rc, Weak};

use super::request::Ticket;
use crate::Result;
use crate::buffer::{Buffer, BufferMut, Owned};
use crate::check::Call;
use crate::element::Reducible;
use crate::progress::Engine;
use crate::transport::Cause;

/// The tasks that hold one scope's buffers.
pub struct Loans {
    engine: *const Engine,
    tasks: RefCell<Vec<Weak<Ticket>>>,
    /// How many of `tasks` are known to be over.
    over: Cell<usize>,
}

impl Loans {
    pub(crate) fn add(&self, engine: &Engine, ticket: &Rc<Ticket>) {
        assert!(std::ptr::eq(self.engine, engine), "a scope lends only to calls of its own job");
        let mut tasks = self.tasks.borrow_mut();
        if tasks.len() == tasks.capacity() {
            tasks.retain(|ticket| ticket.strong_count() > 0);
            // Room for as many again keeps the sweeps rare.
            let live = tasks.len();
            tasks.reserve(live);
        }
        tasks.push(Rc::downgrade(ticket));
    }

    fn all_are_over(&self) -> bool {
        let tasks = self.tasks.borrow();
        let is_over =
            |ticket: &&Weak<Ticket>| ticket.upgrade().is_none_or(|ticket| ticket.task_is_over());
        self.over
            .set(self.over.get() + tasks[self.over.get()..].iter().take_while(is_over).count());
        self.over.get() == tasks.len()
    }
}

/// Lends borrowed buffers to nonblocking calls. See [`Comm::scope`](crate::Comm::scope).
pub struct Scope<'scope, 'env: 'scope> {
    loans: Loans,
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// A borrow that a nonblocking call can own, because its [`Scope`] will wait for the call.
pub struct Lent<'scope, R> {
    borrow: R,
    len: usize,
    loans: &'scope Loans,
}

impl<'scope> Scope<'scope, '_> {
    /// Lends a buffer for calls to read, until the scope ends.
    pub fn lend<T: Reducible>(&'scope self, data: &'scope [T]) -> Lent<'scope, &'scope [T]> {
        Lent { len: data.len(), ..self.lend_any(data) }
    }

    /// Lends a buffer for calls to write, until the scope ends.
    pub fn lend_mut<T: Reducible>(
        &'scope self,
        data: &'scope mut [T],
    ) -> Lent<'scope, &'scope mut [T]> {
        Lent { len: data.len(), ..self.lend_any(data) }
    }

    pub(crate) fn lend_any<R: 'scope>(&'scope self, borrow: R) -> Lent<'scope, R> {
        Lent { borrow, len: 0, loans: &self.loans }
    }
}

/// Ends the job unless it is forgotten, so that no rank touches a buffer after a failed scope.
struct FailOnDrop<'a>(&'a Engine);

impl Drop for FailOnDrop<'_> {
    fn drop(&mut self) {
        self.0.fail(Cause::Rank, format!("rank {} panicked", self.0.endpoint.rank()));
        self.0.tasks.clear();
    }
}

impl Engine {
    pub(crate) fn scope<'env, R>(
        &self,
        call: Call,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R>,
    ) -> Result<R> {
        let loans = Loans { engine: self, tasks: RefCell::default(), over: Cell::new(0) };
        let scope = Scope { loans, lifetimes: PhantomData };
        let guard = FailOnDrop(self);
        let outcome = body(&scope);
        let tickets: Vec<_> = scope.loans.tasks.borrow().iter().filter_map(Weak::upgrade).collect();
        tickets.iter().for_each(|ticket| ticket.release(self));
        // The body's error may be the reason why a peer will never answer. The wait would then end in
        // a deadlock report, which would hide the cause.
        if let Err(error) = &outcome {
            self.poll().ok();
            if !scope.loans.all_are_over() {
                self.fail(Cause::Rank, format!("rank {} failed: {error}", self.endpoint.rank()));
            }
        }
        if let Err(failure) = self.wait_until(self.site(&call), || scope.loans.all_are_over()) {
            return outcome.and(Err(failure));
        }
        std::mem::forget(guard);
        outcome
    }
}

// SAFETY: the borrow lasts as long as the scope whose loans are visited.
unsafe impl<R> Owned for Lent<'_, R> {
    fn loans(&self, visit: &mut dyn FnMut(&Loans)) {
        visit(self.loans);
    }

    fn lengths(&self, visit: &mut dyn FnMut(usize)) {
        visit(self.len);
    }
}

impl<T: Reducible, R: Deref<Target = [T]>> Buffer for Lent<'_, R> {
    type Element = T;

    fn elements(&self) -> &[T] {
        self
    }
}

impl<T: Reducible> BufferMut for Lent<'_, &mut [T]> {
    fn elements_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<R: Deref> Deref for Lent<'_, R> {
    type Target = R::Target;

    fn deref(&self) -> &R::Target {
        &self.borrow
    }
}

impl<R: DerefMut> DerefMut for Lent<'_, R> {
    fn deref_mut(&mut self) -> &mut R::Target {
        &mut self.borrow
    }
}

impl<R: Copy> Clone for Lent<'_, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R: Copy> Copy for Lent<'_, R> {}

impl<R: std::fmt::Debug> std::fmt::Debug for Lent<'_, R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.borrow.fmt(f)
    }
}
