//! The pool in which records lie. A record is built and ended where it lies, since moving one through the
//! stack takes as long as matching a message.

use std::ops::{Index, IndexMut};

use super::record::{Phase, Record, Waiter};
use crate::buffer::Ticket;

/// More than the requests of any halo exchange.
const SAMPLED: usize = 128;

#[derive(Default)]
pub(super) struct Records {
    all: Vec<Record>,
    free: Vec<usize>,
    /// Of the last record. A free one has 0.
    serial: u64,
}

impl Records {
    #[inline(always)]
    pub fn insert(&mut self, waiter: Waiter, phase: impl FnOnce() -> Phase) -> usize {
        let number = self.free.pop().unwrap_or_else(|| self.grow());
        self.serial += 1;
        let record = &mut self.all[number];
        (record.serial, record.waiter) = (self.serial, waiter);
        // A free record owns nothing, and a call to drop it would send the new one through the stack.
        std::mem::forget(std::mem::replace(&mut record.phase, phase()));
        number
    }

    #[cold]
    fn grow(&mut self) -> usize {
        self.all.push(Record { serial: 0, waiter: Waiter::Holder, phase: Phase::Free });
        self.all.len() - 1
    }

    #[inline(always)]
    pub fn remove(&mut self, number: usize) {
        let record = &mut self.all[number];
        assert_ne!(std::mem::take(&mut record.serial), 0, "a record is freed once");
        record.phase = Phase::Free;
        self.free.push(number);
    }

    /// As [`remove`](Self::remove), for a record in use that owns nothing.
    #[inline(always)]
    pub fn remove_plain(&mut self, number: usize) {
        let record = &mut self.all[number];
        record.serial = 0;
        std::mem::forget(std::mem::replace(&mut record.phase, Phase::Free));
        self.free.push(number);
    }

    #[inline(always)]
    pub fn get_mut(&mut self, number: usize) -> Option<&mut Record> {
        self.all.get_mut(number)
    }

    /// The record of `ticket`, unless it has been freed.
    #[inline(always)]
    pub fn find(&mut self, ticket: Ticket) -> Option<&mut Record> {
        self.get_mut(ticket.number).filter(|record| record.serial == ticket.serial)
    }

    /// Whether a send is in flight, judging by the first records.
    pub fn has_a_send(&self) -> bool {
        self.all.iter().take(SAMPLED).any(|record| matches!(record.phase, Phase::Sending(_)))
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &Record)> {
        self.all.iter().enumerate().filter(|(_, record)| record.serial != 0)
    }
}

impl Index<usize> for Records {
    type Output = Record;

    #[inline(always)]
    fn index(&self, number: usize) -> &Record {
        &self.all[number]
    }
}

impl IndexMut<usize> for Records {
    #[inline(always)]
    fn index_mut(&mut self, number: usize) -> &mut Record {
        &mut self.all[number]
    }
}
