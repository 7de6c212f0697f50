//! Point-to-point messages: matching, and the eager and rendezvous protocols. Nothing here waits.
//!
//! A *transfer* is one send or receive. A short message is *eager*: it goes whole, in one frame. A long one
//! is announced by an *RTS* (request to send). Once a receive has matched that, the data moves in one of
//! four ways.
//!
//! | The data lies | How it moves | File |
//! |---|---|---|
//! | Where the receiver can address it | The receiver reads it there, and answers *FIN* | `cooperative` |
//! | Elsewhere on the host | The receiver answers *CTS* (clear to send), and gets it in fragments | `outbound`, `inbound` |
//! | The same, if the sender is away or both are sending | The kernel may copy it for the receiver, which answers FIN | `kernel_copy` |
//! | On another host | The wire carries it from buffer to buffer | `network_rendezvous` |

mod channels;
mod cooperative;
mod deposit;
mod direct;
mod inbound;
mod kernel_copy;
mod link;
mod matching;
mod meter;
mod mismatch;
mod network_rendezvous;
mod one_pass;
mod outbound;
mod poll;
mod queues;
mod record;
mod records;
mod report;
mod rts;
mod sends;
mod settings;
mod transfer;

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

pub use inbound::Claimed;
pub use link::{Link, Sequenced};
pub use matching::Pattern;
pub use meter::Traffic;
pub use outbound::SendMode;
pub use record::{Cancel, Standing};
pub(crate) use report::{LISTED, list};
pub use sends::Transfers;
pub use settings::Settings;
pub use transfer::{Envelope, Status, Transfer};

use crate::buffer::Ticket;
use crate::check::{Description, Orders, Sites};
use crate::transport::{Cause, Endpoint, Failure};
use crate::{Error, Result};
use record::Waiter;

/// One rank's end of all its messages. It is driven by whichever thread holds the rank's token.
pub struct Device {
    pub(crate) endpoint: Endpoint,
    pub(crate) sites: Sites,
    pub(crate) meter: meter::Meter,
    settings: Settings,
    /// Neither shuffling nor statistics are on, so a receive may read its ring directly.
    plain: bool,
    state: RefCell<State>,
    shuffler: Option<RefCell<fastrand::Rng>>,
    /// Who waits for the transfers that start now.
    current: Cell<Waiter>,
    /// The thread has nothing to do but wait for those.
    is_blocking: Cell<bool>,
    /// Some future has been woken, or some watched record is done.
    has_woken: Cell<bool>,
    /// The transfers and tasks that have not finished.
    outstanding: Cell<usize>,
    /// The index on this host of the sender that was last waited for, and the bytes expected of it.
    expected: Cell<Option<(u32, usize)>>,
    /// The length of the last message that was received with no length given, in bytes.
    last_unsized: Cell<usize>,
    /// What a probe has looked for in vain, since the rank began to fall asleep.
    probed: Cell<Option<Pattern>>,
    /// The last poll left the network out.
    skipped_network: Cell<bool>,
    pieces: cooperative::OwnPieces,
    kernel_copy: kernel_copy::KernelCopy,
}

/// What frames change as they come and go.
struct State {
    records: records::Records,
    woken_tasks: VecDeque<usize>,
    /// The watched records that are done.
    watched: Vec<Ticket>,
    /// The futures that wait for an unexpected message.
    probers: Vec<usize>,
    matching: matching::Matching,
    orders: Orders,
    peers: Peers,
    /// The peers whose outboxes are not empty.
    backlogged: Vec<usize>,
    /// The bytes of the copies that buffered sends hold.
    buffered_bytes: usize,
    crossings: Vec<network_rendezvous::Crossing>,
}

/// What a rank keeps for each world rank, made at the first contact.
struct Peers {
    /// The lowest ranks, which are found by index.
    low: Vec<Option<Box<Peer>>>,
    /// The rest, so that a large job costs no table of all ranks.
    high: rustc_hash::FxHashMap<usize, Peer>,
}

const INDEXED_PEERS: usize = 256;

#[derive(Default)]
struct Peer {
    outbox: VecDeque<outbound::Queued>,
    /// Which of this rank's sites the peer has been told of.
    told: Vec<bool>,
    /// The peer's sites, by its numbers.
    sites: Vec<Option<Description>>,
    /// The peer has asked for a rendezvous in place of each eager message.
    throttled: bool,
    /// It has left its ring full for a while, so short sends to it are copied until the outbox is empty.
    is_away: bool,
    channels: channels::SpareChannels,
}

impl Peers {
    #[inline(always)]
    fn get(&self, peer: usize) -> Option<&Peer> {
        self.low.get(peer).map_or_else(|| self.get_high(peer), Option::as_deref)
    }

    #[inline(always)]
    fn get_mut(&mut self, peer: usize) -> &mut Peer {
        if peer < self.low.len() {
            self.low[peer].get_or_insert_default()
        } else {
            self.get_high_mut(peer)
        }
    }

    #[inline(never)]
    fn get_high(&self, peer: usize) -> Option<&Peer> {
        self.high.get(&peer)
    }

    #[inline(never)]
    fn get_high_mut(&mut self, peer: usize) -> &mut Peer {
        self.high.entry(peer).or_default()
    }
}

impl Device {
    pub(crate) fn new(endpoint: Endpoint, settings: Settings) -> Self {
        endpoint.host().process_name(endpoint.index() as usize).publish();
        let low = (0..endpoint.placement().size().min(INDEXED_PEERS)).map(|_| None).collect();
        let peers = Peers { low, high: Default::default() };
        let seed = |seed: u64| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ endpoint.rank() as u64;
        Self {
            sites: Sites::default(),
            meter: meter::Meter::new(&settings),
            plain: settings.shuffle.is_none() && !settings.stats,
            state: RefCell::new(State {
                records: records::Records::default(),
                woken_tasks: VecDeque::new(),
                watched: Vec::new(),
                probers: Vec::new(),
                matching: matching::Matching::default(),
                orders: Orders::default(),
                peers,
                backlogged: Vec::new(),
                buffered_bytes: 0,
                crossings: Vec::new(),
            }),
            shuffler: settings.shuffle.map(|given| fastrand::Rng::with_seed(seed(given)).into()),
            current: Cell::new(Waiter::Holder),
            is_blocking: Cell::new(false),
            has_woken: Cell::new(false),
            outstanding: Cell::new(0),
            expected: Cell::new(None),
            last_unsized: Cell::new(0),
            probed: Cell::new(None),
            skipped_network: Cell::new(false),
            pieces: cooperative::OwnPieces::default(),
            kernel_copy: Default::default(),
            settings,
            endpoint,
        }
    }

    /// Says whose transfers start from now on: those of the future with this record, or of a request.
    #[inline(always)]
    pub(crate) fn act_for(&self, future: Option<usize>, is_blocking: bool) {
        self.current.set(future.map_or(Waiter::Holder, Waiter::Future));
        self.is_blocking.set(is_blocking);
    }

    #[inline(always)]
    fn current(&self) -> Waiter {
        self.current.get()
    }

    /// How many transfers and tasks have not finished.
    #[inline(always)]
    pub(crate) fn outstanding(&self) -> usize {
        self.outstanding.get()
    }

    /// Whether frames wait for room.
    #[inline(always)]
    pub(crate) fn has_backlog(&self) -> bool {
        !self.state.borrow().backlogged.is_empty()
    }

    /// Whether a future has been woken, or a watched record is done, since the last call of this.
    #[inline(always)]
    pub(crate) fn take_news(&self) -> bool {
        self.has_woken.take()
    }

    #[inline(always)]
    pub(crate) fn has_news(&self) -> bool {
        self.has_woken.get()
    }

    #[inline(always)]
    pub(crate) fn check_health(&self) -> Result<()> {
        if self.endpoint.host().abort_flag().has_failed() { Err(self.failure()) } else { Ok(()) }
    }

    /// The error of a job that has failed. Afterwards no rank touches this one's buffers.
    #[cold]
    pub(crate) fn failure(&self) -> Error {
        self.endpoint.failure().expect("the job has failed").into()
    }

    /// Ends the job, and gives the error of its first failure.
    #[cold]
    pub(crate) fn fail(&self, cause: Cause, message: String) -> Error {
        self.endpoint.host().fail(&Failure { cause, rank: self.endpoint.rank(), message });
        self.failure()
    }

    #[cold]
    pub(crate) fn garbled(&self, peer: usize, what: &str) -> Error {
        let rank = self.endpoint.rank();
        self.fail(Cause::Transport, format!("rank {rank} got {what} from rank {peer}"))
    }
}
