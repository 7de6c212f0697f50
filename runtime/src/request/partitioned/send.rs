//! The sending end of a partitioned pair.

use std::cell::Cell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::rc::Rc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;

use super::{Channel, End, Label, Memory, Pairing, Pairings, Runner};
use crate::Result;
use crate::buffer::{BufferMut, Slice};
use crate::check::Call;
use crate::error::error;
use crate::p2p::{Device, Envelope, SendMode, Transfers};
use crate::progress::Engine;
use crate::request::Task;
use crate::transport::{Cause, lock};

/// After this many messages the sender waits for the receiver, and meanwhile ready partitions merge. Each
/// unexpected message takes far more memory than a short partition does.
const UNCONFIRMED_MESSAGES: usize = 1024;

// What has become of a partition in this run.
const OPEN: u8 = 0;
const BORROWED: u8 = 1;
const READY: u8 = 2;

/// A persistent send whose buffer leaves in partitions, each as soon as it is marked ready. See
/// [`Messenger::psend_init`](crate::Messenger::psend_init).
pub struct PartitionedSend<B> {
    shared: Arc<Shared>,
    runner: Runner<B>,
    /// How many partitions of this run are not yet marked ready.
    unmarked: Cell<usize>,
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
    pairing: Pairing,
    states: Box<[AtomicU8]>,
    memory: Mutex<Option<Memory>>,
    /// Runs of partitions that are ready, for the task to send.
    queue: Mutex<VecDeque<Range<usize>>>,
}

impl Shared {
    async fn run(&self, device: &Device, memory: Memory) -> Result<()> {
        let Pairing { site, label_site, channel, context, tag, partitions, .. } = &self.pairing;
        self.states.iter().for_each(|state| state.store(OPEN, Ordering::Relaxed));
        *lock(&self.memory) = Some(memory);
        let (mut sends, mut messages, mut left) = (Transfers::default(), 0, *partitions);
        let next = || {
            poll_fn(|_| match lock(&self.queue).pop_front() {
                // No more partitions can become ready once the request has been given up.
                None if !device.is_released() => Poll::Pending,
                next => Poll::Ready(next),
            })
        };
        while left > 0
            && let Some(ready) = next().await
        {
            left -= ready.len();
            let elements = self.pairing.elements_of(ready.clone(), memory.len);
            // The last partition is empty only if all are. It is still sent, for the receiver to check.
            let Some(peer) =
                channel.peer.filter(|_| !elements.is_empty() || ready.end == *partitions)
            else {
                continue;
            };
            let label: Label = [elements.start, elements.len(), memory.len].map(|word| word as u64);
            let header = label_site.message_header(*context, channel.rank, *tag, label.len());
            device.send_buffered(peer, header, Slice::new(&label))?;
            messages += 1;
            let is_confirmed = messages % UNCONFIRMED_MESSAGES == 0;
            let mode = if is_confirmed { SendMode::Synchronous } else { SendMode::Standard };
            let header = site.message_header(*context, channel.rank, *tag, elements.len());
            // SAFETY: nothing touches a ready partition until the run is over, and it waits for the transfer.
            let data = unsafe { memory.part(elements) }.into_shared();
            sends.push(device.send(peer, header, data, mode))?;
            if is_confirmed {
                std::mem::take(&mut sends).finish().await?;
            }
        }
        sends.finish().await
    }

    /// Moves an open partition to `state`.
    fn close(&self, call: &Call, index: usize, state: u8) -> Result<()> {
        self.pairing.check_index(call, index)?;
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

    /// Marks all of them ready, or none. Gives how many they are.
    fn mark(&self, call: &Call, indices: impl Iterator<Item = usize> + Clone) -> Result<usize> {
        for (done, index) in indices.clone().enumerate() {
            self.close(call, index, READY).inspect_err(|_| {
                let marked = indices.clone().take(done);
                marked.for_each(|index| self.states[index].store(OPEN, Ordering::Relaxed));
            })?;
        }
        let (mut queue, mut count) = (lock(&self.queue), 0);
        for index in indices {
            count += 1;
            match queue.back_mut() {
                Some(last) if last.end == index => last.end += 1,
                _ => queue.push_back(index..index + 1),
            }
        }
        Ok(count)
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
        let pairing = match Pairing::open(engine, call, channel, End::Sending, partitions) {
            Ok(pairing) => pairing,
            Err(error) => return Err(error.returning(buffer)),
        };
        let states = (0..partitions).map(|_| AtomicU8::new(OPEN)).collect();
        let shared =
            Arc::new(Shared { pairing, states, memory: Mutex::default(), queue: Mutex::default() });
        let task = shared.clone();
        let run = Task(async move |device: &Device, buffer: &mut B| {
            let outcome = task.run(device, Memory::of(buffer)).await.map(|()| Envelope::default());
            // The receiver would wait for the rest for ever.
            outcome.map_err(|error| device.fail(Cause::Rank, error.to_string()))
        });
        Ok(Self {
            runner: Runner::new(engine, &shared.pairing, buffer, run)?,
            shared,
            unmarked: Cell::new(0),
        })
    }

    /// Starts a run, in which no partition is ready yet.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the previous run has not been waited
    /// for.
    #[doc(alias = "MPI_Start")]
    #[track_caller]
    pub fn start(&mut self) -> Result<()> {
        self.runner.start(&Call::bare("start"), &self.shared.memory)?;
        self.unmarked.set(self.shared.states.len());
        Ok(())
    }

    /// Borrows a partition, to fill it. Several can be borrowed at once, for different threads.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if no run has started, if there is no
    /// such partition, or if it is already borrowed or marked ready.
    #[track_caller]
    pub fn partition(&self, index: usize) -> Result<Partition<'_, B::Element>> {
        let call = &Call::bare("partition");
        let memory = self.runner.memory(call)?;
        self.shared.close(call, index, BORROWED)?;
        let range = self.shared.pairing.elements_of(index..index + 1, memory.len);
        let start = memory.start.cast::<B::Element>().wrapping_add(range.start);
        let elements = std::ptr::slice_from_raw_parts_mut(start, range.len());
        Ok(Partition {
            elements,
            borrow: PhantomData,
            start: range.start,
            state: &self.shared.states[index],
        })
    }

    /// Marks a partition ready, and starts to send it. It fails as [`partition`](Self::partition)
    /// does, so drop the [`Partition`] first.
    #[doc(alias = "MPI_Pready")]
    #[track_caller]
    pub fn pready(&self, index: usize) -> Result<()> {
        self.mark(&Call::bare("pready"), std::iter::once(index))
    }

    /// As [`pready_list`](Self::pready_list), for consecutive partitions, which travel as one
    /// message. The range excludes its end, unlike MPI's.
    #[doc(alias = "MPI_Pready_range")]
    #[track_caller]
    pub fn pready_range(&self, indices: Range<usize>) -> Result<()> {
        let call = &Call::bare("pready_range");
        if indices.start > indices.end {
            return Err(error!(InvalidArgument, "{call}: the range {indices:?} runs backwards"));
        }
        self.mark(call, indices)
    }

    /// As [`pready`](Self::pready), for several partitions. If one is refused, none is marked.
    #[doc(alias = "MPI_Pready_list")]
    #[track_caller]
    pub fn pready_list(&self, indices: &[usize]) -> Result<()> {
        self.mark(&Call::bare("pready_list"), indices.iter().copied())
    }

    fn mark(&self, call: &Call, indices: impl Iterator<Item = usize> + Clone) -> Result<()> {
        self.runner.memory(call)?;
        self.runner.engine().check_health()?;
        self.unmarked.set(self.unmarked.get() - self.shared.mark(call, indices)?);
        self.runner.task.current_run().wake();
        Ok(())
    }

    /// Makes progress, and returns whether every partition has been sent.
    pub fn test(&self) -> Result<bool> {
        self.runner.task.test()
    }

    /// Blocks until every partition has been sent, and ends the run.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if some partition is not marked ready.
    /// The run then goes on.
    #[track_caller]
    pub fn wait(&mut self) -> Result<()> {
        self.check_all_are_ready(&Call::bare("wait"))?;
        self.runner.buffer().map(drop)
    }

    /// The whole buffer. If a run is still going, it first does what [`wait`](Self::wait) does.
    #[track_caller]
    pub fn buffer(&mut self) -> Result<&mut B> {
        self.check_all_are_ready(&Call::bare("buffer"))?;
        self.runner.buffer()
    }

    /// As [`buffer`](Self::buffer), but frees the request and hands back the buffer.
    #[track_caller]
    pub fn into_buffer(self) -> Result<B> {
        self.check_all_are_ready(&Call::bare("into_buffer"))?;
        self.runner.task.into_buffer()
    }

    fn check_all_are_ready(&self, call: &Call) -> Result<()> {
        let Shared { states, pairing, .. } = &*self.shared;
        let is_late = |state: &AtomicU8| state.load(Ordering::Relaxed) != READY;
        match (self.unmarked.get() > 0).then(|| states.iter().position(is_late)).flatten() {
            None => Ok(()),
            Some(index) => Err(error!(
                InvalidArgument,
                "{call}: partition {index} of {} is not marked ready", pairing.call
            )),
        }
    }
}

impl<B> std::fmt::Debug for PartitionedSend<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PartitionedSend({})", self.shared.pairing.call)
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
