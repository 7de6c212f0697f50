//! Checks and times one open case.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use reducible_bench::crew::{Line, Meeting};

use super::Calls;
use crate::case::Part;
use crate::protocol::{Order, Reply};
use crate::values::{Table, Value};

/// From this size each call gets a rewritten input and has its output read, as in a real program.
/// Otherwise the data would stay in the cache of the rank that last read it.
const FRESH_BYTES: usize = 16 << 10;

/// The ranks together compare about this many inputs' worth of each result, evenly spread.
const CHECKED: usize = 1 << 18;

/// Some calls to be timed together.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    calls: usize,
    meeting: &'a Meeting,
}

impl Turn<'_> {
    /// Lines the ranks up, and times `repeat`, which makes the calls that it is asked for.
    pub fn time<E>(self, repeat: impl FnOnce(usize) -> Result<(), E>) -> Result<Duration, E> {
        self.meeting.line_up();
        let start = Instant::now();
        repeat(self.calls).map(|()| start.elapsed())
    }
}

pub(super) fn serve<T: Value>(
    calls: Box<dyn Calls<T> + '_>,
    part: &Part,
    meeting: &Meeting,
    line: &mut Line,
) -> Result<()> {
    let mut open = Open { calls, part, meeting, table: Table::new() };
    line.reply(open.check()?)?;
    while let Some(Order::Time { calls }) = line.next_order()? {
        line.reply(open.time(calls)?)?;
    }
    drop(open);
    line.reply(Reply::Done)
}

struct Open<'a, T> {
    calls: Box<dyn Calls<T> + 'a>,
    part: &'a Part,
    meeting: &'a Meeting,
    table: Table<T>,
}

impl<T: Value> Open<'_, T> {
    fn check(&mut self) -> Result<Reply> {
        let (part, table) = (self.part, &self.table);
        self.calls.buffers(&mut |_, output| table.fill_output(part.rank, output))?;
        self.batch(1)?;
        let expected = self.part.expected(&self.table);
        let step = (self.part.output_len() * self.part.ranks.pow(2) / CHECKED) | 1;
        let mut right = false;
        self.calls.buffers(&mut |_, output| {
            let mut places = (0..output.len()).step_by(step).chain(output.len().checked_sub(1));
            right = places.all(|at| output[at].agrees(expected(at)));
        })?;
        Ok(if right { Reply::Done } else { Reply::Wrong })
    }

    fn time(&mut self, calls: usize) -> Result<Reply> {
        // Threads that are not bound may have woken on one core, which they find out in their first calls.
        (0..4).try_for_each(|_| self.calls.barrier())?;
        self.meeting.line_up();
        let before = self.meeting.hop();
        // The other sides have had the caches since the last turn.
        self.batch(if self.is_large() { 1 } else { calls.div_ceil(4) })?;
        let elapsed = if self.is_large() {
            (0..calls).map(|_| self.batch(1)).sum()
        } else {
            self.batch(calls)
        }?;
        self.meeting.line_up();
        Ok(Reply::Timed {
            seconds: elapsed.as_secs_f64() / calls as f64,
            hops: [before, self.meeting.hop()],
        })
    }

    fn is_large(&self) -> bool {
        self.part.count * size_of::<T>() >= FRESH_BYTES
    }

    /// Writes the inputs, times the calls, and reads the output.
    fn batch(&mut self, calls: usize) -> Result<Duration> {
        let (part, table) = (self.part, &self.table);
        self.calls.buffers(&mut |input, output| {
            table.fill_input(part.rank, input);
            if part.reads_output() {
                table.fill_output(part.rank, output);
            }
        })?;
        self.calls.barrier()?;
        let elapsed = self.calls.repeat(Turn { calls, meeting: self.meeting })?;
        self.calls.barrier()?;
        self.calls.buffers(&mut |_, output| {
            black_box(output.iter().fold(0, |all, value| all ^ value.word()));
        })?;
        Ok(if part.operation.is_overlap() && part.rank > 0 { Duration::ZERO } else { elapsed })
    }
}
