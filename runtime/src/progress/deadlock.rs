//! The report of a deadlock.

use std::collections::HashMap;
use std::fmt::{Display, Write, from_fn};
use std::rc::Rc;

use super::Engine;
use crate::check::Call;
use crate::p2p::{LISTED, list};

/// A report lists this many ranks, or runs of ranks that say the same.
const LISTED_RANKS: usize = 12;

/// Notes, for deadlock reports, that this rank holds a lock or a guard until this is dropped.
pub struct Holding(Rc<Engine>, usize);

impl Holding {
    /// `call` took it, on the window of world rank `target`, or on all.
    #[inline]
    pub(crate) fn new(engine: &Rc<Engine>, call: Call, target: Option<usize>) -> Self {
        Self(engine.clone(), engine.holdings.borrow_mut().insert((call, target)))
    }
}

impl Drop for Holding {
    #[inline]
    fn drop(&mut self) {
        self.0.holdings.borrow_mut().remove(self.1);
    }
}

impl Engine {
    pub(super) fn describe_holdings(&self) -> impl Display {
        from_fn(|f| {
            if let Some((what, rank)) = self.awaited.get() {
                write!(f, "\n    for {what} rank {rank}")?;
            }
            list(f, "    ", LISTED, self.holdings.borrow().iter(), |f, (_, held)| match held {
                (call, Some(target)) => write!(f, "holding {call}, on rank {target}"),
                (call, None) => write!(f, "holding {call}"),
            })
        })
    }
}

/// The report of a deadlock, from what each rank waits for.
#[cold]
pub(super) fn report(notes: &[String]) -> String {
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
    text
}
