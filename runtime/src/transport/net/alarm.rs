//! How a failure reaches the other hosts. Each rank that learns of it tells O(log P) others, so the news
//! gets past ranks that are computing, and no rank sends to all.

use super::network::{MAX_PAYLOAD, decode, trailer};
use super::wire::{Lane, Wire};
use crate::transport::{Cause, Failure, FrameKind, Header};

/// In a job of up to this many ranks, each tells all the others.
const RADIX: usize = 8;

/// The ranks that `rank` tells: those ahead of it by one digit.
pub fn listeners(rank: usize, size: usize) -> impl Iterator<Item = usize> {
    let places =
        std::iter::successors(Some(1), move |&place| (place < size).then(|| place * RADIX));
    let distances = places.flat_map(|place| (1..RADIX).map(move |digit| digit * place));
    distances
        .take_while(move |&distance| distance < size)
        .map(move |distance| (rank + distance) % size)
}

/// The news of a failure that came first on some host.
pub struct Alarm {
    pub failure: Failure,
    /// The rank that reports it to the user, once one has taken that on.
    pub reporter: Option<usize>,
}

impl Alarm {
    /// Sends it even if a peer has no room. A wire that is broken is past caring about.
    pub fn send(&self, wire: &dyn Wire, peers: impl Iterator<Item = usize>) {
        let Failure { cause, rank, message } = &self.failure;
        let tag = self.reporter.map_or(0, |reporter| reporter as u64 + 1);
        let header =
            Header { context: *cause as u32, rank: *rank as u32, tag, ..Header::default() };
        let text = &message[..message.floor_char_boundary(MAX_PAYLOAD)];
        for peer in peers {
            let _ = wire.send_parts(
                peer,
                Lane::Frames,
                &[text.as_bytes(), &trailer(FrameKind::Abort, header)],
            );
        }
    }

    /// The alarm in a message, if it is one.
    pub fn decode(message: &[u8]) -> Option<Self> {
        let frame = decode(message).filter(|frame| frame.kind == FrameKind::Abort)?;
        let Header { context, rank, tag, .. } = frame.header;
        let cause = Cause::from_code(context).unwrap_or(Cause::Transport);
        let message = String::from_utf8_lossy(frame.payload).into_owned();
        Some(Self {
            failure: Failure { cause, rank: rank as usize, message },
            reporter: (tag as usize).checked_sub(1),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_news_reaches_every_rank_in_few_steps() {
        for size in (1..=70).chain([512, 4096, 5000]) {
            let (mut knows, digits) = (vec![false; size], size.ilog(RADIX) as usize + 1);
            knows[size / 3] = true;
            for _ in 0..digits {
                for rank in Vec::from_iter((0..size).filter(|&rank| knows[rank])) {
                    listeners(rank, size).for_each(|peer| knows[peer] = true);
                }
            }
            assert!(!knows.contains(&false) && listeners(0, size).count() <= (RADIX - 1) * digits);
        }
    }
}
