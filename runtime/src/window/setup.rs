//! Making a window, which all ranks of a communicator do together.
//!
//! 1. Each rank makes its memory, and the first of each host makes that host's state.
//! 2. They agree on whether all succeeded. Nothing after this can fail and let the job go on.
//! 3. Each host's first rank hands out its state, and each rank installs its memory there.
//! 4. They compare their lengths, which is also the barrier before any call.

use std::borrow::Cow;
use std::sync::Arc;

use super::Window;
use super::host_state::{HostState, LocalRanks, Unjoined};
use super::memory::Memory;
use super::origin::Origin;
use super::remote::{Client, Served};
use crate::buffer::SliceMut;
use crate::check::{Call, Signature};
use crate::collective::{self, Hierarchy};
use crate::element::ElementType;
use crate::error::error;
use crate::transport::Address;
use crate::{Comm, Error, Reducible, Result};

impl Comm {
    /// Makes a [`Window`], in which this rank's part holds `values`. It is a collective. All ranks
    /// use the same element type, but each may have any length, even 0: memory can be
    /// [attached](Window::attach) later.
    ///
    /// The values are copied into aligned memory that the host's ranks share. As an exception,
    /// ranks that are threads use the allocation of a vector longer than 1 MiB as it is.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let window = world.window(vec![0.5; world.rank()])?;
    ///     assert_eq!(window.len_of(2)?, 2);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If any rank's part can't be allocated, every rank gets [`Error::Limit`], and the job can go
    /// on. [`Error::take_buffer`] then recovers the vector. Also
    /// [those of any collective](Comm#errors), and
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `self` came from
    /// [`Threaded::comm`](crate::Threaded::comm).
    #[doc(alias = "MPI_Win_create", alias = "MPI_Win_create_dynamic")]
    #[track_caller]
    pub fn window<T: Reducible>(&self, values: Vec<T>) -> Result<Window<T>> {
        let len = values.len();
        let memory = Memory::adopt(self.engine.host(), values);
        // SAFETY: the memory is made from elements of type `T`.
        unsafe {
            let give_back = |error: Error, memory: Memory| error.returning(memory.into_vec::<T>());
            make(self, Call::moving::<T>("window"), (len, memory), give_back)
        }
    }

    /// As [`window`](Self::window), for `len` copies of `fill` in memory that the window allocates. That
    /// saves a copy between processes, and starts on a cache line.
    #[doc(alias = "MPI_Win_allocate", alias = "MPI_Win_allocate_shared")]
    #[track_caller]
    pub fn allocate_window<T: Reducible>(&self, len: usize, fill: T) -> Result<Window<T>> {
        let memory = Memory::filled(self.engine.host(), len, fill);
        // SAFETY: the memory is made from elements of type `T`.
        unsafe { make(self, Call::moving::<T>("allocate_window"), (len, memory), |error, _| error) }
    }
}

/// # Safety
///
/// The memory holds values of type `T`, and `call` names that type.
unsafe fn make<T: Reducible>(
    comm: &Comm,
    call: Call,
    part: (usize, Result<Memory>),
    give_back: fn(Error, Memory) -> Error,
) -> Result<Window<T>> {
    // SAFETY: the caller's promise, so the origin is for elements of type `T`.
    unsafe { Ok(Window::new(join(comm, call, ElementType::of::<T>(), part, give_back)?)) }
}

/// What every rank learns of all parts.
#[derive(Clone, Copy, Reducible)]
struct Parts {
    #[reduce(min)]
    shortest: usize,
    #[reduce(max)]
    longest: usize,
    /// 1 if some rank answers other hosts only while it is inside a call.
    #[reduce(max)]
    lacks_progress_thread: usize,
}

/// # Safety
///
/// The memory holds values of `element`, and `call` names that type.
unsafe fn join(
    comm: &Comm,
    call: Call,
    element: &'static ElementType,
    (len, mut memory): (usize, Result<Memory>),
    give_back: fn(Error, Memory) -> Error,
) -> Result<Origin> {
    let (engine, rank, local_ranks) = (&comm.engine, comm.rank(), local_ranks(comm));
    let port = engine.port().filter(|_| local_ranks.len() < comm.size());
    let number = local_ranks.find(rank).expect("a rank is on its own host");
    let unjoined = (number == 0).then(|| Unjoined::new(engine.host(), element, local_ranks.len()));
    let served = port.map(|port| Served::of(&comm.engine, port));
    let (unjoined, served) = (unjoined.transpose(), served.transpose());

    let cause = memory.as_ref().err().or(unjoined.as_ref().err()).or(served.as_ref().err());
    let failure = cause
        .map(|cause| error!(Limit, "{call}: rank {rank} has no room for {len} elements: {cause}"));
    let identity = match comm.agree_to_make(call, failure.as_ref()) {
        Ok(identity) => identity,
        Err(mut error) => {
            if let Err(own) = &mut memory
                && let (Some(from), Some(to)) = (own.buffers_mut(), error.buffers_mut())
            {
                to.append(from);
            }
            return Err(memory.into_iter().fold(error, give_back));
        }
    };
    let (memory, unjoined, served) = (memory?, unjoined?, served?);

    // SAFETY: the others look at this rank's memory only after the tally below.
    let state = Arc::new(unsafe { share_state(comm, call, element, local_ranks, unjoined) }?);
    let own = state.numbered(number);
    own.register_owner(engine.index_of(engine.rank()).expect("a rank is on its own host"));
    // SAFETY: this is the owner, and the others look only after the tally below.
    unsafe { own.install(memory) };
    let mut client = served.zip(port).map(|(served, port)| {
        let inbox = served.open(comm, identity.key, &state);
        Client::new(port.clone(), served, inbox)
    });

    let lacks_progress_thread = port.is_some_and(|it| !it.allows_threads()).into();
    let parts = comm.tally(call, Parts { shortest: len, longest: len, lacks_progress_thread })?;
    if let Some(client) = &mut client {
        client.all_have_progress_threads = parts.lacks_progress_thread == 0;
        if parts.shortest == parts.longest {
            client.learn_common_len(len);
        } else if !client.all_have_progress_threads {
            // Asking later could wait for ever on a rank that is busy outside this library.
            client.learn_lens(comm.allgather_new(&call, &[len])?);
        }
    }
    Ok(Origin::new(comm, identity, state, client))
}

pub(super) fn local_ranks(comm: &Comm) -> LocalRanks {
    let (engine, all) = (&comm.engine, 0..comm.size());
    if engine.port().is_none() {
        return LocalRanks::Run(all);
    }
    let is_local = |&rank: &usize| engine.index_of(comm.peers[rank] as usize).is_some();
    LocalRanks::new(all.filter(is_local).collect())
}

/// Hands a host's state from its first rank, which gives it as `unjoined`, to all of `local_ranks`.
///
/// # Safety
///
/// Nothing looks at a target's memory until its owner has installed that.
pub(super) unsafe fn share_state(
    comm: &Comm,
    call: Call,
    element: &'static ElementType,
    local_ranks: LocalRanks,
    unjoined: Option<Unjoined<'_>>,
) -> Result<HostState> {
    let (engine, rank) = (&comm.engine, comm.rank());
    let number = local_ranks.find(rank).expect("a rank is on its own host");
    let team: Cow<'_, [u32]> = match &local_ranks {
        LocalRanks::Run(run) => comm.peers[run.clone()].into(),
        LocalRanks::List(list) => list.iter().map(|&rank| comm.peers[rank]).collect(),
    };
    let mut address = [unjoined.map_or(0, |state| state.hand_out().0)];
    comm.run(call, Signature::NONE, async |link| {
        let (link, buffer) = (link.among(&team, number), SliceMut::new(&mut address));
        collective::broadcast(&link, &Hierarchy::default(), buffer, 0).await
    })?;
    // SAFETY: the caller's promise. The first rank made it for the same ranks, in this same collective call.
    let state = unsafe {
        HostState::join(engine.host().clone(), element, local_ranks, Address(address[0]))
    };
    state.ok_or_else(|| {
        let detail = format_args!("rank {rank} gives the type another size or alignment");
        engine.disagreement(engine.site(&call), detail)
    })
}
