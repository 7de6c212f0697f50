//! Reading a long message out of another process's private memory, by a system call.
//!
//! The alternative is a stream through the ring: two copies, one on each rank's core. That is the faster way
//! while the sender has nothing else to do. So a receiver reads only in two cases.
//!
//! - The sender has left the library, and a stream would need its progress thread.
//! - The receiver is sending too, so that each core would make both copies. Which way is faster then depends on
//!   the machine, and on how far apart the cores are, so the receiver times both. All ranks of a host follow one
//!   choice, since a rank that is reading keeps the streams from it waiting.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::Device;
use crate::Result;
use crate::buffer::{Scratch, Sink};
use crate::transport::Process;

/// The kernel writes straight into the runs of a view, if they are this long.
pub(super) const LEAST_RUN_BYTES: usize = 512;
/// A message that is reduced, or has shorter runs, is read in pieces that stay in the L2 cache.
const PIECE_BYTES: usize = 128 << 10;
/// Of every `PERIOD` messages, these go the other way, in case that has become the faster. Ranks that run one
/// program count alike. The first few are left out, since page faults slow them.
const TRIED: Range<u32> = 4..6;
const PERIOD: u32 = 64;
/// The host changes its choice only for this gain, so that its ranks do not undo each other's.
const WORTH_CHANGING: f32 = 1.2;

/// The last nanoseconds for a byte, of messages whose lengths have one logarithm. Zero if there was none.
#[derive(Clone, Copy, Default)]
struct Costs {
    read: f32,
    /// Of a stream, for its sender and for its receiver.
    pack: f32,
    unpack: f32,
    messages: u32,
}

pub(super) struct KernelCopy {
    /// By index on the host.
    processes: RefCell<FxHashMap<u32, Option<Process>>>,
    costs: [Cell<Costs>; usize::BITS as usize],
}

impl Default for KernelCopy {
    fn default() -> Self {
        Self { processes: RefCell::default(), costs: std::array::from_fn(|_| Cell::default()) }
    }
}

/// How a message of an exchange moves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Read,
    Stream,
}

/// A cost falls at once and rises slowly, so that one interrupt does not change the choice.
fn update(cost: f32, bytes: usize, time: Duration) -> f32 {
    (time.as_nanos() as f32 / bytes as f32).min(if cost == 0.0 { f32::MAX } else { cost * 1.5 })
}

impl KernelCopy {
    /// The way of the next message. The host's `choices` have a bit for each logarithm that is read.
    fn choose(&self, choices: &AtomicU64, bytes: usize) -> Way {
        let costs = &self.costs[bytes.ilog2() as usize];
        costs.update(|it| Costs { messages: (it.messages + 1) % PERIOD, ..it });
        let is_read = choices.load(Relaxed) >> bytes.ilog2() & 1 != 0;
        if is_read != TRIED.contains(&costs.get().messages) { Way::Read } else { Way::Stream }
    }

    /// Notes a sender's time for `part` bytes of a stream of `bytes`.
    pub fn note_packing(&self, (part, bytes): (usize, usize), time: Duration) {
        self.costs[bytes.ilog2() as usize]
            .update(|it| Costs { pack: update(it.pack, part, time), ..it });
    }

    /// Notes the receiver's time for a message.
    pub fn note(&self, choices: &AtomicU64, (way, bytes): (Way, usize), time: Duration) {
        let (place, bit) = (&self.costs[bytes.ilog2() as usize], 1 << bytes.ilog2());
        place.update(|it| match way {
            Way::Read => Costs { read: update(it.read, bytes, time), ..it },
            Way::Stream => Costs { unpack: update(it.unpack, bytes, time), ..it },
        });
        let Costs { read, pack, unpack, .. } = place.get();
        // A rank that sends other lengths than it receives takes the two copies to cost alike.
        let stream = unpack + if pack > 0.0 && unpack > 0.0 { pack } else { unpack };
        let is_read = choices.load(Relaxed) & bit != 0;
        let (chosen, other) = if is_read { (read, stream) } else { (stream, read) };
        if other > 0.0 && other * WORTH_CHANGING < chosen {
            if is_read {
                choices.fetch_and(!bit, Relaxed)
            } else {
                choices.fetch_or(bit, Relaxed)
            };
        }
    }
}

impl Device {
    /// Takes in the `count` elements that `peer` lends at its address `from`, and gives whether they were
    /// values of their type. Gives `None` if they should be streamed. The sink has room for them.
    pub(super) fn read_through_kernel(
        &self,
        peer: usize,
        (from, count): (u64, usize),
        sink: &mut Sink<'_>,
        is_sending: bool,
    ) -> Result<Option<bool>> {
        let (host, element, kernel) = (self.endpoint.host(), sink.element(), &self.kernel_copy);
        let (bytes, is_copy) = (count * element.size, sink.is_plain_copy(LEAST_RUN_BYTES));
        let Some(index) = self.endpoint.index_of(peer) else { return Ok(None) };
        let is_wanted = match is_sending {
            true => is_copy && kernel.choose(host.copy_choices(), bytes) == Way::Read,
            false => host.token(index as usize).is_free(),
        };
        let open = || host.process_name(index as usize).open();
        let process =
            is_wanted.then(|| *kernel.processes.borrow_mut().entry(index).or_insert_with(open));
        let Some(process) = process.flatten() else { return Ok(None) };
        // The peer may be waiting for this rank's RTS, for its own half of an exchange.
        self.endpoint.flush();

        if is_copy {
            let (start, mut reading) = (Instant::now(), process.reading(from));
            // SAFETY: the runs are the sink's own, which admit any bytes.
            let is_read = self.visit(|| unsafe {
                sink.each_run(count, |run| reading.add(run));
                reading.finish()
            })?;
            if is_read && is_sending {
                kernel.note(host.copy_choices(), (Way::Read, bytes), start.elapsed());
            }
            return Ok(is_read.then_some(true));
        }
        let most = (PIECE_BYTES / element.size).clamp(1, count);
        let room = Scratch::for_elements(element, most)?;
        self.visit(|| {
            for first in (0..count).step_by(most) {
                let (len, offset) = (most.min(count - first), (first * element.size) as u64);
                // SAFETY: the scratch is aligned room for the piece, which `absorb` checks before using it.
                unsafe {
                    let to = std::ptr::slice_from_raw_parts_mut(room.start(), len * element.size);
                    if !process.read(from.wrapping_add(offset), to) {
                        // Once a piece has been reduced, a stream would count it twice.
                        return (first > 0).then_some(false);
                    }
                    if !sink.absorb(first..first + len, room.start()) {
                        return Some(false);
                    }
                }
            }
            Some(true)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_choice_follows_the_faster_way() {
        let (kernel, choices, bytes) = (KernelCopy::default(), AtomicU64::new(0), 1 << 20);
        // Microseconds for a read and for half of a stream, and how many of 320 messages should be read.
        for (read, stream, wanted) in [(100, 80, 300..320), (100, 30, 1..25), (100, 70, 300..320)] {
            let reads = (0..320).filter(|_| {
                let way = kernel.choose(&choices, bytes);
                let time = Duration::from_micros(if way == Way::Read { read } else { stream });
                kernel.note(&choices, (way, bytes), time);
                way == Way::Read
            });
            let reads = reads.count();
            assert!(wanted.contains(&reads), "{reads}");
        }
    }
}
