//! Comparing a rank's calls with its peers' frames, and the errors when they differ.

use super::{Device, Pattern, State};
use crate::buffer::Sink;
use crate::check::{Description, Expectation, Order, Signature, Site};
use crate::error::error;
use crate::transport::{Cause, Header};
use crate::{Error, Result};

impl Device {
    /// The order of the communicator whose messages use `context`.
    pub(crate) fn new_order(&self, context: u32) -> Order {
        self.state.borrow_mut().orders.add(context)
    }

    /// Takes the next sequence number for a collective, and compares the call with the frames that
    /// other ranks have already sent for it.
    #[inline(always)]
    pub(crate) fn next_in(&self, order: &Order, site: Site, signature: Signature) -> Result<u64> {
        let sequence = self.state.borrow_mut().orders.next(order, site, signature);
        if !self.state.borrow().matching.unexpected.is_empty() {
            self.check_unexpected_frames(
                Pattern::new(order.context, None, Some(sequence)),
                site,
                signature,
            )?;
        }
        Ok(sequence)
    }

    #[inline(never)]
    fn check_unexpected_frames(
        &self,
        pattern: Pattern,
        site: Site,
        signature: Signature,
    ) -> Result<()> {
        let State { matching, peers, .. } = &mut *self.state.borrow_mut();
        matching.all_unexpected(pattern).try_for_each(|(_, unexpected)| {
            let theirs = peers.site(unexpected.peer, &unexpected.header);
            theirs.map_or(Ok(()), |theirs| {
                self.compare(site, signature, unexpected.peer, theirs, &unexpected.header)
            })
        })
    }

    /// Compares a collective's frame that no receive expects with the call of the same number.
    pub(super) fn check_against_past_calls(
        &self,
        state: &State,
        peer: usize,
        header: &Header,
    ) -> Result<()> {
        match state.orders.past_call(header).zip(state.peers.site(peer, header)) {
            Some(((site, signature), theirs)) => {
                self.compare(site, signature, peer, theirs, header)
            }
            None => Ok(()),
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
