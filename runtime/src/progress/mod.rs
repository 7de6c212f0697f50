//! One rank's matching, progress and requests. Everything here runs on the rank's own thread.
//!
//! A *transfer* is one send or receive. A *task* is a future that drives transfers for a nonblocking
//! call; a blocking call polls its future on the stack. Every wait advances all of them.

pub(crate) mod deposit;
pub(crate) mod failure;
pub(crate) mod link;
pub(crate) mod one_pass;
pub(crate) mod quiesce;
pub(crate) mod sends;
pub(crate) mod settings;
pub(crate) mod stats;
pub(crate) mod step;
pub(crate) mod task;
pub(crate) mod wait;

use std::cell::{Cell, RefCell};

pub use failure::Holding;
pub use link::{Link, Sequenced};
pub use sends::Transfers;
pub use settings::Settings;
pub use stats::Traffic;
pub use step::Step;

use crate::check::{agreement, site};
use crate::p2p::{channels, cooperative, matching, network_rendezvous, outbound, transfer};
use crate::transport::Endpoint;

/// The state of one rank.
pub struct Engine {
    pub(crate) endpoint: Endpoint,
    pub(crate) settings: Settings,
    /// Neither shuffling nor statistics are on, so a receive may read its ring directly.
    pub(crate) plain: bool,
    pub(crate) state: RefCell<State>,
    pub(crate) sites: site::Sites,
    pub(crate) tasks: task::Tasks,
    pub(crate) holdings: failure::Holdings,
    pub(crate) meter: stats::Meter,
    pub(crate) shuffler: Option<RefCell<fastrand::Rng>>,

    pub(crate) calls: Cell<u32>,
    /// The last round of progress left the network out.
    pub(crate) skipped_network: Cell<bool>,
    pub(crate) tally: cooperative::OwnTally,
    /// Contexts from this one up are unused on this rank.
    pub(crate) free_context: Cell<u32>,
    /// What the layer above keeps for all of this rank's windows.
    pub(crate) windows: std::cell::OnceCell<std::sync::Arc<dyn std::any::Any + Send + Sync>>,
    pub(crate) minted_contexts: Cell<u64>,
    /// How many windows and forests this rank has begun to make.
    pub(crate) objects_made: Cell<u64>,
}

/// What frames change as they come and go.
pub(crate) struct State {
    pub(crate) transfers: slab::Slab<transfer::Record>,
    pub(crate) mailbox: matching::Mailbox,
    pub(crate) orders: agreement::Orders,
    pub(crate) peers: Peers,
    /// The peers whose outboxes are not empty.
    pub(crate) backlogged: Vec<usize>,
    /// The bytes of the copies that buffered sends hold.
    pub(crate) buffered_bytes: usize,
    pub(crate) cargoes: Vec<network_rendezvous::Cargo>,
}

/// What a rank keeps for each world rank, made at the first contact.
pub(crate) struct Peers(Vec<Option<Box<Peer>>>);

#[derive(Default)]
pub(crate) struct Peer {
    pub(crate) outbox: std::collections::VecDeque<outbound::Queued>,
    /// Which of this rank's sites the peer has been told of.
    pub(crate) told: Vec<bool>,
    /// The peer's sites, by its numbers.
    pub(crate) sites: Vec<Option<site::Description>>,
    /// The peer has asked for offers in place of eager messages.
    pub(crate) throttled: bool,
    pub(crate) channels: channels::SpareChannels,
}

impl Peers {
    #[inline(always)]
    pub(crate) fn get(&self, peer: usize) -> Option<&Peer> {
        self.0[peer].as_deref()
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, peer: usize) -> &mut Peer {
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
                mailbox: matching::Mailbox::default(),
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
            tally: cooperative::OwnTally::default(),
            minted_contexts: Cell::new(0),
            objects_made: Cell::new(0),
            free_context: Cell::new(0),
            windows: Default::default(),
            settings,
            endpoint,
        }
    }
}
