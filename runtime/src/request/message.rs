//! A message that a matched probe has set aside.

#![forbid(unsafe_code)]

use std::rc::Rc;

use crate::p2p::{Claimed, Status};
use crate::progress::Engine;

/// A message that [`mprobe`](crate::Messenger::mprobe) has matched, and that no other receive can
/// take. Receive it with one of its methods.
///
/// If it is dropped, or if a method refuses its arguments, other receives can match the message
/// again.
///
/// This type also serves as the [`kind`](crate::kind) of a point-to-point request.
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
