//! The buffers that a nonblocking call can own.

use std::any::Any;
use std::sync::Arc;

use super::Loans;
use crate::element::Reducible;

/// Keeps the list of buffers closed, so that none of the program's code runs on a progress thread.
pub trait Sealed {}

/// What a request can hold while it runs: a [`Buffer`], `()`, or a pair of them.
///
/// # Safety
///
/// The type is `'static`, or `loans` visits the scope of everything that it borrows. Any thread may use
/// it but for `loans`, and may drop it even after those scopes. `lengths` visits
/// the length of every slice that it gives to a collective.
pub unsafe trait Owned: Sized + Sealed {
    #[doc(hidden)]
    #[inline(always)]
    fn loans(&self, _visit: &mut impl FnMut(&Loans)) {}

    /// Visits the length of each buffer.
    #[doc(hidden)]
    fn lengths(&self, _visit: &mut dyn FnMut(usize)) {}

    /// Keeps its buffers, for an error to hand back.
    #[doc(hidden)]
    fn salvage(self, _keep: &mut Vec<Box<dyn Any + Send + Sync>>) {}
}

/// A buffer that a nonblocking call can read: a `Vec`, a boxed slice, an array, an `Arc<[T]>`, or a
/// slice that a [`Scope`](crate::request::Scope) lends.
#[diagnostic::on_unimplemented(
    message = "a nonblocking call must own its buffer, and `{Self}` is not one that it can own",
    note = "pass a `Vec`, or lend a slice: `world.scope(|scope| ... scope.lend(&data) ...)`"
)]
pub trait Buffer: Owned {
    /// The type of the elements.
    type Element: Reducible;

    #[doc(hidden)]
    fn elements(&self) -> &[Self::Element];
}

/// A buffer that a nonblocking call can write.
#[diagnostic::on_unimplemented(
    message = "a nonblocking call must own the buffer that it writes, and `{Self}` is not one that it can own",
    note = "pass a `Vec`, or lend a slice: `world.scope(|scope| ... scope.lend_mut(&mut data) ...)`"
)]
pub trait BufferMut: Buffer {
    #[doc(hidden)]
    fn elements_mut(&mut self) -> &mut [Self::Element];
}

macro_rules! buffers {
    ($([$($generics:tt)*] $buffer:ty $(: $mutable:ident)?),*) => {$(
        impl<T: Reducible, $($generics)*> Sealed for $buffer {}

        // SAFETY: elements are `'static`, `Send` and `Sync`.
        unsafe impl<T: Reducible, $($generics)*> Owned for $buffer {
            fn lengths(&self, visit: &mut dyn FnMut(usize)) {
                visit(self.len());
            }

            fn salvage(self, keep: &mut Vec<Box<dyn Any + Send + Sync>>) {
                keep.push(Box::new(self));
            }
        }

        impl<T: Reducible, $($generics)*> Buffer for $buffer {
            type Element = T;

            fn elements(&self) -> &[T] {
                self
            }
        }

        buffers!(@mutable [$($generics)*] $buffer, $($mutable)?);
    )*};
    (@mutable [$($generics:tt)*] $buffer:ty, $mutable:ident) => {
        impl<T: Reducible, $($generics)*> $mutable for $buffer {
            fn elements_mut(&mut self) -> &mut [T] {
                self
            }
        }
    };
    (@mutable [$($generics:tt)*] $buffer:ty,) => {};
}

buffers!([] Vec<T>: BufferMut, [] Box<[T]>: BufferMut, [const N: usize] [T; N]: BufferMut, [] Arc<[T]>);
buffers!([] super::SharedVec<T>: BufferMut);

impl Sealed for () {}
impl<A, B> Sealed for (A, B) {}

// SAFETY: it is `'static`.
unsafe impl Owned for () {}

// SAFETY: it borrows what its halves do.
unsafe impl<A: Owned, B: Owned> Owned for (A, B) {
    fn loans(&self, visit: &mut impl FnMut(&Loans)) {
        self.0.loans(visit);
        self.1.loans(visit);
    }

    fn lengths(&self, visit: &mut dyn FnMut(usize)) {
        self.0.lengths(visit);
        self.1.lengths(visit);
    }

    fn salvage(self, keep: &mut Vec<Box<dyn Any + Send + Sync>>) {
        self.0.salvage(keep);
        self.1.salvage(keep);
    }
}

impl crate::Error {
    /// Attaches the buffers of the call that failed, for `take_buffer`.
    #[inline(always)]
    pub(crate) fn returning(self, buffers: impl Owned) -> Self {
        // Passing the buffers themselves out of line would keep them in memory on the common path too.
        self.returning_boxed(Box::new(buffers))
    }

    #[cold]
    #[expect(clippy::boxed_local)]
    fn returning_boxed(mut self, buffers: Box<impl Owned>) -> Self {
        if let Some(kept) = self.buffers_mut() {
            buffers.salvage(kept);
        }
        self
    }
}
