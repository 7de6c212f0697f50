//! One rank's matching, progress and requests. Everything here runs on the rank's own thread.
//!
//! A *transfer* is one send or receive. A *task* is a future that drives transfers for a nonblocking
//! call; a blocking call polls its future on the stack. Every wait advances all of them.

mod agreement;
mod buffer;
mod channels;
mod contexts;
mod deposit;
mod failure;
mod fresh;
mod inbound;
mod link;
mod mailbox;
mod offer;
mod outbound;
mod pair;
mod partitioned;
mod payload;
mod peer_copy;
mod persistent;
mod queues;
mod receive;
mod request;
mod scope;
mod scratch;
mod sends;
mod settings;
mod settle;
mod share;
mod shared;
mod shipping;
mod site;
mod slice;
mod stats;
mod step;
mod streaming;
mod task;
mod transfer;
mod view;
mod wait;

use std::cell::{Cell, RefCell};

pub use agreement::{CallOrder, Terms};
pub use buffer::{Buffer, BufferMut, Owned};
pub(crate) use contexts::{check_agreed, check_minted};
pub use failure::Holding;
pub(crate) use fresh::{filled_one, filled_vec};
pub use inbound::Claimed;
pub use link::{Link, Turn};
pub use mailbox::Pattern;
pub use outbound::SendMode;
pub(crate) use partitioned::{Channel, Pairings};
pub use partitioned::{Partition, PartitionedReceive, PartitionedSend};
pub use payload::{Payload, Side, Sink};
pub(crate) use peer_copy::copy_to_peer;
pub use persistent::{Persistent, Started};
pub use request::{Cancellation, Request, Status, Wait, kind};
pub use scope::{Lent, Scope};
pub use scratch::Scratch;
pub use sends::Transfers;
pub use settings::Settings;
pub use shared::SharedVec;
pub use site::{Call, Site};
pub use slice::{InOut, Slice, SliceMut};
pub use stats::Traffic;
pub use step::Step;
pub use transfer::{Envelope, Transfer};
pub use view::{Data, DataMut, OwnedData, OwnedDataMut, Selection, View};
pub(crate) use view::{Depot, Packed, SHORT_BYTES};

use crate::transport::Endpoint;

/// The state of one rank.
pub struct Engine {
    pub(crate) endpoint: Endpoint,
    settings: Settings,
    /// Neither shuffling nor statistics are on, so a receive may read its ring directly.
    plain: bool,
    state: RefCell<State>,
    sites: site::Sites,
    tasks: task::Tasks,
    holdings: failure::Holdings,
    meter: stats::Meter,
    shuffler: Option<RefCell<fastrand::Rng>>,

    calls: Cell<u32>,
    /// The last round of progress left the network out.
    skipped_network: Cell<bool>,
    tally: share::OwnTally,
    /// Contexts from this one up are unused on this rank.
    pub(crate) free_context: Cell<u32>,
    /// What the layer above keeps for all of this rank's windows.
    pub(crate) windows: std::cell::OnceCell<std::sync::Arc<dyn std::any::Any + Send + Sync>>,
    minted_contexts: Cell<u64>,
}

/// What frames change as they come and go.
struct State {
    transfers: slab::Slab<transfer::Record>,
    mailbox: mailbox::Mailbox,
    orders: agreement::Orders,
    peers: Peers,
    /// The peers whose outboxes are not empty.
    backlogged: Vec<usize>,
    /// The bytes of the copies that buffered sends hold.
    buffered_bytes: usize,
    cargoes: Vec<shipping::Cargo>,
}

/// What a rank keeps for each world rank, made at the first contact.
struct Peers(Vec<Option<Box<Peer>>>);

#[derive(Default)]
struct Peer {
    outbox: std::collections::VecDeque<outbound::Queued>,
    /// Which of this rank's sites the peer has been told of.
    told: Vec<bool>,
    /// The peer's sites, by its numbers.
    sites: Vec<Option<site::Description>>,
    /// The peer has asked for offers in place of eager messages.
    throttled: bool,
    channels: channels::SpareChannels,
}

impl Peers {
    #[inline(always)]
    fn get(&self, peer: usize) -> Option<&Peer> {
        self.0[peer].as_deref()
    }

    #[inline(always)]
    fn get_mut(&mut self, peer: usize) -> &mut Peer {
        self.0[peer].get_or_insert_default()
    }
}

impl Engine {
    pub(crate) fn new(endpoint: Endpoint, settings: Settings) -> Self {
        let peers = Peers((0..endpoint.placement().size()).map(|_| None).collect());
        let seed = |seed: u64| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ endpoint.rank() as u64;
        Self {
            plain: settings.shuffle.is_none() && !settings.stats,
            state: RefCell::new(State {
                transfers: slab::Slab::new(),
                mailbox: mailbox::Mailbox::default(),
                orders: agreement::Orders::default(),
                peers,
                backlogged: Vec::new(),
                buffered_bytes: 0,
                cargoes: Vec::new(),
            }),
            sites: site::Sites::new(),
            tasks: task::Tasks::default(),
            holdings: failure::Holdings::default(),
            meter: stats::Meter::new(&settings),
            shuffler: settings
                .shuffle
                .map(|user_seed| fastrand::Rng::with_seed(seed(user_seed)).into()),

            calls: Cell::new(0),
            skipped_network: Cell::new(false),
            tally: share::OwnTally::default(),
            minted_contexts: Cell::new(0),
            free_context: Cell::new(0),
            windows: Default::default(),
            settings,
            endpoint,
        }
    }
}
