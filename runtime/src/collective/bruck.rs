//! Alltoall of short blocks in ⌈log2 P⌉ steps, by Bruck and others (1997): in step k a block moves 2^k
//! ranks ahead if that bit is set in the distance to its destination. A rank talks to log P others, and
//! sends each block log2 P / 2 times on average.

use std::ops::Range;

use super::counts::{Blocks, wrap};
use crate::Result;
use crate::buffer::{Scratch, Slice, SliceMut};
use crate::element::ElementType;
use crate::p2p::Link;

fn distances(size: usize) -> impl Iterator<Item = usize> {
    (0..size.next_power_of_two().ilog2()).map(|level| 1 << level)
}

pub(super) async fn even(
    link: &Link<'_>,
    send: Option<Slice<'_>>,
    mut recv: SliceMut<'_>,
    count: usize,
) -> Result<()> {
    let (rank, size, element, len) = (link.rank(), link.size(), recv.element(), recv.len());
    let half = size / 2 * count;
    let mut scratch = Scratch::for_elements(element, len.saturating_add(2 * half))?;
    let (mut held, rest) = scratch.elements(element, len.saturating_add(2 * half)).split_at(len);
    let (mut leaving, mut arriving) = rest.split_at(half);
    // Block i of `held` has i ranks to go.
    let (own, all) = (rank * count, send.unwrap_or(recv.shared()));
    held.part(0..len - own).copy_from(all.part(own..len));
    held.part(len - own..len).copy_from(all.part(0..own));
    for distance in distances(size) {
        // Each run of blocks that move, and its place in the message.
        let runs = (distance..size).step_by(2 * distance).enumerate().map(|(run, first)| {
            let (start, len) = (run * distance * count, distance.min(size - first) * count);
            (first * count..first * count + len, start..start + len)
        });
        let mut end = 0;
        for (run, place) in runs.clone() {
            end = place.end;
            leaving.part(place).copy_from(held.shared().part(run));
        }
        let send = link.send(wrap(rank + distance, size), leaving.shared().part(0..end));
        link.recv(wrap(rank + size - distance, size), arriving.part(0..end)).await?;
        send.await?;
        runs.for_each(|(run, place)| held.part(run).copy_from(arriving.shared().part(place)));
    }
    let blocks = Blocks::Even(count);
    for distance in 0..size {
        let source = wrap(rank + size - distance, size);
        recv.part(blocks.range(source)).copy_from(held.shared().part(blocks.range(distance)));
    }
    Ok(())
}

/// A rank's blocks, which may differ in length.
pub(super) trait UnevenBlocks {
    fn element(&self) -> &'static ElementType;

    /// The elements that this rank sends to `peer`, and those that it expects from it.
    fn counts(&self, peer: usize) -> (usize, usize);

    fn pack(&self, peer: usize, room: SliceMut<'_>);

    fn unpack(&mut self, peer: usize, block: Slice<'_>) -> Result<()>;
}

/// Gives `check` each other rank with the count that it sends here, and delivers the blocks of up to
/// `longest` elements. A step has a message of counts, and one of the blocks that go with them.
pub(super) async fn uneven(
    link: &Link<'_>,
    blocks: &mut impl UnevenBlocks,
    longest: usize,
    check: impl Fn(usize, usize, usize) -> Result<()>,
) -> Result<()> {
    let (rank, size, element) = (link.rank(), link.size(), blocks.element());
    let carried =
        |counts: &[usize]| counts.iter().filter(|&&count| count <= longest).sum::<usize>();
    let mut table = Scratch::for_elements(ElementType::of::<usize>(), 2 * size)?;
    // Count i, and block i of `held`, have i ranks to go.
    let (counts, moving) = table.values::<usize>().split_at_mut(size);
    counts[0] = 0;
    let (leaving, arriving) = moving.split_at_mut(size / 2);
    (1..size).for_each(|ahead| counts[ahead] = blocks.counts(wrap(rank + ahead, size)).0);
    let mut held = Packed::new(element, carried(counts))?;
    for ahead in (1..size).filter(|&ahead| (1..=longest).contains(&counts[ahead])) {
        blocks.pack(wrap(rank + ahead, size), held.next(counts[ahead]));
    }
    for distance in distances(size) {
        let (to, from) = (wrap(rank + distance, size), wrap(rank + size - distance, size));
        let runs = (0..size).step_by(distance).map(|first| first..size.min(first + distance));
        let moves = |run: &Range<usize>| run.start & distance != 0;
        let mut moved = 0;
        for run in runs.clone().filter(moves) {
            leaving[moved..moved + run.len()].copy_from_slice(&counts[run.clone()]);
            moved += run.len();
        }
        let mut sent = Packed::new(element, carried(&leaving[..moved]))?;
        held.rewind();
        for run in runs.clone() {
            let part = held.next(carried(&counts[run.clone()]));
            if moves(&run) {
                sent.next(part.len()).copy_from(part.shared());
            }
        }
        let counts_sent = link.send(to, Slice::new(&leaving[..moved]));
        let blocks_sent = (sent.len > 0).then(|| link.send(to, sent.all().into_shared()));
        link.recv(from, SliceMut::new(&mut arriving[..moved])).await?;
        let mut received = Packed::new(element, carried(&arriving[..moved]))?;
        if received.len > 0 {
            link.recv(from, received.all()).await?;
        }
        counts_sent.await?;
        if let Some(send) = { blocks_sent } {
            send.await?;
        }
        let mut merged = Packed::new(element, held.len - sent.len + received.len)?;
        let mut arrived = &arriving[..];
        held.rewind();
        for run in runs {
            let mut part = held.next(carried(&counts[run.clone()]));
            if moves(&run) {
                let new = arrived.split_off(..run.len()).expect("as many arrive as leave");
                counts[run].copy_from_slice(new);
                part = received.next(carried(new));
            }
            merged.next(part.len()).copy_from(part.shared());
        }
        held = merged;
    }
    let senders = (1..size).map(|behind| (wrap(rank + size - behind, size), counts[behind]));
    senders.clone().try_for_each(|(peer, count)| check(peer, count, blocks.counts(peer).1))?;
    held.rewind();
    let mut short = senders.filter(|(_, count)| (1..=longest).contains(count));
    short.try_for_each(|(peer, count)| blocks.unpack(peer, held.next(count).shared()))
}

/// Blocks side by side in scratch memory, which are taken in turn.
struct Packed {
    scratch: Scratch,
    element: &'static ElementType,
    len: usize,
    taken: usize,
}

impl Packed {
    fn new(element: &'static ElementType, len: usize) -> Result<Self> {
        Ok(Self { scratch: Scratch::for_elements(element, len)?, element, len, taken: 0 })
    }

    fn all(&mut self) -> SliceMut<'_> {
        self.scratch.elements(self.element, self.len)
    }

    fn next(&mut self, count: usize) -> SliceMut<'_> {
        let start = self.taken;
        self.taken += count;
        self.all().split_at(start).1.split_at(count).0
    }

    fn rewind(&mut self) {
        self.taken = 0;
    }
}
