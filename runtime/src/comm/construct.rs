//! Making communicators from others.

use std::sync::Arc;

use super::reduce_operands::in_place;
use super::{Comm, Group};
use crate::check::{Call, Signature, check_agreed, check_minted};
use crate::collective::{self, Hierarchy};
use crate::error::error;
use crate::op::Reduction;
use crate::p2p::{Link, Sequenced};
use crate::{Max, Request, Result, Wait};

/// A communicator that [`Comm::idup`] is making.
#[must_use = "wait for it to get the communicator"]
pub struct Duplicating<C = Comm> {
    call: Call,
    context: Request<[u32; 1]>,
    build: Box<dyn FnOnce(u32) -> C>,
}

impl<C> Duplicating<C> {
    /// Blocks until the communicator is ready.
    pub fn wait(self) -> Result<C> {
        let [context] = self.context.wait()?;
        check_minted(&self.call, context).map(self.build)
    }

    /// Advances all pending work, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.context.test()
    }
}

impl<C> Wait for Duplicating<C> {
    type Output = C;

    fn is_complete(&self) -> bool {
        self.context.is_complete()
    }

    fn has_failed(&self) -> bool {
        self.context.has_failed()
    }

    fn is_driven_by(&self, rank: *const ()) -> bool {
        self.context.is_driven_by(rank)
    }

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

/// What the ranks of a split have told each other.
pub(super) struct Colouring {
    pub context: u32,
    /// The ranks that have this rank's colour, by key and then by rank.
    pub ranks: Vec<usize>,
}

impl Comm {
    /// A communicator of the same ranks, whose calls never match this one's. A library takes one to keep
    /// its messages apart from its caller's.
    #[doc(alias = "MPI_Comm_dup")]
    #[track_caller]
    pub fn dup(&self) -> Result<Comm> {
        Ok(self.in_context(self.agree_on_context(Call::bare("dup"), Signature::NONE)?))
    }

    /// The nonblocking form of [`dup`](Self::dup).
    #[doc(alias = "MPI_Comm_idup")]
    #[track_caller]
    pub fn idup(&self) -> Result<Duplicating> {
        let this = self.clone();
        self.duplicating(move |context| this.in_context(context))
    }

    /// A communicator of this rank alone. It is not a collective.
    #[doc(alias = "MPI_COMM_SELF")]
    #[track_caller]
    pub fn alone(&self) -> Result<Comm> {
        let call = Call::bare("alone");
        let context = check_agreed(&call, self.engine.contexts(&call)?.free.get())?;
        Ok(self.of_ranks([self.rank()], context))
    }

    /// Makes a communicator of the ranks of each colour. They are ordered by key, then by their rank here.
    ///
    /// ```
    /// # reducible::threads(6, |world| {
    /// let row = world.split(world.rank() / 3, 0)?;
    /// assert_eq!((row.rank(), row.size()), (world.rank() % 3, 3));
    /// # Ok(()) }).unwrap();
    /// ```
    #[doc(alias = "MPI_Comm_split")]
    #[track_caller]
    pub fn split(&self, colour: usize, key: usize) -> Result<Comm> {
        self.split_as("split", colour, key)
    }

    /// As [`split`](Self::split), which it matches, but a rank with no colour gets no communicator.
    #[doc(alias = "MPI_UNDEFINED")]
    #[track_caller]
    pub fn split_some(&self, colour: Option<usize>, key: usize) -> Result<Option<Comm>> {
        let Colouring { context, ranks } = self.colouring("split", colour, key)?;
        Ok(colour.map(|_| self.of_ranks(ranks, context)))
    }

    /// Makes a communicator of the ranks of each host, which share memory. They are ordered as by
    /// [`split`](Self::split).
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

    /// Makes a communicator of a group of these ranks, and gives it to the members. Every rank calls it.
    /// A group's members all pass that group; other ranks may pass other groups.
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

    /// As [`create`](Self::create), but only the members need call it. Ranks that share several groups
    /// make them in the same order.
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

    /// Starts to get a context for `build`.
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

    /// Checks that the ranks that came with the group `passed` are its members.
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
