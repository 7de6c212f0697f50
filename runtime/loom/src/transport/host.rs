//! What an endpoint needs of its host, made of loom's objects. The rings are as small as can be.

use std::cell::UnsafeCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use loom::sync::Notify;

use super::shm::doorbell::Doorbell;
use super::shm::ring::{Control, Ring, Slot};
use super::sync::{AtomicU32, AtomicU64, Ordering::*, fence};
use super::{Endpoint, FrameKind, Header, Placement, Token};

pub const DATA_BYTES: usize = 512;

#[repr(align(64))]
struct Data(UnsafeCell<[u8; DATA_BYTES]>);

#[derive(Default)]
pub struct ControlBlock {
    sleep: AtomicU32,
    callers: [AtomicU64; 1],
    parker: Notify,
    token: Token,
    pub visiting: AtomicU32,
    pub note: Note,
}

/// Holds one digit.
#[derive(Default)]
pub struct Note(AtomicU32);

impl Note {
    pub fn write(&self, text: impl ToString) {
        let text = &text.to_string();
        self.0.store(text.parse().unwrap(), Release);
    }

    pub fn read(&self) -> String {
        self.0.load(Acquire).to_string()
    }
}

pub struct Host {
    abort_flag: AbortFlag,
    blocks: Vec<ControlBlock>,
    rings: Vec<(Control, Vec<Slot>, Data)>,
}

/// Runs `program` on each rank of one host, whose rings have `slots` slots.
pub fn job<R: 'static>(
    ranks: usize,
    slots: usize,
    program: impl Fn(&Endpoint) -> R + 'static,
) -> Vec<R> {
    let ring = |_| {
        let slots = (0..slots).map(|_| Slot::default()).collect();
        (Control::default(), slots, Data([0; DATA_BYTES].into()))
    };
    let blocks = (0..ranks).map(|_| ControlBlock::default()).collect();
    #[allow(clippy::arc_with_non_send_sync, reason = "loom's threads take turns on one real one")]
    let host = Arc::new(Host {
        abort_flag: AbortFlag::default(),
        blocks,
        rings: (0..ranks * ranks).map(ring).collect(),
    });
    let placement = Arc::new(Placement::new(std::iter::repeat_n((), ranks)));
    let rank =
        Rc::new(move |rank| program(&Endpoint::new(host.clone(), placement.clone(), rank, None)));
    let spawn = |number| {
        let rank = rank.clone();
        loom::thread::spawn(move || rank(number))
    };
    let others: Vec<_> = (1..ranks).map(spawn).collect();
    std::iter::once(rank(0)).chain(others.into_iter().map(|it| it.join().unwrap())).collect()
}

impl Host {
    pub fn is_oversubscribed(&self) -> bool {
        false
    }

    pub fn ranks(&self) -> usize {
        self.blocks.len()
    }

    pub fn max_payload(&self) -> usize {
        Ring::max_payload(DATA_BYTES)
    }

    pub fn control_block(&self, index: usize) -> &ControlBlock {
        &self.blocks[index]
    }

    pub fn doorbell(&self, index: usize) -> Doorbell<'_> {
        Doorbell { state: &self.blocks[index].sleep, callers: &self.blocks[index].callers }
    }

    /// # Safety
    ///
    /// Only the thread of `from` pushes, and only that of `to` pops.
    pub unsafe fn ring(&self, from: usize, to: usize) -> Ring<'_> {
        let (control, slots, data) = &self.rings[to * self.ranks() + from];
        // SAFETY: the sizes are powers of two, and the data is aligned and this ring's own.
        unsafe { Ring::new(control, slots, data.0.get().cast(), DATA_BYTES) }
    }

    /// No timeout rescues a sleeper here.
    pub fn block(&self, index: usize, word: u32, _timeout: Duration) {
        if self.blocks[index].sleep.load(SeqCst) == word {
            self.blocks[index].parker.wait();
        }
    }

    pub fn unblock(&self, index: usize) {
        self.blocks[index].parker.notify();
    }

    pub fn wake(&self, index: usize) {
        if self.doorbell(index).unpark() {
            self.unblock(index);
        }
    }

    pub fn token(&self, index: usize) -> &Token {
        &self.blocks[index].token
    }

    pub fn abort_flag(&self) -> &AbortFlag {
        &self.abort_flag
    }

    pub fn fail(&self) {
        self.abort_flag.0.store(1, SeqCst);
        (0..self.ranks()).for_each(|index| self.wake(index));
    }
}

/// The real flag without its text. Loom takes a `SeqCst` access for a weaker one, so fences stand beside them.
#[derive(Default)]
pub struct AbortFlag(AtomicU32);

pub struct Failure;

impl AbortFlag {
    pub fn has_failed(&self) -> bool {
        fence(SeqCst);
        let has_failed = self.0.load(SeqCst) != 0;
        fence(SeqCst);
        has_failed
    }

    pub fn read(&self) -> Option<Failure> {
        self.has_failed().then_some(Failure)
    }
}

/// No job here has a second host.
pub struct Network(std::convert::Infallible);

impl Network {
    pub fn max_payload(&self) -> usize {
        match self.0 {}
    }

    /// # Safety
    ///
    /// It can't be called.
    pub unsafe fn try_push(
        &self,
        _: usize,
        _: FrameKind,
        _: Header,
        _: usize,
        _: &mut dyn FnMut(*mut u8),
    ) -> bool {
        match self.0 {}
    }

    pub fn leave(&self, _: &Failure, _: impl Fn(usize) -> bool) {}
}
