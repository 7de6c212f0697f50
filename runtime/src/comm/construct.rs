//! Making communicators from others.

use std::sync::Arc;

use super::reduce_operands::in_place;
use super::{Comm, Group};
use crate::check::{Call, Signature, check_agreed, check_minted};
use crate::collective::{self, Hierarchy};
use crate::error::error;
use crate::op::Reduction;
use crate::p2p::{Link, Sequenced};
use crate::request::ask_field;
use crate::{Max, Request, Result, Wait};

/// The request of [`Comm::idup`]. Waiting for it, or awaiting it, returns the new communicator.
#[must_use = "wait for it to get the communicator"]
pub struct Duplicating<C = Comm> {
    call: Call,
    context: Request<[u32; 1]>,
    build: Box<dyn FnOnce(u32) -> C>,
}

impl<C> Duplicating<C> {
    /// Blocks until the communicator is ready. It fails as [`Comm::idup`] describes.
    pub fn wait(self) -> Result<C> {
        let [context] = self.context.wait()?;
        check_minted(&self.call, context).map(self.build)
    }

    /// Makes progress, and returns whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.context.test()
    }
}

impl<C> Wait for Duplicating<C> {
    type Output = C;

    ask_field!(context);

    fn wait(self) -> Result<C> {
        self.wait()
    }
}

impl<C> IntoFuture for Duplicating<C>
where
    C: 'static,
{
    type Output = Result<C>;
    type IntoFuture = std::pin::Pin<Box<dyn Future<Output = Result<C>>>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { check_minted(&self.call, self.context.await?[0]).map(self.build) })
    }
}

impl<C> std::fmt::Debug for Duplicating<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Duplicating({})", self.call)
    }
}

/// The outcome of a split's exchange of colours and keys.
pub(super) struct Colouring {
    pub context: u32,
    /// The ranks that have this rank's colour, by key and then by rank.
    pub ranks: Vec<usize>,
}

impl Comm {
    /// Makes a communicator of the same ranks, whose calls never match this one's. A library uses
    /// one to keep its messages apart from its caller's. It is a collective.
    ///
    /// ```
    /// reducible::threads(1, |world| {
    ///     let private = world.dup()?;
    ///     world.send(&[1], 0, 0)?;
    ///     private.send(&[2], 0, 0)?;
    ///     assert_eq!(private.recv_one::<i32>(0, 0)?, 2);
    ///     assert_eq!(world.recv_one::<i32>(0, 0)?, 1);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Every call that makes a communicator has [the errors of any collective](Comm#errors), and
    /// these:
    ///
    /// - [`Limit`](crate::Error::Limit) once the job has made 2<sup>29</sup> communicators.
    /// - [`InvalidArgument`](crate::Error::InvalidArgument) if `self` came from
    ///   [`Threaded::comm`](crate::Threaded::comm).
    #[doc(alias = "MPI_Comm_dup")]
    #[track_caller]
    pub fn dup(&self) -> Result<Comm> {
        Ok(self.in_context(self.agree_on_context(Call::bare("dup"), Signature::NONE)?))
    }

    /// The nonblocking form of [`dup`](Self::dup).
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let request = world.idup()?;
    ///     assert_eq!(request.wait()?.size(), 2);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`dup`](Self::dup). In a job of `P` ranks, one rank can be rank 0 of only
    /// 2<sup>29</sup> / `P` such calls; after that they fail with [`Limit`](crate::Error::Limit).
    #[doc(alias = "MPI_Comm_idup")]
    #[track_caller]
    pub fn idup(&self) -> Result<Duplicating> {
        let this = self.clone();
        self.duplicating(move |context| this.in_context(context))
    }

    /// Makes a communicator of this rank alone, like `MPI_COMM_SELF`. It is not a collective. It
    /// fails as [`dup`](Self::dup) does.
    #[doc(alias = "MPI_COMM_SELF")]
    #[track_caller]
    pub fn alone(&self) -> Result<Comm> {
        let call = Call::bare("alone");
        let context = check_agreed(&call, self.engine.contexts(&call)?.free.get())?;
        Ok(self.of_ranks([self.rank()], context))
    }

    /// Makes one communicator for each value of `colour`, and returns this rank's. Its ranks are
    /// ordered by `key`, and then by their rank in `self`. It is a collective.
    ///
    /// ```
    /// reducible::threads(6, |world| {
    ///     let row = world.split(world.rank() / 3, 0)?;
    ///     assert_eq!((row.rank(), row.size()), (world.rank() % 3, 3));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`dup`](Self::dup).
    #[doc(alias = "MPI_Comm_split")]
    #[track_caller]
    pub fn split(&self, colour: usize, key: usize) -> Result<Comm> {
        self.split_as("split", colour, key)
    }

    /// As [`split`](Self::split), but a rank may pass `None`, MPI's `MPI_UNDEFINED`, and then gets
    /// no communicator. Some ranks may call this while others call `split`.
    #[doc(alias = "MPI_UNDEFINED")]
    #[track_caller]
    pub fn split_some(&self, colour: Option<usize>, key: usize) -> Result<Option<Comm>> {
        let Colouring { context, ranks } = self.colouring("split", colour, key)?;
        Ok(colour.map(|_| self.of_ranks(ranks, context)))
    }

    /// As [`split`](Self::split), with one communicator for each host. A host is a set of ranks
    /// that share memory.
    ///
    /// ```
    /// use reducible::{Hosts, Job};
    ///
    /// let job = Job::new().pretend_hosts(Hosts::Blocks(2));
    /// let local_ranks = job.threads(4, |world| Ok(world.split_by_host(0)?.rank()))?;
    /// assert_eq!(local_ranks, [0, 1, 0, 1]);
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[doc(alias = "MPI_Comm_split_type", alias = "MPI_COMM_TYPE_SHARED")]
    #[track_caller]
    pub fn split_by_host(&self, key: usize) -> Result<Comm> {
        // Every rank knows the hosts, so only the ranks of one compare their keys.
        let context = self.agree_on_context(Call::bare("split_by_host"), Signature::NONE)?;
        let host_of =
            |rank: usize| self.engine.placement().local_rank(self.peers[rank] as usize).host;
        let neighbours = (0..self.size()).filter(|&rank| host_of(rank) == host_of(self.rank()));
        self.of_ranks(neighbours, context).split_as("split_by_host", 0, key)
    }

    /// Makes a communicator of the ranks in `group`, in the group's order. Ranks outside the group
    /// get `None`.
    ///
    /// Every rank of `self` calls it. All members of a group pass that same group; other ranks may
    /// pass other groups.
    ///
    /// ```
    /// reducible::threads(4, |world| {
    ///     let odd = world.group().include([3, 1])?;
    ///     let new_rank = world.create(&odd)?.map(|comm| comm.rank());
    ///     assert_eq!(new_rank, [None, Some(1), None, Some(0)][world.rank()]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument), on every rank, if some rank's group is
    /// not a subset of this communicator. [`Mismatch`](crate::Error::Mismatch) if a group's members
    /// pass different groups. Also those of [`dup`](Self::dup).
    #[doc(alias = "MPI_Comm_create")]
    #[track_caller]
    pub fn create(&self, group: &Group) -> Result<Option<Comm>> {
        let call = Call::bare("create");
        self.check_on_all(call, check_subgroup(&call, group, &self.group()))?;
        let rank = group.rank_of(self.engine.rank());
        let colour = rank.map(|_| group.members[0] as usize);
        let Colouring { context, ranks } = self.colouring("create", colour, rank.unwrap_or(0))?;
        let comm = rank.map(|_| self.of_ranks(ranks, context));
        comm.iter().try_for_each(|comm| self.check_came_with(&call, group, &comm.group()))?;
        Ok(comm)
    }

    /// As [`create`](Self::create), but only the group's members need call it. Ranks that are in
    /// several groups make their communicators in the same order. An invalid group is an error only
    /// on the rank that passes it.
    #[doc(alias = "MPI_Comm_create_group")]
    #[track_caller]
    pub fn create_group(&self, group: &Group) -> Result<Option<Comm>> {
        let (call, engine) = (Call::bare("create_group"), &self.engine);
        check_subgroup(&call, group, &self.group())?;
        let Some(rank) = group.rank_of(engine.rank()) else { return Ok(None) };
        let members = Vec::from_iter(group.members.iter().map(|&member| member as usize));
        let (site, free) = (engine.site(&call), engine.contexts(&call)?.free.get());
        let sequenced =
            Sequenced::aside(&self.members().order, site, Signature::NONE.counts(&members));
        let context = engine.block_on(site, async |device| {
            greatest(&device.link(sequenced, &group.members, rank), &Hierarchy::default(), free)
                .await
        })?;
        let context = check_agreed(&call, context)?;
        Ok(Some(Comm::new(engine.clone(), group.members.clone(), rank, context)))
    }

    /// A context that no rank of this communicator has used.
    pub(crate) fn agree_on_context(&self, call: Call, signature: Signature) -> Result<u32> {
        let free = self.engine.contexts(&call)?.free.get();
        let context =
            self.run(call, signature, async |link| greatest(link, self.hierarchy(), free).await)?;
        check_agreed(&call, context)
    }

    /// Starts a nonblocking agreement on a new context, which the wait passes to `build`.
    #[track_caller]
    pub(super) fn duplicating<C>(
        &self,
        build: impl FnOnce(u32) -> C + 'static,
    ) -> Result<Duplicating<C>> {
        let call = Call::bare("idup");
        let (engine, contexts) = (&self.engine, self.engine.contexts(&call)?);
        let minted = [if self.rank() == 0 {
            contexts.mint(engine.rank(), engine.placement().size())
        } else {
            0
        }];
        let context =
            self.defer(call, Ok(Signature::NONE), minted, async |comm, link, context| {
                collective::broadcast(
                    link,
                    comm.hierarchy(),
                    crate::buffer::SliceMut::new(context),
                    0,
                )
                .await
            })?;
        Ok(Duplicating { call, context, build: Box::new(build) })
    }

    /// The communicator of some of these ranks, this one among them.
    pub(super) fn of_ranks(&self, ranks: impl IntoIterator<Item = usize>, context: u32) -> Comm {
        let members: Arc<[u32]> = ranks.into_iter().map(|rank| self.peers[rank]).collect();
        let rank = self.group_of(&members).rank().expect("a rank is in its own communicator");
        Comm::new(self.engine.clone(), members, rank, context)
    }

    #[track_caller]
    fn split_as(&self, name: &'static str, colour: usize, key: usize) -> Result<Comm> {
        let Colouring { context, ranks } = self.colouring(name, Some(colour), key)?;
        Ok(self.of_ranks(ranks, context))
    }

    #[track_caller]
    pub(super) fn colouring(
        &self,
        name: &'static str,
        colour: Option<usize>,
        key: usize,
    ) -> Result<Colouring> {
        let call = Call::bare(name);
        let free = self.engine.contexts(&call)?.free.get() as usize;
        let mine = [colour.is_some().into(), colour.unwrap_or(0), key, free];
        let all = self.allgather_new(&call, &[mine])?;
        let context = all.iter().fold(0, |context, &[.., free]| context.max(free as u32));
        let mut ranks =
            Vec::from_iter((0..self.size()).filter(|&rank| all[rank][..2] == mine[..2]));
        ranks.sort_by_key(|&rank| all[rank][2]);
        Ok(Colouring { context: check_agreed(&call, context)?, ranks })
    }

    /// Checks that `came`, the ranks that passed the same group as this one, are exactly the
    /// members of that group, `passed`.
    pub(super) fn check_came_with(&self, call: &Call, passed: &Group, came: &Group) -> Result<()> {
        if passed.members == came.members {
            return Ok(());
        }
        let rank = self.engine.rank();
        let detail = format_args!("rank {rank} passed {passed:?}, but not all its members did");
        Err(self.engine.disagreement(self.engine.site(call), detail))
    }
}

/// The greatest of the ranks' free contexts.
async fn greatest(link: &Link<'_>, hierarchy: &Hierarchy, free: u32) -> Result<u32> {
    let mut context = [free];
    collective::allreduce(link, hierarchy, in_place(&mut context), Reduction::of::<u32, Max>())
        .await?;
    Ok(context[0])
}

pub(super) fn check_subgroup(call: &Call, group: &Group, of: &Group) -> Result<()> {
    if !group.shares_job_with(of) {
        return Err(error!(InvalidArgument, "{call}: the group is of another job"));
    }
    match group.difference(of).members.first() {
        Some(stranger) => Err(error!(
            InvalidArgument,
            "{call}: the group has world rank {stranger}, which is not in the communicator"
        )),
        None => Ok(()),
    }
}
