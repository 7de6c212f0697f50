//! The checks that a sender and a receiver, or the ranks of a collective, mean the same thing.

use std::cell::Cell;
use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;

use super::Site;
use super::site::Description;
use crate::buffer::Sink;
use crate::error::error;
use crate::p2p::Pattern;
use crate::p2p::inbound::Inbound;
use crate::p2p::transfer::Phase;
use crate::progress::{Engine, State};
use crate::transport::{Cause, Header, PAYLOAD_ALIGN};
use crate::{Error, Result};

/// How many of a communicator's calls are kept, to compare with frames that no receive expects.
const REMEMBERED: usize = 32;

/// A communicator has an even context for messages, and the next for collectives.
#[inline(always)]
pub(crate) fn is_collective(context: u32) -> bool {
    context & 1 != 0
}

/// The numbers on which the ranks of a collective must agree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signature {
    pub(crate) count: u64,
    pub(crate) root: u32,
}

impl Signature {
    pub(crate) const NONE: Self = Self { count: u64::MAX, root: u32::MAX };
    /// Marks a `root` that is the hash of a list of counts.
    const HASHED: u32 = 1 << 31;
    /// Marks a `count` that is the number of a window.
    const WINDOW: u32 = Self::HASHED - 1;
    /// Marks a `count` that is the number of a star forest.
    const FOREST: u32 = Self::HASHED - 2;

    pub(crate) const fn forest(number: u64) -> Self {
        Self { count: number, root: Self::FOREST }
    }

    pub(crate) const fn window(number: u64) -> Self {
        Self { count: number, root: Self::WINDOW }
    }

    #[inline(always)]
    pub(crate) const fn count(count: usize) -> Self {
        Self { count: count as u64, ..Self::NONE }
    }

    #[inline(always)]
    pub(crate) const fn root(self, root: usize) -> Self {
        Self { root: root as u32, ..self }
    }

    /// For a call with no root, whose ranks must give the same list of counts.
    pub(crate) fn counts(self, counts: &[usize]) -> Self {
        let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, counts);
        Self { root: Self::HASHED | (hash ^ hash >> 32) as u32 & !1, ..self }
    }

    /// The header of a frame of the collective with this sequence number.
    #[inline(always)]
    pub(crate) fn header(self, context: u32, sequence: u64, site: Site) -> Header {
        Header { tag: sequence, count: self.count, context, rank: self.root, site: site.number }
    }

    #[inline(always)]
    pub(crate) fn of(header: &Header) -> Self {
        Self { count: header.count, root: header.rank }
    }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.root {
            Self::WINDOW => return write!(f, ", window {}", self.count),
            Self::FOREST => return write!(f, ", forest {}", self.count),
            _ => {}
        }
        if self.count != Self::NONE.count {
            write!(f, ", count {}", self.count)?;
        }
        match self.root {
            u32::MAX => Ok(()),
            hash @ Self::HASHED.. => write!(f, ", a list of counts with checksum {hash:x}"),
            root => write!(f, ", root {root}"),
        }
    }
}

/// What a receive requires of its message.
#[derive(Clone, Copy)]
pub(crate) struct Expectation {
    pub site: Site,
    /// Set for a step of a collective, whose message must fill the buffer exactly.
    pub signature: Option<Signature>,
}

impl Expectation {
    #[inline(always)]
    pub fn message(site: Site) -> Self {
        Self { site, signature: None }
    }

    /// The elements in an eager frame, if it holds a whole number of them, aligned.
    #[inline(always)]
    pub fn eager_count(&self, header: &Header, len: usize, sink: &Sink<'_>) -> Option<usize> {
        let element = sink.element();
        let count = if self.signature.is_some() { sink.len() } else { header.count as usize };
        (count.checked_mul(element.size) == Some(len) && element.align <= PAYLOAD_ALIGN)
            .then_some(count)
    }

    #[inline(always)]
    pub fn admits(
        &self,
        theirs: &Description,
        header: &Header,
        count: usize,
        sink: &Sink<'_>,
    ) -> bool {
        match self.signature {
            Some(signature) => {
                theirs.routine == self.site.routine
                    && signature == Signature::of(header)
                    && count == sink.len()
            }
            None => theirs.element == sink.element().shape.fingerprint && count <= sink.len(),
        }
    }
}

/// The sequence of one communicator's collectives, on this rank.
pub struct CallOrder {
    pub(crate) context: u32,
    next: Cell<u64>,
    recent: [Cell<Option<(Site, Signature)>>; REMEMBERED],
}

impl CallOrder {
    /// Whether a frame belongs to the call that this rank will make next.
    pub(crate) fn is_next(&self, header: &Header) -> bool {
        header.context == self.context && header.tag == self.next.get()
    }
}

pub(crate) type Orders = FxHashMap<u32, Weak<CallOrder>>;

impl Engine {
    /// The order of the communicator whose messages use `context`.
    pub(crate) fn call_order(&self, context: u32) -> Rc<CallOrder> {
        let order = Rc::new(CallOrder {
            context: context | 1,
            next: Cell::new(0),
            recent: Default::default(),
        });
        let orders = &mut self.state.borrow_mut().orders;
        if orders.len() == orders.capacity() {
            orders.retain(|_, order| order.strong_count() > 0);
            // Room for as many again keeps the sweeps rare.
            orders.reserve(orders.len());
        }
        orders.insert(order.context, Rc::downgrade(&order));
        order
    }

    /// Takes the next sequence number for a collective, and compares the call with the frames that
    /// other ranks have already sent for it.
    #[inline(always)]
    pub(crate) fn take_turn(
        &self,
        order: &CallOrder,
        site: Site,
        signature: Signature,
    ) -> Result<u64> {
        let sequence = order.next.replace(order.next.get() + 1);
        order.recent[sequence as usize % REMEMBERED].set(Some((site, signature)));
        if !self.state.borrow().mailbox.early.is_empty() {
            self.check_early_frames(
                Pattern::new(order.context, None, Some(sequence)),
                site,
                signature,
            )?;
        }
        Ok(sequence)
    }

    #[inline(never)]
    fn check_early_frames(&self, pattern: Pattern, site: Site, signature: Signature) -> Result<()> {
        let State { mailbox, peers, .. } = &mut *self.state.borrow_mut();
        mailbox.all_early(pattern).try_for_each(|(_, early)| {
            let theirs = peers.site(early.peer, &early.header);
            theirs.map_or(Ok(()), |theirs| {
                self.compare(site, signature, early.peer, theirs, &early.header)
            })
        })
    }

    /// Compares a collective's frame that no receive expects with the call of the same number.
    pub(crate) fn check_against_past_calls(
        &self,
        state: &State,
        peer: usize,
        header: &Header,
    ) -> Result<()> {
        let Some(order) = state.orders.get(&{ header.context }).and_then(Weak::upgrade) else {
            return Ok(());
        };
        let is_remembered =
            (1..=REMEMBERED as u64).contains(&order.next.get().wrapping_sub(header.tag));
        let call = order.recent[header.tag as usize % REMEMBERED].get().filter(|_| is_remembered);
        match call.zip(state.peers.site(peer, header)) {
            Some(((site, signature), theirs)) => {
                self.compare(site, signature, peer, theirs, header)
            }
            None => Ok(()),
        }
    }

    /// Sends each rank that a collective waits for the header that it expects. Ranks that disagree may
    /// all be waiting, with no frame to compare.
    #[cold]
    pub(crate) fn query_awaited_ranks(&self) {
        let state = &mut *self.state.borrow_mut();
        let mut oldest = FxHashMap::<usize, Header>::default();
        for (_, record) in &state.transfers {
            if let Phase::Receiving(Inbound { pattern, expected, .. }) = record.phase
                && let (Some(peer), Some(signature)) = (pattern.peer(), expected.signature)
            {
                let header = signature.header(pattern.context, pattern.tag, expected.site);
                let kept = oldest.entry(peer).or_insert(header);
                if header.tag < kept.tag {
                    *kept = header;
                }
            }
        }
        for (peer, header) in oldest {
            self.query(state, peer, header);
        }
    }

    fn compare(
        &self,
        site: Site,
        signature: Signature,
        peer: usize,
        theirs: &Description,
        header: &Header,
    ) -> Result<()> {
        if site.routine == theirs.routine && signature == Signature::of(header) {
            return Ok(());
        }
        Err(self.mismatch(site, signature, peer, theirs, header, ""))
    }

    #[cold]
    fn mismatch(
        &self,
        site: Site,
        signature: Signature,
        peer: usize,
        theirs: &Description,
        header: &Header,
        detail: &str,
    ) -> Error {
        let ours = self.sites.description(site.number);
        let mut calls =
            [(self.endpoint.rank(), &*ours, signature), (peer, theirs, Signature::of(header))];
        calls.sort_by_key(|call| call.0);
        let [first, second] = calls
            .map(|(rank, call, signature)| format!("rank {rank} called {}{signature}", call.text));
        let hint = if without_place(&ours.text) == without_place(&theirs.text)
            && ours.routine != theirs.routine
        {
            DIFFERENT_BUILDS
        } else {
            ""
        };
        self.fail(
            Cause::Mismatch,
            format!("ranks disagree about a collective call:\n  {first}\n  {second}{detail}{hint}"),
        )
    }

    /// The error for a message that its receive does not admit.
    #[cold]
    pub(crate) fn refuse(
        &self,
        expected: &Expectation,
        sink: &Sink<'_>,
        peer: usize,
        theirs: &Description,
        header: &Header,
        count: Option<usize>,
    ) -> Error {
        let (rank, room) = (self.endpoint.rank(), sink.len());
        if let Some(signature) = expected.signature {
            let same_call =
                theirs.routine == expected.site.routine && signature == Signature::of(header);
            let sent = count.map_or("another number".into(), |count| count.to_string());
            let detail = format!(
                "\n  rank {rank} expects {room} elements from rank {peer}, which sent {sent}"
            );
            return self.mismatch(
                expected.site,
                signature,
                peer,
                theirs,
                header,
                if same_call { &detail } else { "" },
            );
        }
        let (ours, &Header { count, tag, .. }) =
            (self.sites.description(expected.site.number), header);
        let problem = if theirs.element == ours.element {
            "is longer than its buffer"
        } else {
            "is of another type than its buffer"
        };
        let same_name =
            theirs.element != ours.element && type_name(&ours.text) == type_name(&theirs.text);
        let hint = if same_name { DIFFERENT_BUILDS } else { "" };
        error!(
            WrongMessage,
            "a message {problem}:\n  rank {peer} called {}, count {count}, tag {tag}\n  rank {rank} called {}, with room for {room}{hint}",
            theirs.text,
            ours.text
        )
    }
}

/// `reduce of T with Op`, from a site's text.
fn without_place(text: &str) -> &str {
    text.split_once(" at ").map_or(text, |(call, _)| call)
}

fn type_name(text: &str) -> Option<&str> {
    without_place(text).split_once(" of ")?.1.split(" with ").next()
}

const DIFFERENT_BUILDS: &str =
    "\n  the names are equal, but the definitions of the type or the op differ";
