//! Borrows that a nonblocking call can own, because their scope waits for the call.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};

use super::owned::Sealed;
use super::{Buffer, BufferMut, Owned};
use crate::element::Reducible;

/// Names the record of one call, and no later one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub(crate) number: usize,
    pub(crate) serial: u64,
}

/// The calls that hold one scope's buffers.
pub struct Loans {
    /// Tells the scope's rank from those of other jobs.
    pub(crate) rank: *const (),
    /// Every such call that has not been waited for, among some that have.
    pub(crate) calls: RefCell<Vec<Ticket>>,
    /// How many have not been waited for.
    pub(crate) open: Cell<usize>,
}

/// A borrow that a nonblocking call can own, because its [`Scope`](crate::Scope) will wait for the call.
pub struct Lent<'scope, R> {
    borrow: R,
    len: usize,
    loans: &'scope Loans,
}

impl Loans {
    /// `len` is the number of its elements. The borrow is a reference or an array view, whose drop, after the
    /// scope perhaps, touches nothing that it borrows.
    #[inline(always)]
    pub(crate) fn lend<'scope, R: Send + 'scope>(
        &'scope self,
        borrow: R,
        len: usize,
    ) -> Lent<'scope, R> {
        Lent { borrow, len, loans: self }
    }
}

impl<R> Sealed for Lent<'_, R> {}

// SAFETY: the borrow lasts as long as the scope whose loans are visited.
unsafe impl<R> Owned for Lent<'_, R> {
    fn loans(&self, visit: &mut impl FnMut(&Loans)) {
        visit(self.loans);
    }

    fn lengths(&self, visit: &mut dyn FnMut(usize)) {
        visit(self.len);
    }
}

impl<T: Reducible> Buffer for Lent<'_, &[T]> {
    type Element = T;

    fn elements(&self) -> &[T] {
        self
    }
}

impl<T: Reducible> Buffer for Lent<'_, &mut [T]> {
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
