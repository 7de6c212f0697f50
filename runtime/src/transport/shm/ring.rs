//! A queue of frames from one rank to another, in memory that both can see: a single-producer,
//! single-consumer ring (Lamport, 1983) whose slots show that they are full, as in FastForward (Giacomoni and
//! others, 2008).

use crate::transport::frame::{Frame, FrameKind, Header, PAYLOAD_ALIGN};
use crate::transport::prefetch;
use crate::transport::sync::Ordering::*;
use crate::transport::sync::{AtomicU32, OwnLine, UnsafeCell};

/// Payloads up to this size travel in the cache line that the receiver is polling.
const INLINE_BYTES: usize = 32;

/// For a longer payload, the hardware's own prefetching does as well.
const PREPARED_BYTES: usize = 2 << 10;
/// A receiver polls an expected payload up to this size along with the stamp. Polling more lines
/// delays the sender more than it saves.
const POLLED_BYTES: usize = 256;
/// The same for the frames of a burst, such as the faces of a halo.
const POLLED_FRAMES: u32 = 4;

/// Longer payloads start this far apart in a large ring. The receiver's hardware prefetches past the
/// end of one, and would take the lines of the next.
const SPACING: u32 = 4 << 10;

/// How far a sender looks ahead in a stream of frames. They take about as long as one line's passage.
const FRAMES_AHEAD: u32 = 6;
/// The same for a receiver, which renews its look when it has taken half of them.
const FRAMES_READ_AHEAD: u32 = 16;

/// One frame's cache line. All zeros is a slot that was never written.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Slot {
    body: UnsafeCell<Body>,
    /// The payload's length (high 24 bits), the kind, and the lap (low 4 bits).
    stamp: AtomicU32,
}

#[derive(Default)]
#[repr(C)]
struct Body {
    inline: [u8; INLINE_BYTES],
    header: Header,
}

/// How far one side has come. Both counts wrap.
#[derive(Default)]
#[repr(C)]
struct Position {
    slots: AtomicU32,
    bytes: AtomicU32,
}

#[derive(Default)]
#[repr(C)]
struct Sender {
    next: Position,
    /// What it last saw of the receiver's position.
    seen: Position,
    /// Its slot when it last waited for the receiver.
    burst_start: AtomicU32,
    /// How many frames it pushed before that, if any.
    last_burst: AtomicU32,
}

/// The words beside the slots. All zeros is an empty ring.
#[derive(Default)]
#[repr(C)]
pub struct Control {
    /// Private to the sender.
    sender: OwnLine<Sender>,
    read: OwnLine<Position>,
    pub flags: OwnLine<Flags>,
}

/// Flags that both sides read often and write rarely.
#[derive(Default)]
#[repr(C)]
pub struct Flags {
    /// The receiver polls this ring, or has been told to.
    pub watched: AtomicU32,
    /// The sender sleeps until there is room.
    pub wants_room: AtomicU32,
}

/// A view of one ring.
#[derive(Clone, Copy)]
pub struct Ring<'a> {
    pub control: &'a Control,
    slots: &'a [Slot],
    data: *mut u8,
    data_len: u32,
}

impl<'a> Ring<'a> {
    /// The longest payload of a ring with `data_len` bytes of data. Several fit at once, so that
    /// both sides of a stream can work.
    pub const fn max_payload(data_len: usize) -> usize {
        data_len / 4
    }

    /// # Safety
    ///
    /// `slots.len()` and `data_len` are powers of two. `data` is `data_len` initialised bytes,
    /// aligned to [`PAYLOAD_ALIGN`], which only this ring uses. One thread pushes and one pops.
    #[inline(always)]
    pub unsafe fn new(
        control: &'a Control,
        slots: &'a [Slot],
        data: *mut u8,
        data_len: usize,
    ) -> Self {
        Self { control, slots, data, data_len: data_len as u32 }
    }

    /// Adds a frame whose payload `fill` writes, unless the ring is full.
    ///
    /// # Safety
    ///
    /// `fill` leaves the `len` bytes that it is given initialised, and does not push to this ring.
    #[inline(always)]
    pub unsafe fn try_push(
        self,
        kind: FrameKind,
        header: Header,
        len: usize,
        fill: impl FnOnce(*mut u8),
    ) -> bool {
        assert!(len <= Self::max_payload(self.data_len as usize));
        let Sender { next: written, seen, .. } = &*self.control.sender;
        let index = written.slots.load(Relaxed);
        let (start, end) = self.extent(written.bytes.load(Relaxed), len);
        let fits = || {
            index.wrapping_sub(seen.slots.load(Relaxed)) < self.slots.len() as u32
                && end.wrapping_sub(seen.bytes.load(Relaxed)) <= self.data_len
        };
        if !fits() {
            self.see_read();
            if !fits() {
                return false;
            }
        }
        let (slot, lap) = self.slot(index);
        slot.body.with_mut(
            #[inline(always)]
            |body| {
                // SAFETY: `fits` saw the receiver release this slot and these bytes, and it reads them
                // again only after the stamp below.
                unsafe {
                    fill(if len <= INLINE_BYTES { body.cast() } else { self.data_at(start) });
                    (*body).header = header;
                }
            },
        );
        slot.stamp.store((len as u32) << 8 | (kind as u32) << 4 | lap, Release);
        written.slots.store(index.wrapping_add(1), Relaxed);
        written.bytes.store(end, Relaxed);

        true
    }

    /// For the sender: how many frames it has pushed since the last call of this.
    #[inline(always)]
    pub fn take_burst(self) -> u32 {
        let (index, start) =
            (self.control.sender.next.slots.load(Relaxed), &self.control.sender.burst_start);
        let burst = index.wrapping_sub(start.load(Relaxed));
        if burst > 0 {
            start.store(index, Relaxed);
            self.control.sender.last_burst.store(burst, Relaxed);
        }
        burst
    }

    /// For the sender: asks at once for all the lines of a burst like the last. Each push would wait for its own.
    #[inline(always)]
    pub fn prepare_burst(self, len: usize) {
        let frames = self.control.sender.last_burst.load(Relaxed);
        if frames > 1 {
            self.prepare(frames, len);
        }
    }

    /// For the sender: takes back the lines that its next `frames` frames of `len` bytes would use. The
    /// receiver still shares them from the last lap, and taking them is half of a hop.
    #[inline(always)]
    pub fn prepare(self, frames: u32, len: usize) {
        let frames = frames.min(FRAMES_AHEAD + 1);
        self.each_frame(
            &self.control.sender.next,
            frames,
            (len, PREPARED_BYTES),
            prefetch::to_write,
        );
    }

    /// For the receiver: fetches the lines of some of the `awaited` frames of `len` bytes. It has just asked
    /// so for each of the `taken` frames before them.
    #[inline(always)]
    pub fn read_ahead(self, (taken, awaited): (usize, usize), len: usize) {
        let (next, frames) = (&self.control.read, awaited.min(FRAMES_READ_AHEAD as usize) as u32);
        if taken.is_multiple_of(FRAMES_READ_AHEAD as usize / 2) || frames <= POLLED_FRAMES {
            self.each_frame(next, frames, (len, POLLED_BYTES), prefetch::to_read);
        }
    }

    /// Visits the slots of `frames` frames from `next` on, and their payloads' lines as `each_line` does.
    #[inline(always)]
    fn each_frame(
        self,
        next: &Position,
        frames: u32,
        (len, limit): (usize, usize),
        visit: fn(*const u8),
    ) {
        let mut position = next.bytes.load(Relaxed);
        for ahead in 0..frames {
            visit(
                std::ptr::from_ref(self.slot(next.slots.load(Relaxed).wrapping_add(ahead)).0)
                    .cast(),
            );
            if INLINE_BYTES < len && len <= limit {
                let start;
                (start, position) = self.extent(position, len);
                self.each_line(start, len, limit, visit);
            }
        }
    }

    /// As [`prepare`](Self::prepare), for the frame that is some way ahead in a stream. Returns false if
    /// the receiver is not known to have left that slot.
    #[inline(always)]
    pub fn prepare_ahead(self, len: usize) -> bool {
        let Sender { next, seen, .. } = &*self.control.sender;
        let index = next.slots.load(Relaxed).wrapping_add(FRAMES_AHEAD);
        if index.wrapping_sub(seen.slots.load(Relaxed)) >= self.slots.len() as u32 {
            return false;
        }
        let (slot, _) = self.slot(index);
        prefetch::to_write(std::ptr::from_ref(slot).cast());
        let ahead = FRAMES_AHEAD * len.next_multiple_of(PAYLOAD_ALIGN) as u32;
        self.each_line(
            next.bytes.load(Relaxed).wrapping_add(ahead),
            len,
            POLLED_BYTES,
            prefetch::to_write,
        );
        true
    }

    /// For the sender: whether the receiver has yet to take most of a ring of frames.
    #[inline]
    pub fn is_far_ahead(self) -> bool {
        self.unread() > self.slots.len() as u32 / 8 * 7
    }

    /// For the sender: how many frames the receiver has yet to take.
    #[inline]
    pub fn unread(self) -> u32 {
        self.see_read();
        let Sender { next, seen, .. } = &*self.control.sender;
        next.slots.load(Relaxed).wrapping_sub(seen.slots.load(Relaxed))
    }

    #[inline(always)]
    fn see_read(self) {
        let seen = &self.control.sender.seen;
        seen.slots.store(self.control.read.slots.load(Acquire), Relaxed);
        seen.bytes.store(self.control.read.bytes.load(Acquire), Relaxed);
    }

    /// Visits the cache lines of a payload at `position`, unless it is inline or longer than `limit`.
    #[inline(always)]
    fn each_line(self, position: u32, len: usize, limit: usize, visit: fn(*const u8)) {
        if INLINE_BYTES < len && len <= limit {
            for line in 0..len.div_ceil(PAYLOAD_ALIGN) {
                visit(self.data_at(position.wrapping_add((line * PAYLOAD_ALIGN) as u32)));
            }
        }
    }

    /// Spins up to `spins` times for a frame. It is likely to be the first of `frames`, of `len` bytes each.
    #[inline(always)]
    pub fn spin(self, spins: u32, frames: u32, len: usize) {
        let (next, frames) =
            (&self.control.read, if frames <= POLLED_FRAMES { frames.max(1) } else { 1 });
        let is_one_line = frames == 1 && len <= INLINE_BYTES;
        for _ in 0..spins {
            if !is_one_line {
                self.each_frame(next, frames, (len, POLLED_BYTES), prefetch::to_read);
            }
            if !self.is_empty() {
                // A costly kernel would ask for the lines one at a time.
                if len > POLLED_BYTES {
                    self.each_frame(next, frames, (len, PREPARED_BYTES), prefetch::to_read);
                }
                return;
            }
            crate::transport::sync::spin_loop();
        }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        !self.has_frame_at(0)
    }

    /// For the receiver: whether the frame that is so many after the next has come.
    #[inline(always)]
    pub fn has_frame_at(self, ahead: u32) -> bool {
        let (slot, lap) = self.slot(self.control.read.slots.load(Relaxed).wrapping_add(ahead));
        slot.stamp.load(Relaxed) & 15 == lap
    }

    /// Shows the oldest frame to `take`, and removes it if that returns `Some`.
    ///
    /// # Safety
    ///
    /// `take` does not pop this ring.
    #[inline(always)]
    pub unsafe fn try_pop<R>(self, take: impl FnOnce(Frame<'_>) -> Option<R>) -> Option<R> {
        let read = &self.control.read;
        let index = read.slots.load(Relaxed);
        let (slot, lap) = self.slot(index);
        let stamp = slot.stamp.load(Acquire);
        if stamp & 15 != lap {
            return None;
        }
        let len = (stamp >> 8) as usize;
        let kind = FrameKind::from_code(stamp as u8 >> 4).expect("`try_push` wrote the stamp");
        let (start, end) = self.extent(read.bytes.load(Relaxed), len);
        let taken = slot.body.with(
            #[inline(always)]
            |body| {
                // SAFETY: the stamp shows that the sender has finished with the slot and the payload,
                // and it leaves them alone until the stores below.
                take(unsafe {
                    let payload = if len <= INLINE_BYTES {
                        body.cast()
                    } else {
                        self.data_at(start).cast_const()
                    };
                    Frame {
                        kind,
                        header: (*body).header,
                        payload: std::slice::from_raw_parts(payload, len),
                    }
                })
            },
        )?;
        read.bytes.store(end, Release);
        read.slots.store(index.wrapping_add(1), Release);
        Some(taken)
    }

    /// The slot of the `index`th frame, and the lap that its stamp will show.
    #[inline(always)]
    fn slot(self, index: u32) -> (&'a Slot, u32) {
        let count = self.slots.len();
        let odd_lap = index as usize & count != 0;
        (&self.slots[index as usize & (count - 1)], 1 + u32::from(odd_lap))
    }

    /// Where a payload starts and ends. It never straddles the end of the data.
    #[inline(always)]
    fn extent(self, position: u32, len: usize) -> (u32, u32) {
        if len <= INLINE_BYTES {
            return (position, position);
        }
        let spacing = if len > POLLED_BYTES { SPACING.min(self.data_len / 64) } else { 0 };
        let len = (len.next_multiple_of(PAYLOAD_ALIGN) as u32).max(spacing);
        let room = self.data_len - (position & (self.data_len - 1));
        let start = if len <= room { position } else { position.wrapping_add(room) };
        (start, start.wrapping_add(len))
    }

    #[inline(always)]
    fn data_at(self, position: u32) -> *mut u8 {
        self.data.wrapping_add((position & (self.data_len - 1)) as usize)
    }
}
