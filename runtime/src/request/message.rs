//! A message that a matched probe has set aside.

#![forbid(unsafe_code)]

use std::rc::Rc;

use crate::p2p::{Claimed, Status};
use crate::progress::Engine;

/// A message that a matched probe has set aside. No other receive can take it.
///
/// If it is dropped, or a call refuses its arguments, the message can be matched again.
///
/// As a type's parameter it is also the [`kind`](crate::kind) of a request that sends or receives a message.
#[must_use = "a message that is never received is an error at the end of the job"]
#[doc(alias = "MPI_Message")]
pub struct Message {
    pub(crate) engine: Rc<Engine>,
    /// `None` from the null rank.
    pub(crate) claimed: Option<Claimed>,
    pub(crate) status: Status,
}

impl Drop for Message {
    fn drop(&mut self) {
        if let Some(claimed) = self.claimed.take() {
            self.engine.enter().device.unclaim(claimed);
        }
    }
}

impl std::fmt::Debug for Message {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Message").field(&self.status).finish()
    }
}
