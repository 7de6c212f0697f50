//! How a job fails or ends, and what it reports.

use std::cell::RefCell;
use std::fmt::Write;
use std::rc::Rc;

use slab::Slab;

use super::agreement::is_collective;
use super::transfer::Phase;
use super::{Call, Engine, Site};
use crate::transport::{Cause, Failure};
use crate::{Error, Result};

/// A report lists this many items of a kind, and counts the rest.
const LISTED: usize = 4;
/// A deadlock report lists this many ranks, or runs of ranks that say the same.
const LISTED_RANKS: usize = 16;

#[derive(Default)]
pub(super) struct Holdings(RefCell<Slab<(Call, Option<usize>)>>);

/// Notes, for deadlock reports, that this rank holds a lock or a guard until this is dropped.
pub struct Holding(Rc<Engine>, usize);

impl Holding {
    /// `call` took it, on the window of world rank `target`, or on all.
    pub(crate) fn new(engine: &Rc<Engine>, call: Call, target: Option<usize>) -> Self {
        Self(engine.clone(), engine.holdings.0.borrow_mut().insert((call, target)))
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        self.0.holdings.0.borrow_mut().remove(self.1);
    }
}

fn list(text: &mut String, indent: &str, limit: usize, mut items: impl Iterator<Item = String>) {
    items.by_ref().take(limit).for_each(|item| *text += &format!("\n{indent}{item}"));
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

    /// What this rank waits for, and what it holds.
    pub(super) fn describe_wait(&self, site: Site) -> String {
        let call = |number| self.sites.description(number).text.clone();
        let mut text = format!("waits in {}", call(site.number));
        let state = self.state.borrow();
        let transfers = state.transfers.iter().filter_map(|(_, record)| {
            let (what, peer, context, tag, number) = match &record.phase {
                Phase::Done(_) => return None,
                Phase::Sending(send) => (
                    "a receive by",
                    Some(send.peer),
                    send.header.context,
                    Some(send.header.tag),
                    send.header.site,
                ),
                Phase::Receiving(receive) => {
                    let pattern = receive.pattern;
                    (
                        "a message from",
                        pattern.peer(),
                        pattern.context,
                        pattern.tag(),
                        receive.expected.site.number,
                    )
                }
            };
            let peer = peer.map_or("any rank".into(), |peer| format!("rank {peer}"));
            let detail = match (&record.phase, tag) {
                (Phase::Receiving(receive), _) if is_collective(context) => {
                    receive.expected.terms?.to_string()
                }
                _ if is_collective(context) => String::new(),
                (_, Some(tag)) => format!(", tag {tag}"),
                (_, None) => ", any tag".into(),
            };
            let origin =
                if number == site.number { String::new() } else { format!(" ({})", call(number)) };
            Some(format!("for {what} {peer}{detail}{origin}"))
        });
        list(&mut text, "    ", LISTED, transfers);
        let holdings = self.holdings.0.borrow();
        let held = holdings.iter().map(|(_, (call, target))| match target {
            Some(target) => format!("holding {call}, on rank {target}"),
            None => format!("holding {call}"),
        });
        list(&mut text, "    ", LISTED, held);
        text
    }

    #[cold]
    pub(super) fn deadlock(&self, notes: &[String]) -> Error {
        let mut text = "deadlock: every rank is waiting".to_owned();
        let mut first = 0;
        let runs = notes.chunk_by(|a, b| a == b).map(|run| {
            first += run.len();
            match run.len() {
                1 => format!("rank {} {}", first - 1, run[0]),
                len => format!("each of ranks {} to {} {}", first - len, first - 1, run[0]),
            }
        });
        list(&mut text, "  ", LISTED_RANKS, runs);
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
        let calls = left.map(|early| {
            let (call, header) = (state.peers.site(early.peer, &early.header), early.header);
            let tag = if is_collective(header.context) {
                String::new()
            } else {
                format!(", tag {}", { header.tag })
            };
            format!("rank {} called {}{tag}", early.peer, call.map_or("", |call| &call.text))
        });
        list(&mut text, "  ", LISTED, calls);
        Err(self.fail(Cause::Unfinished, text))
    }

    /// Drops every task. They hold the engine, which could not be freed otherwise.
    pub(crate) fn shut_down(&self) {
        self.tasks.clear();
    }
}
