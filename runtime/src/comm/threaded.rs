//! Communicating from several threads of one rank.

use std::rc::Rc;
use std::sync::Arc;

use super::{Comm, Destination, Members, Source, Tag, TagPattern};
use crate::check::Call;
use crate::progress::Permit;
use crate::request::Pairings;
use crate::{Data, DataMut, Op, Reducible, Result, Status};

/// A handle through which any thread of a rank can communicate, as with `MPI_THREAD_MULTIPLE`. It
/// is `Send` and `Sync`. [`Comm::threaded`] makes one, and has an example.
///
/// It has the blocking sends and receives. For any other call, a thread gets its own [`Comm`] from
/// [`comm`](Self::comm).
///
/// While a handle exists, another thread might still send, so a deadlock that involves this rank is
/// not detected.
#[derive(Clone)]
#[doc(alias = "MPI_THREAD_MULTIPLE")]
pub struct Threaded {
    permit: Arc<Permit>,
    members: Arc<Members>,
    context: u32,
    pairings: Arc<Pairings>,
}

impl Comm {
    /// A handle through which this rank's other threads use this communicator.
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let (shared, other) = (&world.threaded(), 1 - world.rank());
    ///     std::thread::scope(|threads| {
    ///         let workers = [0, 1].map(|tag| {
    ///             threads.spawn(move || {
    ///                 let mut got = [9];
    ///                 shared.sendrecv(&[tag], other, tag, &mut got, other, tag)?;
    ///                 assert_eq!(got, [tag]);
    ///                 Ok(())
    ///             })
    ///         });
    ///         workers.into_iter().try_for_each(|worker| worker.join().unwrap())
    ///     })
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    pub fn threaded(&self) -> Threaded {
        Threaded {
            permit: Arc::new(self.engine.permit()),
            members: self.members().clone(),
            context: self.context,
            pairings: self.pairings.clone(),
        }
    }
}

macro_rules! forwarded {
    ($(fn $name:ident $([$($generics:tt)*])? ($($argument:ident: $Type:ty),*) -> $Output:ty;)*) => {$(
        #[doc = concat!("As [`Messenger::", stringify!($name), "`](crate::Messenger::", stringify!($name), ").")]
        #[track_caller]
        pub fn $name $(<$($generics)*>)? (&self, $($argument: $Type),*) -> Result<$Output> {
            self.comm()?.$name($($argument),*)
        }
    )*};
}

impl Threaded {
    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.members.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.members.peers.len()
    }

    /// Makes a [`Comm`] for the calling thread. A thread that makes many calls should keep it.
    ///
    /// It can make every call except those that create communicators, windows and star forests. As
    /// in MPI, a communicator's collectives must be called in the same order on every rank. So if
    /// several threads call collectives, make a [`dup`](Comm::dup) for each beforehand.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) in a job that spans hosts, if MPI's
    /// thread level does not let other threads communicate. See [`adopt`](crate::mpi::adopt). The
    /// handle's sends and receives then fail in the same way.
    #[track_caller]
    pub fn comm(&self) -> Result<Comm> {
        let engine = Rc::new(self.permit.engine(&Call::bare("threaded"))?);
        Ok(Comm::of_members(engine, self.members.clone(), self.context, self.pairings.clone()))
    }

    forwarded! {
        fn send[T: Reducible](data: &(impl Data<T> + ?Sized), to: impl Into<Destination>, tag: Tag) -> ();
        fn ssend[T: Reducible](data: &(impl Data<T> + ?Sized), to: impl Into<Destination>, tag: Tag) -> ();
        fn bsend[T: Reducible](data: &(impl Data<T> + ?Sized), to: impl Into<Destination>, tag: Tag) -> ();
        fn recv[T: Reducible](
            buffer: &mut (impl DataMut<T> + ?Sized), from: impl Into<Source>, tag: impl Into<TagPattern>
        ) -> Status;
        fn recv_reduce[T: Reducible, O: Op<T>](
            buffer: &mut (impl DataMut<T> + ?Sized), from: impl Into<Source>, tag: impl Into<TagPattern>, op: O
        ) -> Status;
        fn recv_one[T: Reducible](from: impl Into<Source>, tag: impl Into<TagPattern>) -> T;
        fn recv_vec[T: Reducible](from: impl Into<Source>, tag: impl Into<TagPattern>) -> (Vec<T>, Status);
        fn sendrecv[S: Reducible, T: Reducible](
            data: &(impl Data<S> + ?Sized), to: impl Into<Destination>, send_tag: Tag,
            buffer: &mut (impl DataMut<T> + ?Sized), from: impl Into<Source>, recv_tag: impl Into<TagPattern>
        ) -> Status;
    }
}

impl std::fmt::Debug for Threaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Threaded(rank {} of {})", self.rank(), self.size())
    }
}
