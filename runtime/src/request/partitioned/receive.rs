//! The receiving end of a partitioned pair.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use super::{Channel, End, Label, Memory, Pairings, Runner, Stream};
use crate::Result;
use crate::buffer::{BufferMut, Sink, SliceMut};
use crate::check::Call;
use crate::error::error;
use crate::p2p::Pattern;
use crate::progress::Engine;

/// A persistent receive whose partitions can be read as they arrive. See
/// [`Messenger::precv_init`](crate::Messenger::precv_init).
pub struct PartitionedReceive<B> {
    shared: Rc<Shared>,
    runner: Runner<B>,
}

/// What the request and its task share.
struct Shared {
    stream: Stream,
    /// The elements that each partition lacks. One that lacks none is not written again in this run.
    missing: Box<[Cell<usize>]>,
    memory: Cell<Option<Memory>>,
    is_over: Cell<bool>,
    /// Why the run's messages are being dropped.
    fault: Cell<Option<String>>,
}

impl Shared {
    /// Each partition that `elements` of a buffer of `len` touch, and how many of them it holds.
    fn shares(
        &self,
        elements: Range<usize>,
        len: usize,
    ) -> impl Iterator<Item = (&Cell<usize>, usize)> {
        let count = self.stream.partitions;
        let first = (elements.start as u128 * count as u128 / len.max(1) as u128) as usize;
        (first..count).map_while(move |index| {
            let own = self.stream.elements_of(index..index + 1, len);
            let share = own.end.min(elements.end).saturating_sub(own.start.max(elements.start));
            (own.start < elements.end).then_some((&self.missing[index], share))
        })
    }

    async fn run(&self) -> Result<()> {
        let outcome = match self.stream.channel.peer {
            Some(peer) => self.receive_from(peer).await,
            None => {
                self.missing.iter().for_each(|missing| missing.set(0));
                Ok(())
            }
        };
        self.is_over.set(true);
        self.fault.set(outcome.as_ref().err().map(ToString::to_string));
        outcome
    }

    /// Messages that don't suit the buffer are still received, so that the sender can go on.
    async fn receive_from(&self, peer: usize) -> Result<()> {
        let Stream { engine, call, site, label_site, context, tag, .. } = &self.stream;
        let memory = self.memory.get().expect("a run has its buffer");
        let pattern = Pattern::new(*context, Some(peer), Some(*tag));
        let (mut seen, mut has_matched, mut outcome) = (0usize, false, Ok(()));
        loop {
            let mut label = Label::default();
            let sink = Sink::copy(SliceMut::new(&mut label));
            let mut labelled = engine.receive_message(pattern, *label_site, sink);
            // Once a part of the run has matched, the rest is received too.
            if !std::mem::replace(&mut has_matched, true) {
                labelled = labelled.cancellable();
            }
            if labelled.await?.cancelled {
                return outcome;
            }
            engine.tasks.set_cancellable(None);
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
            let is_new = |(missing, share): (&Cell<usize>, usize)| share <= missing.get();
            if elements.end > total || !self.shares(elements.clone(), memory.len).all(is_new) {
                return Err(engine.garbled(peer, "a partition that does not fit its buffer"));
            }
            // SAFETY: each partition that it touches lacks elements, so none has been handed out.
            let sink = Sink::copy(unsafe { memory.part(elements.clone()) });
            match engine.receive_message(pattern, *site, sink).await {
                Ok(_) => self
                    .shares(elements, memory.len)
                    .for_each(|(missing, share)| missing.set(missing.get() - share)),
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
        let stream = match Stream::open(engine, call, channel, End::Receiving, partitions) {
            Ok(stream) => stream,
            Err(error) => return Err(error.returning(buffer)),
        };
        let shared = Rc::new(Shared {
            stream,
            missing: vec![Cell::new(0); partitions].into(),
            memory: Cell::new(None),
            is_over: Cell::new(true),
            fault: Cell::new(None),
        });
        let task = shared.clone();
        let runner = Runner::new(&shared.stream, buffer, async move || task.run().await)?;
        Ok(Self { shared, runner })
    }

    /// Starts a run, in which no partition has arrived yet.
    #[doc(alias = "MPI_Start")]
    #[track_caller]
    pub fn start(&mut self) -> Result<()> {
        let shared = &self.shared;
        self.runner.start(&Call::bare("start"), |memory| {
            for (index, missing) in shared.missing.iter().enumerate() {
                missing.set(shared.stream.elements_of(index..index + 1, memory.len).len());
            }
            shared.memory.set(Some(memory));
            shared.is_over.set(false);
            shared.fault.take();
        })
    }

    /// Advances all pending work, and gives a partition if it has arrived.
    #[doc(alias = "MPI_Parrived")]
    #[track_caller]
    pub fn parrived(&self, index: usize) -> Result<Option<&[B::Element]>> {
        let call = &Call::bare("parrived");
        if let arrived @ Some(_) = self.arrived(call, index)? {
            return Ok(arrived);
        }
        self.shared.stream.engine.poll()?;
        self.arrived(call, index)
    }

    /// Blocks until a partition has arrived, and gives it.
    #[track_caller]
    pub fn wait_partition(&self, index: usize) -> Result<&[B::Element]> {
        let (call, shared) = (&Call::bare("wait_partition"), &*self.shared);
        loop {
            if let Some(elements) = self.arrived(call, index)? {
                return Ok(elements);
            }
            let engine = &shared.stream.engine;
            let is_settled = || shared.missing[index].get() == 0 || shared.is_over.get();
            engine.wait_until(engine.site(call), is_settled)?;
        }
    }

    fn arrived(&self, call: &Call, index: usize) -> Result<Option<&[B::Element]>> {
        let (memory, shared) = (self.runner.memory(call)?, &*self.shared);
        shared.stream.check_index(call, index)?;
        if shared.missing[index].get() > 0 {
            if !shared.is_over.get() {
                return Ok(None);
            }
            let fault = shared.fault.take().unwrap_or_else(|| "the run was cancelled".into());
            let error = error!(WrongMessage, "{call}: partition {index} will not arrive: {fault}");
            shared.fault.set(Some(fault));
            return Err(error);
        }
        let range = shared.stream.elements_of(index..index + 1, memory.len);
        // SAFETY: the task has finished with the partition. The slice borrows `self`, which holds the
        // buffer and can't start another run meanwhile.
        Ok(Some(unsafe {
            let start = memory.start.cast::<B::Element>().add(range.start);
            std::slice::from_raw_parts(start, range.len())
        }))
    }

    /// Advances all pending work, and says whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.shared.stream.engine.poll()?;
        Ok(self.shared.is_over.get())
    }

    /// Blocks until the run has finished.
    pub fn wait(&mut self) -> Result<()> {
        self.runner.wait()
    }

    /// The whole buffer, between runs. A run that is still going is waited for.
    pub fn buffer(&mut self) -> Result<&mut B> {
        self.runner.buffer()
    }

    /// Ends the request, and hands back its buffer.
    pub fn into_buffer(mut self) -> Result<B> {
        self.runner.take_buffer()
    }
}

impl<B> std::fmt::Debug for PartitionedReceive<B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PartitionedReceive({})", self.shared.stream.call)
    }
}
