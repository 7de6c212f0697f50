//! Reading a long message out of another process's private memory, by a system call.
//!
//! The alternative is a stream through the ring: two copies, one on each rank's core. That is the faster way
//! while the sender has nothing else to do. So a receiver reads only in two cases.
//!
//! - The sender has left the library, and a stream would need its progress thread.
//! - The receiver is sending too, so that each core would make both copies. Which way is faster then depends on
//!   the machine, and on how far apart the cores are, so the receiver times both.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::Device;
use crate::Result;
use crate::buffer::{Scratch, Sink};
use crate::transport::Process;

/// A message that is reduced or scattered is read in pieces that stay in the L2 cache.
const PIECE_BYTES: usize = 128 << 10;
/// One message in this many goes the slower way, in case that has become the faster.
const RETRIED: u32 = 32;

/// The last nanoseconds for a byte, of messages whose lengths have one logarithm. Zero if there was none.
#[derive(Clone, Copy, Default)]
struct Costs {
    read: f32,
    stream: f32,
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

/// A cost falls at once, and rises slowly, so that one interrupt does not change the choice.
fn update(cost: f32, bytes: usize, time: Duration) -> f32 {
    let latest = time.as_nanos() as f32 / bytes as f32;
    if cost == 0.0 { latest } else { latest.min(cost * 1.25) }
}

impl KernelCopy {
    fn costs(&self, bytes: usize) -> &Cell<Costs> {
        &self.costs[bytes.ilog2() as usize]
    }

    /// Notes the receiver's time for a stream. Its sender has spent as much.
    pub fn note_stream(&self, bytes: usize, time: Duration) {
        self.costs(bytes).update(|it| Costs { stream: update(it.stream, bytes, 2 * time), ..it });
    }

    fn note_read(&self, bytes: usize, time: Duration) {
        self.costs(bytes).update(|it| Costs { read: update(it.read, bytes, time), ..it });
    }

    /// Whether to read the next message of an exchange. The first few go each way in turn, since they are
    /// slowed by page faults.
    fn prefers_reading(&self, bytes: usize) -> bool {
        let costs @ Costs { read, stream, messages } = self.costs(bytes).get();
        self.costs(bytes).set(Costs { messages: messages.wrapping_add(1), ..costs });
        match messages {
            ..4 => messages % 2 == 0,
            _ => (read <= stream) != messages.is_multiple_of(RETRIED),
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
        let (bytes, run) = (count * element.size, sink.as_copy());
        let Some(index) = self.endpoint.index_of(peer) else { return Ok(None) };
        let is_wanted = match run {
            Some(_) if is_sending => kernel.prefers_reading(bytes),
            _ => !is_sending && host.token(index as usize).is_free(),
        };
        let open = || host.process_name(index as usize).open();
        let process =
            is_wanted.then(|| *kernel.processes.borrow_mut().entry(index).or_insert_with(open));
        let Some(process) = process.flatten() else { return Ok(None) };
        // The peer may be waiting for this rank's RTS, for its own half of an exchange.
        self.endpoint.flush();
        assert!(count <= sink.len());

        if let Some(to) = run {
            let start = Instant::now();
            // SAFETY: the sink has room, and admits any bytes.
            let is_read = self.visit(|| unsafe { process.read(from, to, bytes) })?;
            kernel.note_read(bytes, start.elapsed());
            return Ok(is_read.then_some(true));
        }
        let most = (PIECE_BYTES / element.size).clamp(1, count);
        let room = Scratch::for_elements(element, most)?;
        self.visit(|| {
            for first in (0..count).step_by(most) {
                let (len, offset) = (most.min(count - first), (first * element.size) as u64);
                // SAFETY: the scratch is aligned room for the piece, which `absorb` checks before using it.
                unsafe {
                    if !process.read(from.wrapping_add(offset), room.start(), len * element.size) {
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
        let (kernel, bytes) = (KernelCopy::default(), 1 << 20);
        // Microseconds for a read and for half of a stream, and how many of 320 messages should be read.
        for (read, stream, wanted) in [(100, 80, 300..320), (100, 30, 1..45), (100, 70, 300..320)] {
            let reads = (0..320).filter(|_| {
                let is_read = kernel.prefers_reading(bytes);
                match is_read {
                    true => kernel.note_read(bytes, Duration::from_micros(read)),
                    false => kernel.note_stream(bytes, Duration::from_micros(stream)),
                }
                is_read
            });
            let reads = reads.count();
            assert!(wanted.contains(&reads), "{reads}");
        }
    }
}
