//! Memory that the ranks of a side share: a starting line that belongs to no side, and a probe of
//! the distance between two cores.

use std::cell::Cell;
use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::Result;
use memmap2::MmapRaw;

use super::MEETING;
use crate::cores::Cores;

const BYTES: usize = 4096;
const ARRIVALS: usize = 0;
const BALL: usize = 1024;

pub struct Meeting {
    memory: MmapRaw,
    rank: usize,
    ranks: usize,
    cores: Cores,
    arrivals: Cell<usize>,
    hops: Cell<usize>,
}

impl Meeting {
    pub(super) fn join(folder: &Path, rank: usize, ranks: usize, cores: Cores) -> Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(folder.join(MEETING))?;
        file.set_len(BYTES as u64)?;
        let memory = MmapRaw::map_raw(&file)?;
        Ok(Self { memory, rank, ranks, cores, arrivals: Cell::new(0), hops: Cell::new(0) })
    }

    pub fn line_up(&self) {
        self.arrivals.set(self.arrivals.get() + self.ranks);
        let arrivals = self.word(ARRIVALS);
        arrivals.fetch_add(1, Ordering::AcqRel);
        while arrivals.load(Ordering::Acquire) < self.arrivals.get() {
            if self.cores == Cores::Shared {
                std::thread::yield_now();
            }
        }
    }

    /// The nanoseconds that a cache line takes between ranks 0 and 1, or zero if they can't tell.
    pub fn hop(&self) -> f64 {
        const HOPS: usize = 64;
        if self.cores == Cores::Shared || self.ranks == 1 || self.rank > 1 {
            return 0.0;
        }
        let ball = self.word(BALL);
        let rally = |_| {
            let (first, start) = (self.hops.replace(self.hops.get() + HOPS), Instant::now());
            for hop in (first + self.rank..first + HOPS).step_by(2) {
                while ball.load(Ordering::Acquire) != hop {}
                ball.store(hop + 1, Ordering::Release);
            }
            start.elapsed().as_secs_f64() * 1e9 / HOPS as f64
        };
        crate::median((0..5).map(rally)).unwrap_or_default()
    }

    fn word(&self, offset: usize) -> &AtomicUsize {
        // SAFETY: both offsets are aligned and inside the mapping, and all ranks use them atomically.
        unsafe { AtomicUsize::from_ptr(self.memory.as_mut_ptr().add(offset).cast()) }
    }
}
