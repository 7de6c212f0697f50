//! The receiving end of a partitioned pair.

use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex};

use super::{Channel, End, Label, Memory, Pairing, Pairings, Runner};
use crate::Result;
use crate::buffer::{BufferMut, Sink, SliceMut};
use crate::check::Call;
use crate::error::error;
use crate::p2p::{Device, Envelope, Pattern};
use crate::progress::Engine;
use crate::request::Task;
use crate::transport::lock;

/// A persistent receive whose partitions can be read as they arrive. See
/// [`Messenger::precv_init`](crate::Messenger::precv_init).
pub struct PartitionedReceive<B> {
    shared: Arc<Shared>,
    runner: Runner<B>,
}

/// What the request and its task share.
struct Shared {
    pairing: Pairing,
    /// The elements that each partition lacks. One that lacks none is not written again in this run.
    missing: Box<[AtomicUsize]>,
    memory: Mutex<Option<Memory>>,
    /// Why the run's messages are being dropped.
    fault: Mutex<Option<String>>,
}

impl Shared {
    /// Each partition that `elements` of a buffer of `len` touch, and how many of them it holds.
    fn shares(
        &self,
        elements: Range<usize>,
        len: usize,
    ) -> impl Iterator<Item = (&AtomicUsize, usize)> {
        let count = self.pairing.partitions;
        let first = (elements.start as u128 * count as u128 / len.max(1) as u128) as usize;
        (first..count).map_while(move |index| {
            let own = self.pairing.elements_of(index..index + 1, len);
            let share = own.end.min(elements.end).saturating_sub(own.start.max(elements.start));
            (own.start < elements.end).then_some((&self.missing[index], share))
        })
    }

    async fn run(&self, device: &Device, memory: Memory) -> Result<Envelope> {
        let peer = self.pairing.channel.peer;
        for (index, missing) in self.missing.iter().enumerate() {
            let len = self.pairing.elements_of(index..index + 1, memory.len).len();
            missing.store(if peer.is_some() { len } else { 0 }, Relaxed);
        }
        (*lock(&self.memory), *lock(&self.fault)) = (Some(memory), None);
        let Some(peer) = peer else { return Ok(Envelope::default()) };
        let outcome = self.receive_from(device, peer, memory).await;
        *lock(&self.fault) = outcome.as_ref().err().map(ToString::to_string);
        outcome.map(|()| Envelope::default())
    }

    /// Messages that don't suit the buffer are still received, so that the sender can go on.
    async fn receive_from(&self, device: &Device, peer: usize, memory: Memory) -> Result<()> {
        let Pairing { call, site, label_site, context, tag, .. } = &self.pairing;
        let pattern = Pattern::new(*context, Some(peer), Some(*tag));
        let (mut seen, mut has_matched, mut outcome) = (0usize, false, Ok(()));
        loop {
            let mut label = Label::default();
            let sink = Sink::copy(SliceMut::new(&mut label));
            let mut labelled = device.receive_message(pattern, *label_site, sink);
            // Once a part of the run has matched, the rest is received too.
            if !std::mem::replace(&mut has_matched, true) {
                labelled = labelled.cancellable();
            }
            if labelled.await?.is_cancelled() {
                return outcome;
            }
            device.set_cancellable(None);
            let [start, count, total] = label.map(|word| word as usize);
            let mut elements = start..start.saturating_add(count);
            if total != memory.len {
                let len = memory.len;
                outcome = outcome.and(Err(error!(
                    WrongMessage,
                    "{call}: the buffer has {len} elements, but rank {peer} sends {total}"
                )));
                elements = 0..0;
            }
            let is_new = |(missing, share): (&AtomicUsize, usize)| share <= missing.load(Relaxed);
            if elements.end > total || !self.shares(elements.clone(), memory.len).all(is_new) {
                return Err(device.garbled(peer, "a partition that does not fit its buffer"));
            }
            // SAFETY: each partition that it touches lacks elements, so none has been handed out.
            let sink = Sink::copy(unsafe { memory.part(elements.clone()) });
            match device.receive_message(pattern, *site, sink).await {
                Ok(_) => self.shares(elements, memory.len).for_each(|(missing, share)| {
                    missing.store(missing.load(Relaxed) - share, Release)
                }),
                Err(error) => outcome = outcome.and(Err(error)),
            }
            seen = seen.saturating_add(count);
            if seen >= total {
                return outcome;
            }
        }
    }
}

impl<B: BufferMut> PartitionedReceive<B> {
    #[track_caller]
    pub(crate) fn new(
        engine: &Rc<Engine>,
        call: Call,
        channel: (Result<Channel>, &Pairings),
        buffer: B,
        partitions: usize,
    ) -> Result<Self> {
        let pairing = match Pairing::open(engine, call, channel, End::Receiving, partitions) {
            Ok(pairing) => pairing,
            Err(error) => return Err(error.returning(buffer)),
        };
        let missing = (0..partitions).map(|_| AtomicUsize::new(0)).collect();
        let shared = Arc::new(Shared {
            pairing,
            missing,
            memory: Mutex::default(),
            fault: Mutex::default(),
        });
        let task = shared.clone();
        let run = Task(async move |device: &Device, buffer: &mut B| {
            task.run(device, Memory::of(buffer)).await
        });
        let runner = Runner::new(engine, &shared.pairing, buffer, run)?;
        Ok(Self { shared, runner })
    }

    /// Starts a run, in which no partition has arrived yet.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the previous run has not been waited
    /// for.
    #[doc(alias = "MPI_Start")]
    #[track_caller]
    pub fn start(&mut self) -> Result<()> {
        self.runner.start(&Call::bare("start"), &self.shared.memory)
    }

    /// Makes progress, and returns a partition's elements if they have arrived.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if no run has started, or there is no
    /// such partition. [`WrongMessage`](crate::Error::WrongMessage) if the partition will never
    /// arrive, as when the sender's buffer has another length or type.
    #[doc(alias = "MPI_Parrived")]
    #[track_caller]
    pub fn parrived(&self, index: usize) -> Result<Option<&[B::Element]>> {
        let call = &Call::bare("parrived");
        if let arrived @ Some(_) = self.arrived(call, index)? {
            return Ok(arrived);
        }
        self.runner.engine().poll()?;
        self.arrived(call, index)
    }

    /// As [`parrived`](Self::parrived), but blocks until the partition has arrived.
    #[track_caller]
    pub fn wait_partition(&self, index: usize) -> Result<&[B::Element]> {
        let (call, shared) = (&Call::bare("wait_partition"), &*self.shared);
        loop {
            if let Some(elements) = self.arrived(call, index)? {
                return Ok(elements);
            }
            let (engine, run) = (self.runner.engine(), self.runner.task.current_run());
            let is_settled = || shared.missing[index].load(Relaxed) == 0 || run.is_over();
            engine.wait_until(engine.site(call), is_settled)?;
        }
    }

    fn arrived(&self, call: &Call, index: usize) -> Result<Option<&[B::Element]>> {
        let (memory, shared) = (self.runner.memory(call)?, &*self.shared);
        shared.pairing.check_index(call, index)?;
        let is_over = self.runner.task.current_run().is_over();
        if shared.missing[index].load(Acquire) > 0 {
            if !is_over {
                return Ok(None);
            }
            self.runner.engine().check_health()?;
            let fault =
                lock(&shared.fault).clone().unwrap_or_else(|| "the run was cancelled".into());
            return Err(error!(WrongMessage, "{call}: partition {index} will not arrive: {fault}"));
        }
        let range = shared.pairing.elements_of(index..index + 1, memory.len);
        // SAFETY: the task has finished with the partition. The slice borrows `self`, which holds the
        // buffer and can't start another run meanwhile.
        Ok(Some(unsafe {
            let start = memory.start.cast::<B::Element>().add(range.start);
            std::slice::from_raw_parts(start, range.len())
        }))
    }

    /// Makes progress, and returns whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.runner.task.test()
    }

    /// Blocks until every partition has arrived, and ends the run.
    ///
    /// # Errors
    ///
    /// [`WrongMessage`](crate::Error::WrongMessage) if the sender's buffer has another length or
    /// type.
    pub fn wait(&mut self) -> Result<()> {
        self.runner.buffer().map(drop)
    }

    /// The whole buffer. If a run is still going, it first does what [`wait`](Self::wait) does.
    pub fn buffer(&mut self) -> Result<&mut B> {
        self.runner.buffer()
    }

    /// As [`buffer`](Self::buffer), but frees the request and hands back the buffer.
    pub fn into_buffer(self) -> Result<B> {
        self.runner.task.into_buffer()
    }
}

impl<B> std::fmt::Debug for PartitionedReceive<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PartitionedReceive({})", self.shared.pairing.call)
    }
}
