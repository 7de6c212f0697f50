//! Partitioned sends and receives.
//!
//! Each matched pair has its own context and tag. For each range of partitions that becomes ready,
//! the sender sends a [`Label`] and then the data. So neither side needs to know how the other
//! divides its buffer.

mod receive;
mod send;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Mutex;

use rustc_hash::FxHashMap;

pub use receive::PartitionedReceive;
pub use send::{Partition, PartitionedSend};

use super::{Operation, Persistent};
use crate::Result;
use crate::buffer::{BufferMut, SliceMut};
use crate::check::{Call, Site};
use crate::element::ElementType;
use crate::error::error;
use crate::progress::Engine;
use crate::transport::lock;

/// A bit of the context that keeps partitioned traffic from matching any other receive, wildcards
/// included.
const APART: u32 = 1 << 31;
const MAX_PARTITIONS: usize = 1 << 24;

/// Where the next message starts in the sender's buffer, its length, and the buffer's.
type Label = [u64; 3];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum End {
    Sending,
    Receiving,
}

/// The checked address of a partitioned call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Channel {
    pub context: u32,
    /// A world rank, or the null rank.
    pub peer: Option<usize>,
    pub tag: u32,
    /// This rank, in its communicator.
    pub rank: usize,
}

/// How many partitioned calls this rank has set up for each peer and tag of a communicator. The
/// `n`th send matches the `n`th receive.
#[derive(Default)]
pub(crate) struct Pairings(Mutex<FxHashMap<(Channel, End), u32>>);

/// One end of a pair.
struct Pairing {
    call: Call,
    site: Site,
    label_site: Site,
    channel: Channel,
    context: u32,
    tag: u64,
    partitions: usize,
}

impl Pairing {
    #[track_caller]
    fn open(
        engine: &Rc<Engine>,
        call: Call,
        (channel, pairings): (Result<Channel>, &Pairings),
        end: End,
        partitions: usize,
    ) -> Result<Self> {
        let channel = channel?;
        if !(1..=MAX_PARTITIONS).contains(&partitions) {
            return Err(error!(
                InvalidArgument,
                "{call}: {partitions} partitions, but there must be 1 to {MAX_PARTITIONS}"
            ));
        }
        let mut pairings = lock(&pairings.0);
        let next = pairings.entry((channel, end)).or_default();
        // The tag of all ones is the wildcard, so the numbers wrap before it.
        let number = std::mem::replace(next, (*next + 1) % u32::MAX);
        drop(pairings);
        Ok(Self {
            site: engine.site(&call),
            label_site: engine.site(&Call::moving::<u64>(call.name)),
            call,
            channel,
            context: channel.context | APART,
            tag: u64::from(number) << 32 | u64::from(channel.tag),
            partitions,
        })
    }

    /// The elements of some partitions, in a buffer of `len`.
    fn elements_of(&self, partitions: Range<usize>, len: usize) -> Range<usize> {
        let start = |index: usize| (index as u128 * len as u128 / self.partitions as u128) as usize;
        start(partitions.start)..start(partitions.end)
    }

    fn check_index(&self, call: &Call, index: usize) -> Result<()> {
        if index < self.partitions {
            return Ok(());
        }
        Err(error!(
            InvalidArgument,
            "{call}: partition {index} is not among the {}", self.partitions
        ))
    }
}

/// The buffer of a run, from its start until it has been waited for.
#[derive(Clone, Copy)]
struct Memory {
    start: *mut u8,
    len: usize,
    element: &'static ElementType,
}

// SAFETY: it is only the address of elements, which are `Send` and `Sync`. Using it takes a promise.
unsafe impl Send for Memory {}

impl Memory {
    fn of<B: BufferMut>(buffer: &mut B) -> Self {
        let elements = buffer.elements_mut();
        let (start, len) = (elements.as_mut_ptr().cast(), elements.len());
        Self { start, len, element: ElementType::of::<B::Element>() }
    }

    /// # Safety
    ///
    /// The run goes on, and nothing else touches these elements, for `'a`.
    unsafe fn part<'a>(self, range: Range<usize>) -> SliceMut<'a> {
        assert!(range.start <= range.end && range.end <= self.len);
        let start = self.start.wrapping_add(range.start * self.element.size);
        // SAFETY: the range lies in the buffer; the rest is the caller's promise.
        unsafe { SliceMut::from_raw(start, range.len(), self.element) }
    }
}

/// What the two ends have in common: a persistent task, and a buffer that is out of reach as a whole
/// while the task runs.
struct Runner<B> {
    task: Persistent<B>,
    /// Set from a start until its wait.
    memory: Option<Memory>,
}

impl<B: BufferMut> Runner<B> {
    fn new(
        engine: &Rc<Engine>,
        pairing: &Pairing,
        buffer: B,
        run: impl Operation<B>,
    ) -> Result<Self> {
        Ok(Self { task: Persistent::new(engine, pairing.site, buffer, run)?, memory: None })
    }

    fn engine(&self) -> &Engine {
        &self.task.current_run().engine
    }

    /// The buffer, once the run has been waited for.
    fn buffer(&mut self) -> Result<&mut B> {
        self.memory = None;
        self.task.buffer()
    }

    /// Starts a run, whose task first leaves the place of the buffer in `memory`.
    fn start(&mut self, call: &Call, memory: &Mutex<Option<Memory>>) -> Result<()> {
        if self.memory.is_some() {
            return Err(error!(InvalidArgument, "{call}: the last run has not been waited for"));
        }
        self.task.begin()?;
        self.memory = lock(memory).take();
        Ok(())
    }

    fn memory(&self, call: &Call) -> Result<Memory> {
        self.memory
            .ok_or_else(|| error!(InvalidArgument, "{call}: the request has not been started"))
    }
}
