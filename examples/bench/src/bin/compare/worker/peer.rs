//! The operations through a library with the interface of `peers/peer.h`.

use std::ffi::{CString, c_int, c_void};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use reducible_bench::load_peer;

use super::interface::{Peer, Task};
use super::{Calls, Side, Turn, buffer};
use crate::case::{Operation, Part, STREAM, scattered};
use crate::values::Value;

impl Peer {
    pub fn load(path: Option<PathBuf>) -> Result<Self> {
        let path = path.context("a peer needs a library")?;
        // SAFETY: the driver built the library, whose `peer` has this layout.
        unsafe { load_peer(&path, "reducible_peer") }
    }

    /// Starts MPI, and returns the rank and the size.
    pub fn start(&self) -> (usize, usize) {
        let (mut rank, mut size) = (0, 0);
        (self.start)(&mut rank, &mut size);
        (rank as usize, size as usize)
    }

    pub fn stop(&self) {
        (self.stop)();
    }
}

struct Open<'a, T> {
    peer: &'a Peer,
    state: *mut c_void,
    input: Vec<T>,
    /// Points into `_output`, or at a window that the peer allocated.
    output: *mut [T],
    _output: Vec<T>,
}

impl Side for Peer {
    fn open<'a, T: Value>(
        &'a self,
        part: &'a Part,
        form: &str,
    ) -> Result<Option<Box<dyn Calls<T> + 'a>>> {
        let (mut input, mut output) =
            (buffer::<T>(part.input_len()), buffer::<T>(part.output_len()));
        let indices =
            if part.operation == Operation::Indexed { scattered(part.count) } else { Vec::new() };
        let indices = indices.into_iter().map(c_int::try_from).collect::<Result<Vec<_>, _>>()?;
        let names = [
            CString::new(part.operation.name())?,
            CString::new(T::ELEMENT.name())?,
            CString::new(form)?,
        ];
        let mut task = Task {
            operation: names[0].as_ptr(),
            element: names[1].as_ptr(),
            form: names[2].as_ptr(),
            rank: part.rank.try_into()?,
            ranks: part.ranks.try_into()?,
            count: part.count.try_into()?,
            stream: STREAM.try_into()?,
            indices: indices.as_ptr(),
            input: input.as_mut_ptr().cast(),
            output: output.as_mut_ptr().cast(),
            output_bytes: size_of_val(&output[..]),
        };
        // SAFETY: the buffers have the operation's lengths and outlive the state; the rest is read now.
        let state = unsafe { (self.open)(&mut task) };
        if state.is_null() {
            return Ok(None);
        }
        let result = std::ptr::slice_from_raw_parts_mut(task.output.cast(), output.len());
        Ok(Some(Box::new(Open { peer: self, state, input, output: result, _output: output })))
    }
}

impl<T> Calls<T> for Open<'_, T> {
    fn repeat(&mut self, turn: Turn<'_>) -> Result<Duration> {
        turn.time(|calls| {
            // SAFETY: the state is open, and no reference to its buffers is alive.
            unsafe { (self.peer.repeat)(self.state, calls) };
            Ok(())
        })
    }

    fn barrier(&mut self) -> Result<()> {
        // SAFETY: the state is open.
        unsafe { (self.peer.barrier)(self.state) };
        Ok(())
    }

    fn buffers(&mut self, visit: &mut dyn FnMut(&mut [T], &mut [T])) -> Result<()> {
        // SAFETY: the peer keeps the output aligned and initialised, and barriers part this from calls.
        visit(&mut self.input, unsafe { &mut *self.output });
        Ok(())
    }
}

impl<T> Drop for Open<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the state is open, and is not used again.
        unsafe { (self.peer.close)(self.state) }
    }
}
