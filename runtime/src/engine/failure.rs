//! How a job fails or ends, and what it reports.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::{Display, Formatter, Write};
use std::rc::Rc;

use slab::Slab;

use super::agreement::is_collective;
use super::inbound::Inbound;
use super::mailbox::Early;
use super::transfer::Phase;
use super::{Call, Engine, Pattern, Peers, Site, Terms};
use crate::transport::{Cause, Failure, Header};
use crate::{Error, Result};

/// A report lists this many items of a kind, and counts the rest.
const LISTED: usize = 4;
const LISTED_MESSAGES: usize = 2;
/// A deadlock report lists this many ranks, or runs of ranks that say the same.
const LISTED_RANKS: usize = 12;

#[derive(Default)]
pub(super) struct Holdings {
    held: RefCell<Slab<(Call, Option<usize>)>>,
    /// What a probe has looked for in vain, since the rank began to fall asleep.
    pub probed: Cell<Option<Pattern>>,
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
    /// With the terms of a collective, and the number of the call site.
    Message(Pattern, Option<Terms>, u32),
}

impl Awaited {
    fn of(phase: &Phase) -> Option<Self> {
        match phase {
            Phase::Done(_) => None,
            Phase::Sending(send) => Some(Self::Receive { peer: send.peer, header: send.header }),
            Phase::Receiving(Inbound { pattern, expected, .. }) => {
                Some(Self::Message(*pattern, expected.terms, expected.site.number))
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
        match self {
            Self::Receive { peer, header } => {
                write!(f, "for a receive by rank {peer}{}", particulars(header))
            }
            Self::Message(pattern, terms, _) => {
                let peer = pattern.peer().map_or("any rank".into(), |peer| format!("rank {peer}"));
                match (terms, pattern.tag()) {
                    (Some(terms), _) => write!(f, "for a message from {peer}{terms}"),
                    (None, Some(tag)) => write!(f, "for a message from {peer}, tag {tag}"),
                    (None, None) => write!(f, "for a message from {peer}, any tag"),
                }
            }
        }
    }
}

/// The numbers that the sender's call gave.
fn particulars(header: &Header) -> String {
    let Header { context, count, tag, .. } = *header;
    if is_collective(context) {
        Terms::of(header).to_string()
    } else {
        format!(", count {count}, tag {tag}")
    }
}

impl Peers {
    fn describe(&self, early: &Early) -> String {
        let call = self.site(early.peer, &early.header).map_or("", |call| &call.text);
        format!("rank {} called {call}{}", early.peer, particulars(&early.header))
    }
}

fn list<T>(
    text: &mut String,
    indent: &str,
    limit: usize,
    mut items: impl Iterator<Item = T>,
    show: impl Fn(T) -> String,
) {
    items.by_ref().take(limit).for_each(|item| *text += &format!("\n{indent}{}", show(item)));
    if let more @ 1.. = items.count() {
        let _ = write!(text, "\n{indent}and {more} more");
    }
}

impl Engine {
    #[inline(always)]
    pub(crate) fn check_health(&self) -> Result<()> {
        if self.endpoint.host().board().has_failed() { Err(self.failure()) } else { Ok(()) }
    }

    /// The error of a job that has failed. Afterwards no rank touches this one's buffers.
    #[cold]
    pub(super) fn failure(&self) -> Error {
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

    /// What this rank waits for, what it holds, and what it could have received.
    pub(super) fn describe_wait(&self, site: Site) -> String {
        let call = |number| self.sites.description(number).text.clone();
        let mut text = format!("waits in {}", call(site.number));
        let state = self.state.borrow();
        let probed = self.holdings.probed.get();
        let probed = probed.map(|pattern| Awaited::Message(pattern, None, site.number));
        let awaited =
            || state.transfers.iter().filter_map(|(_, record)| Awaited::of(&record.phase));
        let own = awaited().filter(|awaited| awaited.site() == site.number);
        let others = awaited().filter(|awaited| awaited.site() != site.number);
        list(&mut text, "    ", LISTED, probed.into_iter().chain(own).chain(others), |awaited| {
            match awaited.site() {
                number if number == site.number => awaited.to_string(),
                number => format!("{awaited} ({})", call(number)),
            }
        });
        let holdings = self.holdings.held.borrow();
        list(&mut text, "    ", LISTED, holdings.iter(), |(_, (call, target))| match target {
            Some(target) => format!("holding {call}, on rank {target}"),
            None => format!("holding {call}"),
        });
        let early = state.mailbox.early.iter().map(|(_, early)| early);
        let messages = early.filter(|early| !is_collective(early.header.context));
        list(&mut text, "    ", LISTED_MESSAGES, messages, |early| {
            format!("not received: {}", state.peers.describe(early))
        });
        text
    }

    #[cold]
    pub(super) fn deadlock(&self, notes: &[String]) -> Error {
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
    pub(crate) fn check_nothing_is_left(&self, world: &super::CallOrder) -> Result<()> {
        while self.progress()? {}
        let state = self.state.borrow();
        // A rank that is ahead has begun the collective that follows this check.
        let early = state.mailbox.early.iter().map(|(_, early)| early);
        let mut left = early.filter(|early| !world.is_next(&early.header)).peekable();
        if left.peek().is_none() {
            return Ok(());
        }
        let mut text = format!(
            "the job ended, but rank {} never received from these calls:",
            self.endpoint.rank()
        );
        list(&mut text, "  ", LISTED, left, |early| state.peers.describe(early));
        Err(self.fail(Cause::Unfinished, text))
    }

    /// Drops every task. They hold the engine, which could not be freed otherwise.
    pub(crate) fn shut_down(&self) {
        self.tasks.clear();
    }
}
