//! Intercommunicators.

mod moves;
mod reduce;

use std::rc::Rc;
use std::sync::Arc;

use super::construct::{Colouring, check_subgroup};
use super::{Comm, Duplicating, Group, Likeness, Messenger, Tag};
use crate::check::{Call, Signature};
use crate::collective::{Bridge, Hierarchy};
use crate::error::error;
use crate::p2p::Link;
use crate::{Result, Root};

/// An intercommunicator: two disjoint groups of ranks that communicate with each other.
/// [`Comm::intercomm`] makes one.
///
/// A rank's own group is *local*, and the other is *remote*. It derefs to a [`Messenger`], whose
/// calls name ranks of the remote group. In a collective, which every rank of both groups calls,
/// each group gets the other's data. As in MPI, none works in place, and there is no scan.
///
/// ```
/// use reducible::Sum;
///
/// reducible::threads(5, |world| {
///     let is_ocean = world.rank() < 2;
///     let model = world.split(is_ocean.into(), 0)?;
///     let coupler = model.intercomm(0, world, if is_ocean { 2 } else { 0 }, 0)?;
///     let mut theirs = [0];
///     coupler.allreduce(&[world.rank()], &mut theirs, Sum)?;
///     assert_eq!(theirs, [if is_ocean { 2 + 3 + 4 } else { 1 }]);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// Its collectives fail as [those of `Comm`](Comm#errors) do. A buffer with a block for each rank
/// has [`remote_size`](Self::remote_size) blocks, and a [`Root`] must be a rank of the group that
/// it names.
#[derive(Clone)]
pub struct Intercomm(Rc<Handle>);

struct Handle {
    /// Its peers are the remote group. It shares the context of `both`, which sends no
    /// point-to-point messages.
    messenger: Messenger,
    sides: Arc<Sides>,
    /// Both groups, as one communicator that sequences the collectives. The group whose rank 0 has
    /// the lower world rank comes first.
    both: Comm,
}

/// What a collective needs of the two groups, on whichever thread it runs.
struct Sides {
    local: Arc<[u32]>,
    remote: Arc<[u32]>,
    rank: usize,
    /// Where the local group starts among both.
    start: usize,
    /// Of the local group.
    hierarchy: Hierarchy,
}

impl Comm {
    /// Makes an [`Intercomm`] between this communicator and a disjoint one. Every rank of both
    /// calls it. See [`Intercomm`] for an example.
    ///
    /// Each group has a leader, which is rank `local_leader` of its own communicator. The two
    /// leaders exchange a message with `tag` on `peer`, a communicator that contains both.
    /// `remote_leader` is the other leader's rank in `peer`. Only the leader reads those last three
    /// arguments.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if a leader is not a rank of its
    /// communicator, or if the groups overlap. [`WrongMessage`](crate::Error::WrongMessage) if the
    /// leader receives some other message with `tag`. Also those of [`dup`](Self::dup).
    #[doc(alias = "MPI_Intercomm_create")]
    #[track_caller]
    pub fn intercomm(
        &self,
        local_leader: usize,
        peer: &Comm,
        remote_leader: usize,
        tag: Tag,
    ) -> Result<Intercomm> {
        let call = Call::bare("intercomm");
        self.check_on_all(call, self.members().check_root(&call, local_leader))?;
        let ours = self.agree_on_context(call, Signature::NONE.root(local_leader));
        // A group that has run out of contexts must still tell the other.
        let ours = match ours {
            Err(crate::Error::Limit(_)) => u32::MAX,
            ours => ours?,
        };
        let met = (self.rank() == local_leader)
            .then(|| self.meet_leader(&call, ours, peer, remote_leader, tag));
        // The context, then the members; or nothing if the leader failed.
        let mut theirs = met.iter().flatten().flatten().copied().collect::<Vec<u32>>();
        theirs.resize(self.broadcast_one(theirs.len(), local_leader)?, 0);
        self.broadcast(&mut theirs, local_leader)?;
        met.transpose()?;
        let Some((&context, remote)) = theirs.split_first() else {
            return Err(error!(
                InvalidArgument,
                "{call}: the leader could not meet the other group"
            ));
        };
        let (world, remote) = (self.engine.placement().size(), self.group_of(&remote.into()));
        let is_a_group = remote.members.iter().all(|&member| (member as usize) < world)
            && (1..=remote.ranks_by_member().len()).contains(&remote.size());
        if !is_a_group {
            return Err(error!(WrongMessage, "{call}: another message has tag {tag}"));
        }
        if let Some(shared) = remote.intersection(&self.group()).members.first() {
            return Err(error!(InvalidArgument, "{call}: world rank {shared} is in both groups"));
        }
        let context = crate::check::check_agreed(&call, context.max(ours))?;
        Ok(Intercomm::new(self, self.group(), remote.members, context))
    }

    fn meet_leader(
        &self,
        call: &Call,
        context: u32,
        peer: &Comm,
        leader: usize,
        tag: Tag,
    ) -> Result<Vec<u32>> {
        if self.peers.contains(&(peer.world_rank(call, leader)? as u32)) {
            return Err(error!(
                InvalidArgument,
                "{call}: the remote leader {leader} is in this group"
            ));
        }
        let send = peer.isend([&[context], &self.peers[..]].concat(), leader, tag)?;
        let theirs = peer.recv_vec(leader, tag)?.0;
        send.wait().map(|_| theirs)
    }
}

impl Intercomm {
    /// `parent` is any communicator of this rank's.
    fn new(parent: &Messenger, local: Group, remote: Arc<[u32]>, context: u32) -> Self {
        let engine = parent.engine.clone();
        let rank = local.rank().expect("a rank is in its own group");
        let local = local.members;
        let (both, start) = if local[0] < remote[0] {
            ([&*local, &*remote].concat(), 0)
        } else {
            ([&*remote, &*local].concat(), remote.len())
        };
        let hierarchy = Hierarchy::new(engine.placement(), &local, rank);
        Self(Rc::new(Handle {
            sides: Arc::new(Sides { local, remote: remote.clone(), rank, start, hierarchy }),
            both: Comm::new(engine.clone(), both.into(), start + rank, context),
            messenger: Messenger {
                engine,
                peers: remote,
                rank,
                context,
                pairings: Default::default(),
            },
        }))
    }

    /// This rank's number in its own group.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks in this rank's group.
    pub fn size(&self) -> usize {
        self.shared().local.len()
    }

    /// The number of ranks in the other group.
    #[doc(alias = "MPI_Comm_remote_size")]
    pub fn remote_size(&self) -> usize {
        self.peers.len()
    }

    /// This rank's group.
    pub fn group(&self) -> Group {
        self.group_of(&self.shared().local)
    }

    /// The other group.
    #[doc(alias = "MPI_Comm_remote_group")]
    pub fn remote_group(&self) -> Group {
        self.group_of(&self.peers)
    }

    /// Compares the local groups and the remote groups, and returns the less alike of the two
    /// results.
    pub fn compare(&self, other: &Intercomm) -> Likeness {
        if self.is_same_as(other) {
            return Likeness::Identical;
        }
        let remote = self.remote_group().compare(&other.remote_group());
        self.group().compare(&other.group()).max(remote).max(Likeness::Congruent)
    }

    /// As [`Comm::dup`].
    #[track_caller]
    pub fn dup(&self) -> Result<Intercomm> {
        Ok(self.in_context(self.0.both.agree_on_context(Call::bare("dup"), Signature::NONE)?))
    }

    /// As [`Comm::idup`].
    #[track_caller]
    pub fn idup(&self) -> Result<Duplicating<Intercomm>> {
        let this = self.clone();
        self.0.both.duplicating(move |context| this.in_context(context))
    }

    /// Makes one communicator of both groups, ordered by `key`. For MPI's `high`, pass 0 in the
    /// group that should come first, and 1 in the other. Ranks of one group with equal keys keep
    /// their order.
    ///
    /// ```
    /// reducible::threads(4, |world| {
    ///     let is_even = world.rank() % 2 == 0;
    ///     let half = world.split(is_even.into(), 0)?;
    ///     let inter = half.intercomm(0, world, if is_even { 1 } else { 0 }, 0)?;
    ///     let merged = inter.merge(if is_even { 1 } else { 0 })?;
    ///     assert_eq!(merged.allgather_one(world.rank())?, [1, 3, 0, 2]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Comm::dup`].
    #[doc(alias = "MPI_Intercomm_merge")]
    #[track_caller]
    pub fn merge(&self, key: usize) -> Result<Comm> {
        let Colouring { context, ranks } = self.0.both.colouring("merge", Some(0), key)?;
        Ok(self.0.both.of_ranks(ranks, context))
    }

    /// As [`Comm::split_some`]. A colour that only one group has gives `None` too.
    #[track_caller]
    pub fn split(&self, colour: Option<usize>, key: usize) -> Result<Option<Intercomm>> {
        Ok(self.part(self.0.both.colouring("split", colour, key)?).filter(|_| colour.is_some()))
    }

    /// As [`Comm::create`]. Each group passes one subgroup of itself. If either is empty, all get `None`.
    #[track_caller]
    pub fn create(&self, group: &Group) -> Result<Option<Intercomm>> {
        let (call, rank) = (Call::bare("create"), group.rank_of(self.engine.rank()));
        self.0.both.check_on_all(call, check_subgroup(&call, group, &self.group()))?;
        let colouring = self.0.both.colouring("create", rank.map(|_| 0), rank.unwrap_or(0))?;
        let part = self.part(colouring).filter(|_| rank.is_some());
        part.iter()
            .try_for_each(|part| self.0.both.check_came_with(&call, group, &part.group()))?;
        Ok(part)
    }

    fn part(&self, Colouring { context, ranks }: Colouring) -> Option<Intercomm> {
        let ours = self.shared().start..self.shared().start + self.size();
        let (local, remote): (Vec<_>, Vec<_>) = ranks.iter().partition(|rank| ours.contains(rank));
        let members =
            |ranks: Vec<&usize>| ranks.iter().map(|&&rank| self.0.both.peers[rank]).collect();
        (!remote.is_empty())
            .then(|| Self::new(self, self.group_of(&members(local)), members(remote), context))
    }

    fn in_context(&self, context: u32) -> Intercomm {
        Self::new(self, self.group(), self.peers.clone(), context)
    }

    fn carrier(&self) -> &Comm {
        &self.0.both
    }

    fn shared(&self) -> &Arc<Sides> {
        &self.0.sides
    }
}

impl Sides {
    fn size(&self) -> usize {
        self.local.len()
    }

    fn remote_size(&self) -> usize {
        self.remote.len()
    }

    fn bridge<'a>(&'a self, link: &Link<'a>) -> Bridge<'a> {
        Bridge {
            local: link.among(&self.local, self.rank),
            hierarchy: &self.hierarchy,
            remote: link.among(&self.remote, self.rank),
        }
    }

    fn is_root(&self, root: Root) -> bool {
        root == Root::Local(self.rank)
    }

    /// Checks a root, and adds it to the signature.
    fn rooted(&self, call: &Call, signature: Signature, root: Root) -> Result<Signature> {
        let (rank, size, start) = match root {
            Root::Local(rank) => (rank, self.size(), self.start),
            Root::Remote(rank) => {
                (rank, self.remote_size(), if self.start == 0 { self.size() } else { 0 })
            }
        };
        if rank < size {
            return Ok(signature.root(start + rank));
        }
        Err(error!(InvalidArgument, "{call}: root {root:?} is not among its group's {size} ranks"))
    }
}

impl std::ops::Deref for Intercomm {
    type Target = Messenger;

    fn deref(&self) -> &Messenger {
        &self.0.messenger
    }
}

impl std::fmt::Debug for Intercomm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Intercomm(rank {} of {}, {} remote)", self.rank, self.size(), self.remote_size())
    }
}
