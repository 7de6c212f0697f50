//! Communicators: the typed calls that programs make. Each checks its arguments, erases the element
//! type, and passes the buffers to the point-to-point layer or to a collective algorithm.

#![forbid(unsafe_code, clippy::mem_forget)]

mod address;
mod allgather;
mod allreduce;
mod alltoall;
mod barrier;
mod broadcast;
mod completion;
mod construct;
mod declare;
mod fold;
mod fold_share;
mod forms;
mod gather;
mod group;
mod inter;
mod making;
mod messenger;
#[cfg(feature = "serde")]
mod object;
mod partitioned;
mod phases;
mod probe;
mod receive;
mod reduce;
mod reduce_operands;
mod reduce_scatter;
mod scan;
mod send;
mod shared;
mod sparse;
mod threaded;
mod topology;

use std::rc::Rc;
use std::sync::{Arc, OnceLock};

pub use address::{Any, Destination, Source, Tag, TagPattern};
pub use construct::Duplicating;
pub use fold::Folding;
pub use group::{Group, Likeness};
pub use inter::Intercomm;
pub(crate) use making::Identity;
pub use messenger::Messenger;
#[cfg(feature = "serde")]
pub use object::ObjectRequest;
pub use reduce::reduce_local;
pub use reduce_operands::Operands;
pub use threaded::Threaded;
pub use topology::{Cartesian, Graph, Neighborhood, dims_create};

use crate::check::{Call, Order, Signature};
use crate::collective::{Hierarchy, Splits};
use crate::error::error;
use crate::p2p::Traffic;
use crate::progress::Engine;
use crate::request::Pairings;
use crate::{Result, Scope};

/// A communicator: a group of ranks that communicate, as seen by one of them.
///
/// [`run`](crate::run) passes each rank the communicator of the whole job, MPI's `MPI_COMM_WORLD`.
/// The collectives are methods of this type. It derefs to a [`Messenger`], which has the
/// point-to-point calls.
///
/// A clone is another handle to the same communicator, and dropping the last handle frees it. It is
/// neither `Send` nor `Sync`: a rank's other threads communicate through a
/// [`threaded`](Self::threaded) handle.
///
/// # Forms of a collective
///
/// Counts and datatypes come from the buffers, so no call takes them. The other arguments are in
/// MPI's order. A method's name tells its form:
///
/// | Name | Form |
/// |---|---|
/// | `allreduce` | Blocking, from a send buffer into a receive buffer |
/// | `allreduce_in_place` | Blocking, with one buffer, as with `MPI_IN_PLACE` |
/// | `allreduce_one` | Blocking, for one value. It returns the result |
/// | `allgather_vec` | Blocking. It returns a new `Vec` |
/// | `allgatherv_inferred` | The same, and the ranks first exchange their counts |
/// | `allgather_object` | Blocking, for any serialisable value. It needs the `serde` feature |
/// | `iallreduce` | Nonblocking. It takes its buffers by value, and returns a [`Request`](crate::Request) |
/// | `allreduce_init` | Persistent. It takes its buffers by value, and returns a [`Persistent`](crate::Persistent) |
///
/// The nonblocking and persistent forms take a pair `(send, recv)`, or one buffer to work in place.
/// Waiting hands the buffers back. To use borrowed slices, see [`scope`](Self::scope).
///
/// ```
/// use reducible::Sum;
///
/// reducible::threads(3, |world| {
///     assert_eq!(world.allreduce_one(1, Sum)?, 3);
///
///     let request = world.iallreduce((vec![1, 2], vec![0; 2]), Sum)?;
///     let (_send, recv) = request.wait()?;
///     assert_eq!(recv, [3, 6]);
///
///     let mut persistent = world.allreduce_init([0], Sum)?;
///     for step in 0..4 {
///         *persistent.buffer()? = [step];
///         persistent.start()?.wait()?;
///         assert_eq!(*persistent.buffer()?, [3 * step]);
///     }
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// As in MPI, every rank calls a communicator's collectives in the same order, and a blocking call
/// does not match a nonblocking or a persistent one.
///
/// # Errors
///
/// Each family's first method lists the errors of its arguments, and its other forms have the same.
/// Any collective can also fail in these ways:
///
/// - [`Mismatch`](crate::Error::Mismatch) if the ranks differ in the call, the element type, the
///   op, the count or the root. A rank that only sends may return first, and get the error from a
///   later call.
/// - [`Deadlock`](crate::Error::Deadlock) if every rank of the job is waiting.
/// - [`PeerFailed`](crate::Error::PeerFailed) if another rank has failed.
/// - [`Limit`](crate::Error::Limit) if a size overflows, or memory can't be allocated.
///
/// A rank whose arguments are refused with [`InvalidArgument`](crate::Error::InvalidArgument) has
/// sent nothing, and the other ranks still wait for it. It may call again, or return the error to
/// end the job. [`Error::take_buffer`](crate::Error::take_buffer) recovers the buffers of a
/// nonblocking or persistent call.
#[derive(Clone)]
#[doc(alias = "MPI_Comm")]
pub struct Comm(Rc<Handle>);

struct Handle {
    /// Its peers are the members themselves.
    messenger: Messenger,
    members: Arc<Members>,
}

/// What a collective needs of its communicator, on whichever thread it runs.
pub(crate) struct Members {
    /// World ranks.
    peers: Arc<[u32]>,
    rank: usize,
    order: Order,
    hierarchy: Hierarchy,
    splits: Splits,
    /// The ranks in the order of their world ranks, or nothing if that is their own. It is made when
    /// first needed.
    by_world_rank: Arc<OnceLock<Box<[u32]>>>,
}

impl Members {
    #[inline(always)]
    pub(crate) fn rank(&self) -> usize {
        self.rank
    }

    #[inline(always)]
    pub(crate) fn size(&self) -> usize {
        self.peers.len()
    }

    #[inline(always)]
    pub(crate) fn hierarchy(&self) -> &Hierarchy {
        &self.hierarchy
    }

    /// The rank of a member that has this world rank.
    fn rank_of(&self, world_rank: usize) -> usize {
        let (peers, wanted) = (&self.peers, world_rank as u32);
        let order = self.by_world_rank.get_or_init(|| {
            let mut order =
                Vec::from_iter(0..if peers.is_sorted() { 0 } else { peers.len() as u32 });
            order.sort_unstable_by_key(|&rank| peers[rank as usize]);
            order.into()
        });
        match order.partition_point(|&rank| peers[rank as usize] < wanted) {
            _ if order.is_empty() => peers.partition_point(|&peer| peer < wanted),
            place => order[place] as usize,
        }
    }

    /// Checks the root of a collective.
    #[inline(always)]
    pub(crate) fn check_root(&self, call: &Call, root: usize) -> Result<()> {
        if root < self.size() {
            return Ok(());
        }
        Err(error!(InvalidArgument, "{call}: root {root} is not among the {} ranks", self.size()))
    }
}

impl Comm {
    /// The communicator of the world ranks `peers`, in which this one is `rank`. It takes `context`
    /// and the next, which no member has used.
    pub(crate) fn new(engine: Rc<Engine>, peers: Arc<[u32]>, rank: usize, context: u32) -> Self {
        let hierarchy = Hierarchy::new(engine.placement(), &peers, rank);
        let (order, by_world_rank) = (Self::open(&engine, context), Arc::default());
        let members =
            Members { peers, rank, order, hierarchy, splits: Splits::default(), by_world_rank };
        Self::of_members(engine, Arc::new(members), context, Arc::default())
    }

    /// The same ranks in another context. It shares this one's tables.
    pub(crate) fn in_context(&self, context: u32) -> Self {
        let Members { peers, rank, hierarchy, by_world_rank, .. } = &**self.members();
        let members = Members {
            peers: peers.clone(),
            rank: *rank,
            order: Self::open(&self.engine, context),
            hierarchy: hierarchy.clone(),
            splits: Splits::default(),
            by_world_rank: by_world_rank.clone(),
        };
        Self::of_members(self.engine.clone(), Arc::new(members), context, Arc::default())
    }

    fn open(engine: &Engine, context: u32) -> Order {
        engine.use_context(context);
        engine.enter().device.new_order(context)
    }

    fn of_members(
        engine: Rc<Engine>,
        members: Arc<Members>,
        context: u32,
        pairings: Arc<Pairings>,
    ) -> Self {
        let (peers, rank) = (members.peers.clone(), members.rank);
        Self(Rc::new(Handle {
            messenger: Messenger { engine, peers, rank, context, pairings },
            members,
        }))
    }

    /// The communicator of all ranks.
    pub(crate) fn world(engine: Rc<Engine>) -> Self {
        let (rank, everyone) = (engine.rank(), engine.placement().everyone().clone());
        Self::new(engine, everyone, rank, 0)
    }

    /// This rank's number, from 0.
    #[doc(alias = "MPI_Comm_rank")]
    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    #[doc(alias = "MPI_Comm_size")]
    #[inline]
    pub fn size(&self) -> usize {
        self.peers.len()
    }

    /// The messages and bytes that this rank has sent and received so far, on all communicators.
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let (before, other) = (world.traffic(), 1 - world.rank());
    ///     world.sendrecv_replace(&mut [0u8; 100], other, 0, other, 0)?;
    ///     assert_eq!(world.traffic().bytes_sent - before.bytes_sent, 100);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    pub fn traffic(&self) -> Traffic {
        self.engine.traffic()
    }

    /// Runs `body` with a [`Scope`], through which nonblocking calls can borrow their buffers. It
    /// is not a collective.
    ///
    /// As with [`std::thread::scope`], no borrow outlives the call. When `body` returns, the scope
    /// cancels each receive into a lent buffer that has not matched, and waits for the other calls
    /// that use one.
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let (mine, mut theirs) = ([world.rank()], [0]);
    ///     let other = 1 - world.rank();
    ///     world.scope(|scope| {
    ///         let receive = world.irecv(scope.lend_mut(&mut theirs), other, 0)?;
    ///         let send = world.isend(scope.lend(&mine), other, 0)?;
    ///         receive.wait()?;
    ///         send.wait()?;
    ///         Ok(())
    ///     })?;
    ///     assert_eq!(theirs, [other]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The error of `body`, or else that of a call on a lent buffer that nobody waited for. If
    /// `body` returns an error while such a call is still in flight, the whole job fails.
    ///
    /// # Panics
    ///
    /// If a buffer is lent to a call of another job.
    #[track_caller]
    #[inline]
    pub fn scope<'env, R>(
        &self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<R>,
    ) -> Result<R> {
        crate::request::scope(&self.engine, Call::bare("the end of a scope"), body)
    }

    #[inline(always)]
    pub(crate) fn members(&self) -> &Arc<Members> {
        &self.0.members
    }

    #[inline(always)]
    pub(crate) fn hierarchy(&self) -> &Hierarchy {
        self.members().hierarchy()
    }

    /// Ends this rank's part in the job: finishes what is in flight, and checks that nothing is left.
    pub(crate) fn finish(&self) -> Result<()> {
        let call = Call::nowhere("the end of the job");
        let barrier = || self.meet(call, Signature::NONE);
        let site = self.engine.site(&call);
        self.engine.drain(site, true)?;
        barrier()?;
        self.engine.check_nothing_is_left(site, &self.members().order)?;
        barrier()?;
        self.engine.drain(site, false)
    }
}

/// Checks that a buffer has the length that a call needs.
#[inline(always)]
pub(crate) fn check_len(call: &Call, buffer: &str, len: usize, needed: usize) -> Result<()> {
    if len == needed {
        return Ok(());
    }
    Err(error!(InvalidArgument, "{call}: the {buffer} has {len} elements, but needs {needed}"))
}

impl std::ops::Deref for Comm {
    type Target = Messenger;

    #[inline(always)]
    fn deref(&self) -> &Messenger {
        &self.0.messenger
    }
}

impl std::fmt::Debug for Comm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Comm(rank {} of {})", self.rank(), self.size())
    }
}
