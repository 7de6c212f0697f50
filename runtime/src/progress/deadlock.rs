//! The locks and guards that a rank holds, for the report of a deadlock.

use std::fmt::{Display, from_fn};
use std::rc::Rc;

use super::Engine;
use crate::check::Call;
use crate::p2p::{LISTED, list};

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
