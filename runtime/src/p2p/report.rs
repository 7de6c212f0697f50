//! What a rank waits for and what it has not received, in words.

use std::fmt::{Display, Formatter, from_fn};

use super::inbound::Inbound;
use super::matching::Unexpected;
use super::record::Phase;
use super::{Device, Pattern, Peers};
use crate::Result;
use crate::check::{Order, Signature, Site, is_collective};
use crate::transport::{Cause, Header};

/// A report lists this many items of a kind, and counts the rest.
pub(crate) const LISTED: usize = 4;
const LISTED_MESSAGES: usize = 2;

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
            Phase::Free | Phase::Done(_) | Phase::Running(_) => None,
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
    fn describe(&self, unexpected: &Unexpected) -> impl Display {
        let call = self.site(unexpected.peer, &unexpected.header).map_or("", |call| &call.text);
        from_fn(move |f| {
            write!(f, "rank {} called {call}{}", unexpected.peer, particulars(&unexpected.header))
        })
    }
}

pub(crate) fn list<T>(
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

impl Device {
    /// What this rank waits for at `site`, what it `holds`, and what it could have received. Any long wait
    /// writes it, so it allocates nothing.
    pub(crate) fn describe_wait(&self, site: Site, holds: impl Display) -> impl Display {
        from_fn(move |f| {
            write!(f, "waits in {}", self.sites.description(site.number).text)?;
            let state = self.state.borrow();
            let probed =
                self.probed.get().map(|pattern| Awaited::Message(pattern, None, site.number));
            let awaited =
                || state.records.iter().filter_map(|(_, record)| Awaited::of(&record.phase));
            let own = awaited().filter(|awaited| awaited.site() == site.number);
            let others = awaited().filter(|awaited| awaited.site() != site.number);
            list(f, "    ", LISTED, probed.into_iter().chain(own).chain(others), |f, awaited| {
                match awaited.site() {
                    number if number == site.number => awaited.fmt(f),
                    number => write!(f, "{awaited} ({})", self.sites.description(number).text),
                }
            })?;
            holds.fmt(f)?;
            let unexpected = state.matching.unexpected.iter().map(|(_, unexpected)| unexpected);
            let messages =
                unexpected.filter(|unexpected| !is_collective(unexpected.header.context));
            list(f, "    ", LISTED_MESSAGES, messages, |f, unexpected| {
                write!(f, "not received: {}", state.peers.describe(unexpected))
            })
        })
    }

    /// Fails the job if a message was never received. Every rank has drained.
    pub(crate) fn check_nothing_is_left(&self, world: &Order) -> Result<()> {
        let state = self.state.borrow();
        // A rank that is ahead has begun the collective that follows this check.
        let unexpected = state.matching.unexpected.iter().map(|(_, unexpected)| unexpected);
        let left = unexpected.filter(|unexpected| !state.orders.is_next(world, &unexpected.header));
        if left.clone().next().is_none() {
            return Ok(());
        }
        let calls = from_fn(|f| {
            list(f, "  ", LISTED, left.clone(), |f, unexpected| {
                state.peers.describe(unexpected).fmt(f)
            })
        });
        let rank = self.endpoint.rank();
        Err(self.fail(
            Cause::Unfinished,
            format!("the job ended, but rank {rank} never received from these calls:{calls}"),
        ))
    }
}
