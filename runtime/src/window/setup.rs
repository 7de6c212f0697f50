//! Making a window, which all ranks of a communicator do together.

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Window;
use super::memory::Memory;
use super::origin::Origin;
use super::pane::{Member, Plan, Shared};
use super::remote::{Client, Office};
use crate::Result;
use crate::check::Call;
use crate::element::{ElementType, Reducible};
use crate::progress::Engine;
use crate::transport::{Address, Cause};

/// What a window needs of its communicator. The steps are checked collectives.
pub trait Team {
    fn barrier(&self, call: Call, window: u64) -> Result<()>;

    /// Gives every rank the words of rank 0.
    fn broadcast(&self, call: Call, words: &mut [u64]) -> Result<()>;

    /// Gives every rank the words of all, in rank order.
    fn allgather(&self, call: Call, words: &[u64]) -> Result<Vec<u64>>;
}

/// What a rank's memory starts as.
pub enum Contents<T> {
    Adopted(Vec<T>),
    Filled(usize, T),
}

impl<T: Reducible> Window<T> {
    /// `peers` are the team's world ranks, among which this one has index `rank`.
    pub(crate) fn new(
        call: Call,
        (engine, team): (&Rc<Engine>, Box<dyn Team>),
        (peers, rank): (&Rc<[u32]>, usize),
        contents: Contents<T>,
    ) -> Result<Self> {
        let host = engine.endpoint.host();
        let memory = match contents {
            Contents::Adopted(values) => Memory::adopt(&call, host, values)?,
            Contents::Filled(len, fill) => Memory::filled(&call, host, len, fill)?,
        };
        let origin = join(call, (engine, team), (peers, rank), ElementType::of::<T>(), memory)?;
        Ok(Self { origin, staged: Default::default(), element: PhantomData })
    }
}

fn join(
    call: Call,
    (engine, team): (&Rc<Engine>, Box<dyn Team>),
    (peers, rank): (&Rc<[u32]>, usize),
    element: &'static ElementType,
    memory: Memory,
) -> Result<Origin> {
    let (endpoint, office) = (&engine.endpoint, Office::of(engine));
    let is_near = |peer: &u32| endpoint.index_of(*peer as usize).is_some();
    let plan = Plan::new(peers.len(), peers.iter().filter(|peer| is_near(peer)).count());
    let leader = peers.iter().position(is_near).expect("a rank is on its own host");
    let panes = if rank == leader { plan.allocate(endpoint.host(), element)?.0 } else { 0 };

    let key = office.new_key();
    let mut card = [key, panes, memory.len() as u64];
    let mut members = Box::default();
    if peers.iter().all(is_near) {
        team.broadcast(call, &mut card)?;
    } else {
        let cards = team.allgather(call, &card)?;
        let (cards, mut numbers) = (cards.as_chunks::<3>().0, 0..);
        card = [cards[0][0], cards[leader][1], 0];
        let member = |(peer, &[key, _, len]): (&u32, &[u64; 3])| Member {
            pane: is_near(peer).then(|| numbers.next()).flatten(),
            len: len as usize,
            key,
        };
        members = peers.iter().zip(cards).map(member).collect();
    }
    let [id, panes, _] = card;

    // SAFETY: the host's leader allocated them for the same ranks, in this same collective call.
    let shared =
        unsafe { Shared::join(endpoint.host().clone(), element, (plan, Address(panes)), members) };
    if !shared.agrees_on_alignment() {
        let text = format!("{call}: ranks {leader} and {rank} align the type differently");
        return Err(engine.fail(Cause::Mismatch, text));
    }
    let shared = Arc::new(shared);
    let pane = shared.pane(rank).expect("a rank is on its own host");
    pane.seat_owner(endpoint.index_of(endpoint.rank()).expect("a rank is on its own host"));
    // SAFETY: this is the owner, and the others look only after the barrier below.
    unsafe { pane.install(memory) };

    let mut client = None;
    if let Some(network) = endpoint.network().filter(|_| !shared.members.is_empty()) {
        let host_of = |peer: &u32| endpoint.placement().local_rank(*peer as usize).host;
        let other_hosts = peers.iter().map(host_of).collect::<FxHashSet<_>>().len() - 1;
        let inbox = office.open(network.port(), &shared, (peers, rank), other_hosts)?;
        client = Some(Client::new(network.port().clone(), office, inbox));
    }
    let origin = Origin::new((engine, team), (peers, rank), shared, id, client);
    origin.team.barrier(call, id)?;
    Ok(origin)
}
