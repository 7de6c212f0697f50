//! How a job fails or ends, and what it reports.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::{Display, Formatter, Write, from_fn};
use std::rc::Rc;

use slab::Slab;

use super::{Engine, Peers};
use crate::check::agreement::is_collective;
use crate::check::{Call, Signature, Site};
use crate::p2p::Pattern;
use crate::p2p::inbound::Inbound;
use crate::p2p::matching::Early;
use crate::p2p::transfer::Phase;
use crate::transport::{Cause, Failure, Header};
use crate::{Error, Result};

/// A report lists this many items of a kind, and counts the rest.
const LISTED: usize = 4;
const LISTED_MESSAGES: usize = 2;
/// A deadlock report lists this many ranks, or runs of ranks that say the same.
const LISTED_RANKS: usize = 12;

#[derive(Default)]
pub(crate) struct Holdings {
    held: RefCell<Slab<(Call, Option<usize>)>>,
    /// What a probe has looked for in vain, since the rank began to fall asleep.
    pub probed: Cell<Option<Pattern>>,
    /// What a one-sided call waits for, as words that lead up to a world rank.
    pub awaited: Cell<Option<(&'static str, usize)>>,
}

/// Notes, for deadlock reports, that this rank holds a lock or a guard until this is dropped.
pub struct Holding(Rc<Engine>, usize);

impl Holding {
    /// `call` took it, on the window of world rank `target`, or on all.
    #[inline]
    pub(crate) fn new(engine: &Rc<Engine>, call: Call, target: Option<usize>) -> Self {
        Self(engine.clone(), engine.holdings.held.borrow_mut().insert((call, target)))
    }
}

impl Drop for Holding {
    #[inline]
    fn drop(&mut self) {
        self.0.holdings.held.borrow_mut().remove(self.1);
    }
}

/// What a transfer or a probe waits for.
enum Awaited {
    Receive {
        peer: usize,
        header: Header,
    },
    /// With the signature of a collective, and the number of the call site.
    Message(Pattern, Option<Signature>, u32),
}

impl Awaited {
    fn of(phase: &Phase) -> Option<Self> {
        match phase {
            Phase::Done(_) => None,
            Phase::Sending(send) => Some(Self::Receive { peer: send.peer, header: send.header }),
            Phase::Receiving(Inbound { pattern, expected, .. }) => {
                Some(Self::Message(*pattern, expected.signature, expected.site.number))
            }
        }
    }

    fn site(&self) -> u32 {
        match *self {
            Self::Receive { header, .. } => header.site,
            Self::Message(_, _, site) => site,
        }
    }
}

impl Display for Awaited {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        let (pattern, signature) = match self {
            Self::Receive { peer, header } => {
                return write!(f, "for a receive by rank {peer}{}", particulars(header));
            }
            Self::Message(pattern, signature, _) => (pattern, signature),
        };
        match pattern.peer() {
            Some(peer) => write!(f, "for a message from rank {peer}"),
            None => write!(f, "for a message from any rank"),
        }?;
        match (signature, pattern.tag()) {
            (Some(signature), _) => signature.fmt(f),
            (None, Some(tag)) => write!(f, ", tag {tag}"),
            (None, None) => write!(f, ", any tag"),
        }
    }
}

/// The numbers that the sender's call gave.
fn particulars(header: &Header) -> impl Display {
    let Header { context, count, tag, .. } = *header;
    from_fn(move |f| {
        if is_collective(context) {
            Signature::of(header).fmt(f)
        } else {
            write!(f, ", count {count}, tag {tag}")
        }
    })
}

impl Peers {
    fn describe(&self, early: &Early) -> impl Display {
        let call = self.site(early.peer, &early.header).map_or("", |call| &call.text);
        from_fn(move |f| {
            write!(f, "rank {} called {call}{}", early.peer, particulars(&early.header))
        })
    }
}

fn list<T>(
    f: &mut Formatter<'_>,
    indent: &str,
    limit: usize,
    mut items: impl Iterator<Item = T>,
    show: impl Fn(&mut Formatter<'_>, T) -> std::fmt::Result,
) -> std::fmt::Result {
    for item in items.by_ref().take(limit) {
        write!(f, "\n{indent}")?;
        show(f, item)?;
    }
    match items.count() {
        0 => Ok(()),
        more => write!(f, "\n{indent}and {more} more"),
    }
}

impl Engine {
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
        self.fail(
            Cause::Transport,
            format!("rank {} got {what} from rank {peer}", self.endpoint.rank()),
        )
    }

    /// What this rank waits for, what it holds, and what it could have received. Any long wait writes it,
    /// so it allocates nothing.
    pub(crate) fn describe_wait(&self, site: Site) -> impl Display {
        from_fn(move |f| {
            write!(f, "waits in {}", self.sites.description(site.number).text)?;
            if let Some((what, rank)) = self.holdings.awaited.get() {
                write!(f, "\n    for {what} rank {rank}")?;
            }
            let state = self.state.borrow();
            let probed = self.holdings.probed.get();
            let probed = probed.map(|pattern| Awaited::Message(pattern, None, site.number));
            let awaited =
                || state.transfers.iter().filter_map(|(_, record)| Awaited::of(&record.phase));
            let own = awaited().filter(|awaited| awaited.site() == site.number);
            let others = awaited().filter(|awaited| awaited.site() != site.number);
            list(f, "    ", LISTED, probed.into_iter().chain(own).chain(others), |f, awaited| {
                match awaited.site() {
                    number if number == site.number => awaited.fmt(f),
                    number => write!(f, "{awaited} ({})", self.sites.description(number).text),
                }
            })?;
            let holdings = self.holdings.held.borrow();
            list(f, "    ", LISTED, holdings.iter(), |f, (_, (call, target))| match target {
                Some(target) => write!(f, "holding {call}, on rank {target}"),
                None => write!(f, "holding {call}"),
            })?;
            let early = state.mailbox.early.iter().map(|(_, early)| early);
            let messages = early.filter(|early| !is_collective(early.header.context));
            list(f, "    ", LISTED_MESSAGES, messages, |f, early| {
                write!(f, "not received: {}", state.peers.describe(early))
            })
        })
    }

    #[cold]
    pub(crate) fn deadlock(&self, notes: &[String]) -> Error {
        let mut end = 0;
        let runs = notes.chunk_by(|a, b| a == b).map(|run| {
            end += run.len();
            (end - run.len()..end, &run[0])
        });
        let mut runs: Vec<_> = runs.collect();
        if runs.len() > LISTED_RANKS {
            // The culprit is likely the odd one out, so every distinct call comes before any repeat.
            let mut seen = HashMap::new();
            runs.sort_by_cached_key(|(_, note)| {
                *seen.entry(note.lines().next()).and_modify(|times| *times += 1).or_insert(0)
            });
            runs.truncate(LISTED_RANKS);
            runs.sort_by_key(|(ranks, _)| ranks.start);
        }
        let mut text = "deadlock: every rank is waiting".to_owned();
        for (ranks, note) in &runs {
            let _ = match ranks.len() {
                1 => write!(text, "\n  rank {} {note}", ranks.start),
                _ => write!(text, "\n  each of ranks {} to {} {note}", ranks.start, ranks.end - 1),
            };
        }
        if let more @ 1.. = notes.len() - runs.iter().map(|(ranks, _)| ranks.len()).sum::<usize>() {
            let _ = write!(text, "\n  and {more} more ranks");
        }
        self.fail(Cause::Deadlock, text)
    }

    /// Cancels the receives that nobody will wait for, and lets everything else finish.
    pub(crate) fn drain(&self, site: Site) -> Result<()> {
        self.cancel_receives();
        self.wait_until(site, || {
            let state = self.state.borrow();
            self.tasks.active.get() == 0
                && state.transfers.is_empty()
                && state.backlogged.is_empty()
        })
    }

    /// Fails the job if a message was never received. Every rank has drained.
    pub(crate) fn check_nothing_is_left(&self, world: &crate::check::CallOrder) -> Result<()> {
        while self.progress()? {}
        let state = self.state.borrow();
        // A rank that is ahead has begun the collective that follows this check.
        let early = state.mailbox.early.iter().map(|(_, early)| early);
        let left = early.filter(|early| !world.is_next(&early.header));
        if left.clone().next().is_none() {
            return Ok(());
        }
        let calls = from_fn(|f| {
            list(f, "  ", LISTED, left.clone(), |f, early| state.peers.describe(early).fmt(f))
        });
        let rank = self.endpoint.rank();
        Err(self.fail(
            Cause::Unfinished,
            format!("the job ended, but rank {rank} never received from these calls:{calls}"),
        ))
    }

    /// Drops every task. They hold the engine, which could not be freed otherwise.
    pub(crate) fn shut_down(&self) {
        self.tasks.clear();
    }
}
