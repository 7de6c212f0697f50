//! Making a window, a forest or a communicator collectively: the ranks agree on whether all of them
//! succeeded, and on the new object's identity.

use std::sync::Arc;

use super::Comm;
use super::reduce_operands::in_place;
use crate::buffer::SliceMut;
use crate::check::{Call, Signature};
use crate::error::error;
use crate::op::Reduction;
use crate::transport::Host;
use crate::{Error, Fieldwise, Op, Reducible, Result, collective};

/// Distinguishes a window or a forest from every other. It is the same on all ranks that made the
/// object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reducible)]
pub(crate) struct Identity {
    /// How many objects the communicator's first rank made before. No other object of that
    /// communicator has this number.
    pub serial: u64,
    /// No other object of the job has this number.
    pub key: u64,
    /// Random, to tell it from the objects of other jobs.
    pub nonce: u64,
}

/// What the ranks reduce in `agree_to_make`. Only rank 0 contributes a serial and a nonce.
#[derive(Clone, Copy, Reducible)]
struct Ballot {
    /// The lowest rank that could not make its part.
    #[reduce(min)]
    failed: usize,
    #[reduce(max)]
    serial: u64,
    #[reduce(max)]
    nonce: u64,
}

impl Comm {
    /// Gives a new identity if no rank has a `failure`. Otherwise every rank gets the error of the lowest
    /// that has one, as an `InvalidArgument`, a `Limit` or else a `User`, and the job can go on.
    pub(crate) fn agree_to_make(&self, call: Call, failure: Option<&Error>) -> Result<Identity> {
        let made = self.engine.contexts(&call)?.count_object();
        let (serial, nonce) = if self.rank() == 0 { (made, nonce()) } else { (0, 0) };
        let failed = if failure.is_some() { self.rank() } else { usize::MAX };
        let Ballot { failed, serial, nonce } =
            self.tally(call, Ballot { failed, serial, nonce })?;
        if failed < self.size() {
            return Err(self.share_failure(call, failed, failure)?);
        }
        let job_size = self.engine.placement().size() as u64;
        Ok(Identity { serial, key: serial * job_size + u64::from(self.peers[0]), nonce })
    }

    /// After a barrier, runs `work` on the host and the members' world ranks. It holds the rank's
    /// token meanwhile, so `work` may block in MPI without racing the progress thread.
    pub(crate) fn exclusively<R>(
        &self,
        call: Call,
        work: impl FnOnce(&Arc<Host>, &[u32]) -> Result<R>,
    ) -> Result<R> {
        self.meet(call, Signature::NONE)?;
        let _token = self.engine.enter();
        work(self.engine.host(), &self.peers)
    }

    /// Gives every rank an error if some rank's arguments have failed their check.
    pub(super) fn check_on_all(&self, call: Call, checked: Result<()>) -> Result<()> {
        self.agree_to_make(call, checked.err().as_ref()).map(drop)
    }

    /// An allreduce of one value by its fields' rules, as a step of `call`.
    pub(crate) fn tally<T: Reducible>(&self, call: Call, value: T) -> Result<T>
    where
        Fieldwise: Op<T>,
    {
        let (mut values, op) = ([value], Reduction::of::<T, Fieldwise>());
        self.run(call, Signature::NONE, async |link| {
            collective::allreduce(link, self.hierarchy(), in_place(&mut values), op).await
        })?;
        Ok(values[0])
    }

    #[cold]
    fn share_failure(&self, call: Call, root: usize, failure: Option<&Error>) -> Result<Error> {
        let broadcast = |buffer: SliceMut<'_>| {
            self.run(call, Signature::NONE, async |link| {
                collective::broadcast(link, self.hierarchy(), buffer, root).await
            })
        };
        let mut text = failure.map(Error::to_string).unwrap_or_default().into_bytes();
        let kind = match failure {
            Some(Error::InvalidArgument(_)) => 0,
            Some(Error::Limit(_)) => 1,
            _ => 2,
        };
        let mut head = [text.len(), kind];
        broadcast(SliceMut::new(&mut head))?;
        let [len, kind] = head;
        text.resize(len, 0);
        broadcast(SliceMut::new(&mut text))?;
        let text = String::from_utf8_lossy(&text);
        Ok(match kind {
            0 => error!(InvalidArgument, "{text}"),
            1 => error!(Limit, "{text}"),
            _ => Error::user(text),
        })
    }
}

/// A random number. The standard library seeds its hashers from the system, so a program that seeds
/// its own generators can't make two jobs draw the same one.
fn nonce() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}
