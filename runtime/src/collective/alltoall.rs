//! Alltoall.
//!
//! | Case | Algorithm | Steps a rank |
//! |---|---|---|
//! | Short blocks of many ranks | [`bruck`]. Uneven blocks go with their counts, and empty ones cost nothing more | ⌈log2 P⌉ |
//! | Even blocks up to a few KiB, on hosts of one size | An alltoall within each host, then one in each lane | Those of the two |
//! | Otherwise | Directly, to a few peers at a time | P - 1 |
//!
//! Going directly, the ranks stand host by host, and those whose positions have the sum s meet in step s.
//! So a host talks to one or two others at a time, and a rank that works in place can swap with one peer
//! after another, through one chunk of scratch memory.

use std::ops::Range;

use reducible_macros::inline_future;

use super::Hierarchy;
use super::bruck::{self, UnevenBlocks};
use super::chunks::elements_in;
use super::counts::{Blocks, wrap};
use super::hierarchy::{Grouping, circle, position_of};
use super::thresholds::{
    ALLTOALL_BLOCK_BYTES, ALLTOALL_BY_HOST_BYTES, ALLTOALL_PEERS_AT_ONCE, CHUNK_BYTES, FEW_RANKS,
    MANY_RANKS,
};
use crate::Result;
use crate::buffer::{Scratch, Sink, Slice, SliceMut, pooled};
use crate::element::ElementType;
use crate::p2p::{Link, Transfers};

/// Whether even blocks of so many bytes take log P steps on `size` ranks.
#[inline(always)]
pub(crate) fn is_short_alltoall(size: usize, block_bytes: usize) -> bool {
    size > FEW_RANKS && block_bytes <= ALLTOALL_BLOCK_BYTES
}

/// The buffers of an `alltoallv`. With no `send`, each block of `recv` is sent and then replaced.
struct Buffers<'a> {
    send: Option<(Slice<'a>, Blocks<'a>)>,
    recv: SliceMut<'a>,
    blocks: Blocks<'a>,
}

impl UnevenBlocks for Buffers<'_> {
    fn element(&self) -> &'static ElementType {
        self.recv.element()
    }

    fn counts(&self, peer: usize) -> (usize, usize) {
        let sent = self.send.map_or(self.blocks, |send| send.1);
        (sent.range(peer).len(), self.blocks.range(peer).len())
    }

    fn pack(&self, peer: usize, mut room: SliceMut<'_>) {
        let (send, sent) = self.send.unwrap_or((self.recv.shared(), self.blocks));
        room.copy_from(send.part(sent.range(peer)));
    }

    fn unpack(&mut self, peer: usize, block: Slice<'_>) -> Result<()> {
        self.recv.part(self.blocks.range(peer)).copy_from(block);
        Ok(())
    }
}

/// With no `send`, each block of `recv` is sent and then replaced.
#[inline_future]
pub(crate) async fn alltoall(
    link: &Link<'_>,
    hierarchy: &Hierarchy,
    send: Option<(Slice<'_>, Blocks<'_>)>,
    mut recv: SliceMut<'_>,
    blocks: Blocks<'_>,
) -> Result<()> {
    let (size, grouping, mut meeting) = (link.size(), hierarchy.by_host(), Meeting::Always);
    if size > FEW_RANKS {
        if let Blocks::Even(count) = blocks {
            let (bytes, send) = (count * recv.element().size, send.map(|send| send.0));
            if let Some(grouping) = grouping.filter(|it| it.sizes()[0] == it.sizes()[1])
                && bytes <= ALLTOALL_BY_HOST_BYTES
            {
                return pooled(|| by_host(link, grouping, send, recv, count)).await;
            } else if is_short_alltoall(size, bytes) {
                return pooled(|| bruck::even(link, send, recv, count)).await;
            }
        } else {
            meeting =
                Meeting::agree(link, &mut Buffers { send, recv: recv.reborrow(), blocks }).await?;
        }
    }
    directly(link, (grouping, meeting), send, recv, blocks).await
}

/// Each block first goes to the rank of its own host that is in its destination's lane. So it crosses the
/// network once, in one message with those of the whole host.
async fn by_host(
    link: &Link<'_>,
    grouping: &Grouping,
    send: Option<Slice<'_>>,
    mut recv: SliceMut<'_>,
    count: usize,
) -> Result<()> {
    let (hosts, each, element, len) =
        (grouping.group_count(), grouping.sizes()[0], recv.element(), recv.len());
    let mut scratch = Scratch::for_elements(element, len.saturating_mul(2))?;
    let (mut leaving, mut arrived) = scratch.elements(element, len.saturating_mul(2)).split_at(len);
    // A block's place by index and then host, by host and then index, and by rank.
    let places = || {
        (0..hosts).flat_map(move |host| {
            grouping.ranks_in(host).iter().enumerate().map(move |(index, &rank)| {
                [index * hosts + host, host * each + index, rank as usize]
                    .map(|at| Blocks::Even(count).range(at))
            })
        })
    };
    let swap = async |team: Link<'_>, leaving: Slice<'_>, arrived: SliceMut<'_>| {
        let (count, blocks) = (len / team.size(), Blocks::Even(len / team.size()));
        if is_short_alltoall(team.size(), count * element.size) {
            bruck::even(&team, Some(leaving), arrived, count).await
        } else {
            directly(&team, (None, Meeting::Always), Some((leaving, blocks)), arrived, blocks).await
        }
    };
    let all = send.unwrap_or(recv.shared());
    places().for_each(|[to, _, from]| leaving.part(to).copy_from(all.part(from)));
    swap(grouping.group(link), leaving.shared(), arrived.reborrow()).await?;
    places().for_each(|[from, to, _]| leaving.part(to).copy_from(arrived.shared().part(from)));
    swap(grouping.lane(link), leaving.shared(), arrived.reborrow()).await?;
    places().for_each(|[_, from, to]| recv.part(to).copy_from(arrived.shared().part(from)));
    Ok(())
}

#[inline_future]
async fn directly(
    link: &Link<'_>,
    (grouping, meeting): (Option<&Grouping>, Meeting),
    send: Option<(Slice<'_>, Blocks<'_>)>,
    mut recv: SliceMut<'_>,
    blocks: Blocks<'_>,
) -> Result<()> {
    let (rank, size) = (link.rank(), link.size());
    let mut step = elements_in(link.moved_chunk_bytes(CHUNK_BYTES), recv.element());
    if link.spans_hosts()
        && matches!(blocks, Blocks::Even(count) if count >= step)
        && !is_any_in_place(link, send).await?
    {
        // The pieces of one message have their handshakes together.
        step = usize::MAX;
    }
    let Some((send, sent)) = send else {
        return pooled(|| swap_in_place(link, (grouping, meeting), recv, blocks, step)).await;
    };
    let mut own = Some(send.part(sent.range(rank)));
    if let Some(own) = own.take_if(|_| link.copies_first()) {
        recv.part(blocks.range(rank)).copy_from(own);
    }
    for steps in rounds(size) {
        let mut sends = Transfers::default();
        for peer in partners(link, grouping, steps.clone()) {
            for piece in meeting.pieces(sent.range(peer), step) {
                sends.push(link.send(peer, send.part(piece)))?;
            }
        }
        link.announce(&sends);
        if let Some(own) = own.take() {
            recv.part(blocks.range(rank)).copy_from(own);
        }
        for peer in partners(link, grouping, steps) {
            // Every piece is accepted before the first ends, so that a stream never pauses.
            let (mut rest, mut receives) = (recv.part(blocks.range(peer)), Transfers::default());
            for piece in meeting.pieces(blocks.range(peer), step) {
                let head;
                (head, rest) = rest.split_at(piece.len());
                receives.push(if piece.len() < step {
                    link.recv(peer, head)
                } else {
                    link.post(peer, Sink::copy(head))
                })?;
            }
            receives.finish().await?;
        }
        sends.finish().await?;
    }
    Ok(())
}

async fn is_any_in_place(link: &Link<'_>, send: Option<impl Sized>) -> Result<bool> {
    let (rank, size, mut any, mut distance) = (link.rank(), link.size(), send.is_none(), 1);
    while distance < size {
        let mut theirs = [false];
        link.send_copy(wrap(rank + distance, size), Slice::new(&[any]))?;
        link.recv(wrap(rank + size - distance, size), SliceMut::new(&mut theirs)).await?;
        (any, distance) = (any | theirs[0], 2 * distance);
    }
    Ok(any)
}

/// The steps, in the runs whose sends start together.
#[inline(always)]
pub(super) fn rounds(size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..size)
        .step_by(ALLTOALL_PEERS_AT_ONCE)
        .map(move |first| first..size.min(first + ALLTOALL_PEERS_AT_ONCE))
}

/// The other ranks that this one meets in some steps.
#[inline(always)]
pub(super) fn partners(
    link: &Link<'_>,
    grouping: Option<&Grouping>,
    steps: Range<usize>,
) -> impl Iterator<Item = usize> {
    let (rank, size) = (link.rank(), link.size());
    let first = wrap(steps.start + size - position_of(grouping, rank), size);
    circle(grouping, first, size).take(steps.len()).filter(move |&peer| peer != rank)
}

/// Ends the job unless `peer` sends as many elements as this rank expects.
pub(super) fn check_count(
    link: &Link<'_>,
    peer: usize,
    sent: usize,
    expected: usize,
) -> Result<()> {
    if sent == expected {
        return Ok(());
    }
    let [rank, peer] = [link.rank(), peer].map(|rank| link.world_rank(rank));
    Err(link.disagreement(format_args!(
        "rank {rank} expects {expected} elements from rank {peer}, which sent {sent}"
    )))
}

/// Which blocks are messages of their own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meeting {
    /// All are, even empty ones, so that their receivers can check their lengths.
    Always,
    /// The counts have been compared, and the blocks of up to so many elements have come with them.
    Above(usize),
}

impl Meeting {
    pub async fn agree(link: &Link<'_>, blocks: &mut impl UnevenBlocks) -> Result<Self> {
        if link.size() <= MANY_RANKS {
            return Ok(Self::Always);
        }
        let longest = ALLTOALL_BLOCK_BYTES.checked_div(blocks.element().size).unwrap_or(0);
        let check = |peer, sent, expected| check_count(link, peer, sent, expected);
        pooled(|| bruck::uneven(link, blocks, longest, check)).await.map(|()| Self::Above(longest))
    }

    #[inline(always)]
    pub fn needs(self, count: usize) -> bool {
        !matches!(self, Self::Above(longest) if count <= longest)
    }

    /// The messages of a block. The last is shorter than `step`, if need be empty, so that blocks of
    /// different lengths can't match.
    #[inline(always)]
    fn pieces(self, block: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
        let mut next = self.needs(block.len()).then_some(block.start);
        std::iter::from_fn(move || {
            let start = next?;
            let len = step.min(block.end - start);
            next = (len == step).then_some(start + len);
            Some(start..start + len)
        })
    }
}

async fn swap_in_place(
    link: &Link<'_>,
    (grouping, meeting): (Option<&Grouping>, Meeting),
    mut buffer: SliceMut<'_>,
    blocks: Blocks<'_>,
    step: usize,
) -> Result<()> {
    let element = buffer.element();
    let mut scratch = Scratch::for_elements(element, step.min(buffer.len()))?;
    for peer in partners(link, grouping, 0..link.size()) {
        for piece in meeting.pieces(blocks.range(peer), step) {
            let mut leaving = scratch.elements(element, piece.len());
            leaving.copy_from(buffer.shared().part(piece.clone()));
            let send = link.send(peer, leaving.shared());
            link.recv(peer, buffer.part(piece)).await?;
            send.await?;
        }
    }
    Ok(())
}
