//! Partitioned sends and receives.
//!
//! A pair of them has a stream of messages to itself. For each run of partitions that becomes ready,
//! the sender puts a [`Label`] on it and then the data, so neither side needs to know how the other
//! divides its buffer.

mod receive;
mod send;

use std::cell::{RefCell, UnsafeCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use receive::PartitionedReceive;
pub use send::{Partition, PartitionedSend};

use super::Persistent;
use super::scope::Loans;
use crate::Result;
use crate::buffer::{BufferMut, Owned, SliceMut};
use crate::check::{Call, Site};
use crate::element::ElementType;
use crate::error::error;
use crate::p2p::Envelope;
use crate::progress::Engine;

/// Set in a context, it keeps partitioned traffic from every other receive, wildcards included.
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

/// How many calls this rank has set up at each address of a communicator. Equal numbers match.
#[derive(Default)]
pub(crate) struct Pairings(RefCell<FxHashMap<(Channel, End), u32>>);

/// One end of the stream that a pair shares.
struct Stream {
    engine: Rc<Engine>,
    call: Call,
    site: Site,
    label_site: Site,
    channel: Channel,
    context: u32,
    tag: u64,
    partitions: usize,
}

impl Stream {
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
        let mut pairings = pairings.0.borrow_mut();
        let next = pairings.entry((channel, end)).or_default();
        // The tag of all ones is the wildcard, so the numbers wrap before it.
        let number = std::mem::replace(next, (*next + 1) % u32::MAX);
        Ok(Self {
            engine: engine.clone(),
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

impl Memory {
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

/// A buffer that stays where it is until both the request and its task have let go.
struct Held<B>(Rc<UnsafeCell<Option<B>>>);

// SAFETY: it borrows what its buffer does.
unsafe impl<B: Owned> Owned for Held<B> {
    fn loans(&self, visit: &mut dyn FnMut(&Loans)) {
        // SAFETY: this is called only between runs, when nothing else uses the buffer.
        if let Some(buffer) = unsafe { &*self.0.get() } {
            buffer.loans(visit);
        }
    }
}

/// What the two ends have in common: a persistent task, and a buffer that is out of reach as a whole
/// while the task runs.
struct Runner<B> {
    task: Persistent<Held<B>>,
    buffer: Held<B>,
    /// Set from a start until its wait.
    memory: Option<Memory>,
}

impl<B: BufferMut> Runner<B> {
    fn new(
        stream: &Stream,
        buffer: B,
        mut run: impl AsyncFnMut() -> Result<()> + 'static,
    ) -> Result<Self> {
        let buffer = Held(Rc::new(UnsafeCell::new(Some(buffer))));
        let held = Held(buffer.0.clone());
        let task = Persistent::new(&stream.engine, stream.site, held, async move |_| {
            run().await.map(|()| Envelope::default())
        })?;
        Ok(Self { task, buffer, memory: None })
    }

    /// Waits for the run, if there is one.
    fn wait(&mut self) -> Result<()> {
        self.memory = None;
        self.task.buffer().map(drop)
    }

    fn slot(&mut self) -> Result<&mut Option<B>> {
        self.wait()?;
        // SAFETY: the task is idle, and every partition that was handed out borrowed `self`.
        Ok(unsafe { &mut *self.buffer.0.get() })
    }

    fn buffer(&mut self) -> Result<&mut B> {
        Ok(self.slot()?.as_mut().expect("only the end of the request takes its buffer"))
    }

    fn take_buffer(&mut self) -> Result<B> {
        Ok(self.slot()?.take().expect("only the end of the request takes its buffer"))
    }

    /// Starts a run, of which `prepare` learns first.
    fn start(&mut self, call: &Call, prepare: impl FnOnce(Memory)) -> Result<()> {
        if self.memory.is_some() {
            return Err(error!(InvalidArgument, "{call}: the last run has not been waited for"));
        }
        let elements = self.buffer()?.elements_mut();
        let (start, len) = (elements.as_mut_ptr().cast(), elements.len());
        let memory = Memory { start, len, element: ElementType::of::<B::Element>() };
        prepare(memory);
        drop(self.task.start()?);
        self.memory = Some(memory);
        Ok(())
    }

    fn memory(&self, call: &Call) -> Result<Memory> {
        self.memory
            .ok_or_else(|| error!(InvalidArgument, "{call}: the request has not been started"))
    }
}
