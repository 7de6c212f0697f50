//! Waiting for calls of different types together.

#![forbid(unsafe_code)]

use crate::{Error, Result};

/// A call in flight that can be waited for, alone or in a list with
/// [`wait_all`](crate::Messenger::wait_all) or [`wait_any`](crate::Messenger::wait_any).
///
/// A program may implement it for work of its own, in place of MPI's generalized requests.
///
/// A tuple of up to twelve requests, of any types, implements it too. Its `wait` waits for every
/// member, and returns all their results, or one error that tells of each failure.
///
/// ```
/// use reducible::{Sum, Wait};
///
/// reducible::threads(2, |world| {
///     let other = 1 - world.rank();
///     let both = (world.irecv([0.0], other, 0)?, world.iallreduce(vec![1], Sum)?);
///     world.send(&[0.5], other, 0)?;
///     assert_eq!(both.wait()?, ([0.5], vec![2]));
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
pub trait Wait {
    /// What waiting gives.
    type Output;

    /// Whether the call is known to have finished. It makes no progress itself.
    fn is_complete(&self) -> bool;

    /// Whether the call has finished with an error.
    #[doc(hidden)]
    fn has_failed(&self) -> bool {
        false
    }

    /// Whether only the progress of this rank can complete it, so that the rank may sleep meanwhile.
    #[doc(hidden)]
    fn is_driven_by(&self, _rank: *const ()) -> bool {
        false
    }

    /// Blocks until the call has finished, and returns its result or its error.
    fn wait(self) -> Result<Self::Output>;

    /// Turns the result into a `T`, and hides the call's type, so that one list can hold different kinds.
    ///
    /// ```
    /// use reducible::{Sum, Wait};
    ///
    /// reducible::threads(1, |world| {
    ///     let mut pending = [
    ///         Some(world.irecv([0u8], 0, 0)?.map(|[byte]| f64::from(byte))),
    ///         Some(world.iallreduce([2.5], Sum)?.map(|[sum]| sum)),
    ///     ];
    ///     assert_eq!(world.wait_any(&mut pending)?, Some((1, 2.5)));
    ///     world.send(&[7u8], 0, 0)?;
    ///     assert_eq!(world.wait_any(&mut pending)?, Some((0, 7.0)));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    fn map<'a, T>(self, convert: impl FnOnce(Self::Output) -> T + 'a) -> Mapped<'a, T>
    where
        Self: Sized + 'a,
    {
        Mapped(Box::new(Converting(self, convert)))
    }
}

/// A call of any kind whose result is a `T`, from [`Wait::map`].
#[must_use = "wait for it to get its result"]
pub struct Mapped<'a, T>(Box<dyn Boxed<T> + 'a>);

struct Converting<W, F>(W, F);

/// [`Wait`] as a trait object.
trait Boxed<T> {
    fn is_complete(&self) -> bool;
    fn has_failed(&self) -> bool;
    fn is_driven_by(&self, rank: *const ()) -> bool;
    fn wait(self: Box<Self>) -> Result<T>;
}

/// Forwards the query methods of [`Wait`] to the field that holds the request.
macro_rules! ask_field {
    ($field:tt) => {
        fn is_complete(&self) -> bool {
            self.$field.is_complete()
        }

        fn has_failed(&self) -> bool {
            self.$field.has_failed()
        }

        fn is_driven_by(&self, rank: *const ()) -> bool {
            self.$field.is_driven_by(rank)
        }
    };
}
pub(crate) use ask_field;

impl<T, W: Wait, F: FnOnce(W::Output) -> T> Boxed<T> for Converting<W, F> {
    ask_field!(0);

    fn wait(self: Box<Self>) -> Result<T> {
        self.0.wait().map(self.1)
    }
}

impl<T> Wait for Mapped<'_, T> {
    type Output = T;

    ask_field!(0);

    fn wait(self) -> Result<T> {
        self.0.wait()
    }
}

impl<T> std::fmt::Debug for Mapped<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mapped").finish_non_exhaustive()
    }
}

macro_rules! tuples {
    () => {};
    ($First:ident $first:ident $($Rest:ident $rest:ident)*) => {
        impl<$First: Wait, $($Rest: Wait),*> Wait for ($First, $($Rest,)*) {
            type Output = ($First::Output, $($Rest::Output,)*);

            fn is_complete(&self) -> bool {
                let ($first, $($rest,)*) = self;
                $first.is_complete() $(&& $rest.is_complete())*
            }

            fn has_failed(&self) -> bool {
                let ($first, $($rest,)*) = self;
                self.is_complete() && ($first.has_failed() $(|| $rest.has_failed())*)
            }

            fn is_driven_by(&self, rank: *const ()) -> bool {
                let ($first, $($rest,)*) = self;
                $first.is_driven_by(rank) $(&& $rest.is_driven_by(rank))*
            }

            #[inline]
            fn wait(self) -> Result<Self::Output> {
                let ($first, $($rest,)*) = self;
                match ($first.wait(), $($rest.wait(),)*) {
                    (Ok($first), $(Ok($rest),)*) => Ok(($first, $($rest,)*)),
                    ($first, $($rest,)*) => {
                        let errors = [$first.err(), $($rest.err()),*].into_iter().flatten();
                        Err(Error::first_of(errors).expect_err("one has failed"))
                    }
                }
            }
        }

        tuples!($($Rest $rest)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);
