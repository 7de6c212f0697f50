//! The sending end of a partitioned pair.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::task::{Context, Poll, ready};

use super::{Channel, End, Label, Memory, Pairings, Runner, Stream};
use crate::Result;
use crate::buffer::{BufferMut, Slice};
use crate::check::Call;
use crate::error::error;
use crate::p2p::{SendMode, Transfer};
use crate::progress::Engine;
use crate::progress::task::Waiter;

// What has become of a partition in this run.
const OPEN: u8 = 0;
const BORROWED: u8 = 1;
const READY: u8 = 2;

/// A persistent send whose buffer leaves in partitions, each as soon as it is marked ready. See
/// [`Messenger::psend_init`](crate::Messenger::psend_init).
pub struct PartitionedSend<B> {
    shared: Rc<Shared>,
    runner: Runner<B>,
}

/// The elements of one partition, to fill. It may go to another thread, and must be dropped before
/// the partition is marked ready.
#[derive(Debug)]
pub struct Partition<'a, T> {
    /// Not a reference, which would claim the elements for a while after the drop gives them up.
    elements: *mut [T],
    borrow: PhantomData<&'a mut [T]>,
    start: usize,
    state: &'a AtomicU8,
}

// SAFETY: it is an exclusive borrow of the elements, and a shared one of an atomic.
unsafe impl<T: Send> Send for Partition<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Partition<'_, T> {}

/// What the request and its task share.
struct Shared {
    /// They borrow the buffer and the engine, so they come first, and are dropped first.
    in_flight: RefCell<VecDeque<Transfer<'static>>>,
    stream: Stream,
    states: Box<[AtomicU8]>,
    memory: Cell<Option<Memory>>,
    task: Cell<Waiter>,
    /// Runs of partitions that are ready, for the task to send.
    queue: RefCell<VecDeque<Range<usize>>>,
    /// How many partitions the task must still wait for.
    awaited: Cell<usize>,
    is_sent: Cell<bool>,
}

impl Shared {
    fn send(&self, memory: Memory, elements: Range<usize>) -> Result<()> {
        let Stream { engine, site, label_site, channel, context, tag, .. } = &self.stream;
        let Some(peer) = channel.peer else { return Ok(()) };
        let label: Label = [elements.start, elements.len(), memory.len].map(|word| word as u64);
        let header = label_site.message_header(*context, channel.rank, *tag, label.len());
        engine.send_buffered(peer, header, Slice::new(&label))?;
        let header = site.message_header(*context, channel.rank, *tag, elements.len());
        // SAFETY: nothing touches a ready partition until the run is over, and the run waits for the
        // transfer. The engine outlives `in_flight`.
        let transfer = unsafe {
            let engine = &*Rc::as_ptr(engine);
            engine.send(peer, header, memory.part(elements).into_shared(), SendMode::Standard)
        };
        self.in_flight.borrow_mut().push_back(transfer);
        Ok(())
    }

    fn advance(&self, context: &mut Context<'_>) -> Poll<Result<()>> {
        let memory = self.memory.get().expect("a run has its buffer");
        self.task.set(self.stream.engine.tasks.current());
        while let Some(partitions) = { self.queue.borrow_mut().pop_front() } {
            let elements = self.stream.elements_of(partitions.clone(), memory.len);
            // The last partition is empty only if all are. It is still sent, for the receiver to check.
            if !elements.is_empty() || partitions.end == self.stream.partitions {
                self.send(memory, elements).map_err(|error| self.give_up(error))?;
            }
        }
        let mut in_flight = self.in_flight.borrow_mut();
        while let Some(transfer) = in_flight.front_mut() {
            let outcome = ready!(Pin::new(transfer).poll(context));
            in_flight.pop_front();
            outcome.map_err(|error| self.give_up(error))?;
        }
        self.is_sent.set(self.awaited.get() == 0);
        if self.is_sent.get() { Poll::Ready(Ok(())) } else { Poll::Pending }
    }

    /// A run can't end with partitions in flight, unless the job ends too.
    fn give_up(&self, error: crate::Error) -> crate::Error {
        self.stream.engine.fail(crate::transport::Cause::Rank, error.to_string())
    }

    /// Moves an open partition to `state`.
    fn close(&self, call: &Call, index: usize, state: u8) -> Result<()> {
        self.stream.check_index(call, index)?;
        let problem = match self.states[index].load(Ordering::Acquire) {
            OPEN => {
                self.states[index].store(state, Ordering::Relaxed);
                return Ok(());
            }
            BORROWED => "is still being filled; drop its `Partition` first",
            _ => "is already marked ready",
        };
        Err(error!(InvalidArgument, "{call}: partition {index} {problem}"))
    }

    /// Marks all of them ready, or none.
    fn mark(&self, call: &Call, indices: impl Iterator<Item = usize> + Clone) -> Result<()> {
        let engine = &self.stream.engine;
        engine.check_health()?;
        for (done, index) in indices.clone().enumerate() {
            self.close(call, index, READY).inspect_err(|_| {
                let marked = indices.clone().take(done);
                marked.for_each(|index| self.states[index].store(OPEN, Ordering::Relaxed));
            })?;
        }
        for index in indices {
            self.awaited.set(self.awaited.get() - 1);
            let mut queue = self.queue.borrow_mut();
            match queue.back_mut() {
                Some(last) if last.end == index => last.end += 1,
                _ => queue.push_back(index..index + 1),
            }
        }
        engine.tasks.wake(self.task.get());
        engine.advance()
    }
}

impl Engine {
    /// Advances everything once, for a call that has work of its own to go back to.
    fn advance(&self) -> Result<()> {
        let outcome = self.progress();
        self.endpoint.flush();
        outcome.map(drop)
    }
}

impl<B: BufferMut> PartitionedSend<B> {
    #[track_caller]
    pub(crate) fn new(
        engine: &Rc<Engine>,
        call: Call,
        channel: (Result<Channel>, &Pairings),
        buffer: B,
        partitions: usize,
    ) -> Result<Self> {
        let stream = match Stream::open(engine, call, channel, End::Sending, partitions) {
            Ok(stream) => stream,
            Err(error) => return Err(error.returning(buffer)),
        };
        let shared = Rc::new(Shared {
            in_flight: RefCell::default(),
            stream,
            states: (0..partitions).map(|_| AtomicU8::new(OPEN)).collect(),
            memory: Cell::new(None),
            task: Cell::default(),
            queue: RefCell::default(),
            awaited: Cell::new(0),
            is_sent: Cell::new(true),
        });
        let task = shared.clone();
        let run = async move || poll_fn(|context| task.advance(context)).await;
        Ok(Self { runner: Runner::new(&shared.stream, buffer, run)?, shared })
    }

    /// Starts a run, in which no partition is ready yet.
    #[doc(alias = "MPI_Start")]
    #[track_caller]
    pub fn start(&mut self) -> Result<()> {
        let shared = &self.shared;
        self.runner.start(&Call::bare("start"), |memory| {
            shared.states.iter().for_each(|state| state.store(OPEN, Ordering::Relaxed));
            shared.memory.set(Some(memory));
            shared.awaited.set(shared.states.len());
        })
    }

    /// Borrows a partition that is not yet marked ready. Several can be out at once.
    #[track_caller]
    pub fn partition(&self, index: usize) -> Result<Partition<'_, B::Element>> {
        let call = &Call::bare("partition");
        let memory = self.runner.memory(call)?;
        self.shared.close(call, index, BORROWED)?;
        let range = self.shared.stream.elements_of(index..index + 1, memory.len);
        let start = memory.start.cast::<B::Element>().wrapping_add(range.start);
        let elements = std::ptr::slice_from_raw_parts_mut(start, range.len());
        Ok(Partition {
            elements,
            borrow: PhantomData,
            start: range.start,
            state: &self.shared.states[index],
        })
    }

    /// Marks a partition ready, and starts to send it.
    #[doc(alias = "MPI_Pready")]
    #[track_caller]
    pub fn pready(&self, index: usize) -> Result<()> {
        self.mark(&Call::bare("pready"), std::iter::once(index))
    }

    /// Marks consecutive partitions ready. They travel as one message.
    #[doc(alias = "MPI_Pready_range")]
    #[track_caller]
    pub fn pready_range(&self, indices: Range<usize>) -> Result<()> {
        let call = &Call::bare("pready_range");
        if indices.start > indices.end {
            return Err(error!(InvalidArgument, "{call}: the range {indices:?} runs backwards"));
        }
        self.mark(call, indices)
    }

    /// Marks several partitions ready. After an error, none of them is.
    #[doc(alias = "MPI_Pready_list")]
    #[track_caller]
    pub fn pready_list(&self, indices: &[usize]) -> Result<()> {
        self.mark(&Call::bare("pready_list"), indices.iter().copied())
    }

    fn mark(&self, call: &Call, indices: impl Iterator<Item = usize> + Clone) -> Result<()> {
        self.runner.memory(call)?;
        self.shared.mark(call, indices)
    }

    /// Advances all pending work, and says whether every partition has been sent.
    pub fn test(&self) -> Result<bool> {
        self.shared.stream.engine.poll()?;
        Ok(self.shared.is_sent.get())
    }

    /// Blocks until the run has finished. It is an error if a partition is not marked ready; the run
    /// then goes on.
    #[track_caller]
    pub fn wait(&mut self) -> Result<()> {
        self.check_all_are_ready(&Call::bare("wait"))?;
        self.runner.wait()
    }

    /// The whole buffer, between runs. A run that is still going is waited for.
    #[track_caller]
    pub fn buffer(&mut self) -> Result<&mut B> {
        self.check_all_are_ready(&Call::bare("buffer"))?;
        self.runner.buffer()
    }

    /// Ends the request, and hands back its buffer.
    #[track_caller]
    pub fn into_buffer(mut self) -> Result<B> {
        self.check_all_are_ready(&Call::bare("into_buffer"))?;
        self.runner.take_buffer()
    }

    fn check_all_are_ready(&self, call: &Call) -> Result<()> {
        let Shared { awaited, states, stream, .. } = &*self.shared;
        let is_late = |state: &AtomicU8| state.load(Ordering::Relaxed) != READY;
        match (awaited.get() > 0).then(|| states.iter().position(is_late)).flatten() {
            None => Ok(()),
            Some(index) => Err(error!(
                InvalidArgument,
                "{call}: partition {index} of {} is not marked ready", stream.call
            )),
        }
    }
}

impl<B> Drop for PartitionedSend<B> {
    fn drop(&mut self) {
        // No more partitions can become ready, so the task ends with those in flight.
        self.shared.awaited.set(0);
    }
}

impl<B> std::fmt::Debug for PartitionedSend<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PartitionedSend({})", self.shared.stream.call)
    }
}

impl<T> Partition<'_, T> {
    /// Where the partition lies in the whole buffer.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.elements.len()
    }
}

impl<T> Deref for Partition<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the partition's state keeps every other user out until this is dropped. It borrows
        // the request, which holds the buffer and can't end the run meanwhile.
        unsafe { &*self.elements }
    }
}

impl<T> DerefMut for Partition<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { &mut *self.elements }
    }
}

impl<T> Drop for Partition<'_, T> {
    fn drop(&mut self) {
        self.state.store(OPEN, Ordering::Release);
    }
}
