//! Where the ranks of a host leave text for each other: the job's first failure, and their waits.

use std::fmt::{Display, Write};
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::*};

use crate::Error;
use crate::error::error;

/// Text in shared memory, cut to `N` bytes.
#[repr(C)]
pub struct Note<const N: usize> {
    len: AtomicU32,
    bytes: [AtomicU8; N],
}

/// Writes whole characters, while there is room.
struct Pen<'a> {
    room: &'a [AtomicU8],
}

impl Write for Pen<'_> {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        let cells;
        (cells, self.room) = self.room.split_at(text.floor_char_boundary(self.room.len()));
        cells.iter().zip(text.bytes()).for_each(|(cell, byte)| cell.store(byte, Relaxed));
        if cells.len() == text.len() { Ok(()) } else { Err(std::fmt::Error) }
    }
}

impl<const N: usize> Note<N> {
    pub fn write(&self, text: impl Display) {
        let mut pen = Pen { room: &self.bytes };
        // It fails once the note is full.
        let _ = write!(pen, "{text}");
        self.len.store((N - pen.room.len()) as u32, Release);
    }

    pub fn read(&self) -> String {
        let len = self.len.load(Acquire) as usize;
        let bytes: Vec<u8> = self.bytes.iter().take(len).map(|cell| cell.load(Relaxed)).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// Why a job failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// One rank panicked or returned an error.
    Rank = 1,
    Mismatch,
    Deadlock,
    Unfinished,
    Transport,
}

impl Cause {
    pub fn from_code(code: u32) -> Option<Self> {
        let all = [Self::Rank, Self::Mismatch, Self::Deadlock, Self::Unfinished, Self::Transport];
        all.into_iter().find(|&cause| cause as u32 == code)
    }
}

/// The first failure of a job.
#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    /// The world rank that met it.
    pub rank: usize,
    pub message: String,
}

impl From<Failure> for Error {
    fn from(Failure { cause, message, .. }: Failure) -> Self {
        match cause {
            Cause::Rank => error!(PeerFailed, "{message}"),
            Cause::Mismatch => error!(Mismatch, "{message}"),
            Cause::Deadlock => error!(Deadlock, "{message}"),
            Cause::Unfinished => error!(Unfinished, "{message}"),
            Cause::Transport => error!(Transport, "{message}"),
        }
    }
}

/// Holds the first failure. All zeros is a healthy job.
#[repr(C)]
pub struct AbortFlag {
    /// The failure's cause, once it can be read.
    cause: AtomicU32,
    claimed: AtomicU32,
    rank: AtomicU32,
    message: Note<{ 16 << 10 }>,
}

impl AbortFlag {
    /// Records `failure`, unless another came first. Returns whether it did.
    pub fn post(&self, failure: &Failure) -> bool {
        let first = self.claimed.swap(1, SeqCst) == 0;
        if first {
            self.rank.store(failure.rank as u32, Relaxed);
            self.message.write(&failure.message);
            self.cause.store(failure.cause as u32, SeqCst);
        }
        while !self.has_failed() {
            std::thread::yield_now();
        }
        first
    }

    #[inline(always)]
    pub fn has_failed(&self) -> bool {
        self.cause.load(SeqCst) != 0
    }

    pub fn read(&self) -> Option<Failure> {
        let cause = Cause::from_code(self.cause.load(SeqCst))?;
        Some(Failure {
            cause,
            rank: self.rank.load(Relaxed) as usize,
            message: self.message.read(),
        })
    }
}
