//! Calls a twin through the table at the end of `twin.h`.

use std::ffi::{CString, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::path::Path;

use anyhow::Result;
use reducible_bench::load_peer;

use crate::application::{Problem, Program};

/// The numbers and the arrays of a problem, in the order in which its twin reads them.
pub struct Input<'a> {
    numbers: Vec<usize>,
    arrays: Vec<*const c_void>,
    borrows: PhantomData<&'a ()>,
}

impl<'a> Input<'a> {
    pub fn new(numbers: &[usize]) -> Self {
        Self { numbers: numbers.into(), arrays: Vec::new(), borrows: PhantomData }
    }

    pub fn with<T>(mut self, array: &'a [T]) -> Self {
        self.arrays.push(array.as_ptr().cast());
        self
    }
}

type State = *mut c_void;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Twin {
    start: extern "C" fn(&mut c_int, &mut c_int),
    barrier: extern "C" fn(),
    stop: extern "C" fn(),
    open: unsafe extern "C" fn(*const usize, *const *const c_void, *const c_char) -> State,
    run: unsafe extern "C" fn(State, usize),
    share_in_mpi: unsafe extern "C" fn(State, usize) -> f64,
    answer: unsafe extern "C" fn(State, &mut usize) -> *const c_void,
    close: unsafe extern "C" fn(State),
}

/// One form of a twin, set up for a problem whose arrays it may go on reading.
pub struct Open<'a, P> {
    twin: Twin,
    state: State,
    problem: PhantomData<&'a P>,
}

impl Twin {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the driver built the library with `twin.h`, whose `twin` has this layout.
        unsafe { load_peer(path, "twin") }
    }

    /// Starts MPI, and gives the rank and the size.
    pub fn start(self) -> [usize; 2] {
        let (mut rank, mut size) = (0, 0);
        (self.start)(&mut rank, &mut size);
        [rank as usize, size as usize]
    }

    pub fn barrier(self) {
        (self.barrier)();
    }

    pub fn stop(self) {
        (self.stop)();
    }

    /// Gives none if this MPI can't run the form.
    ///
    /// # Safety
    ///
    /// This is the twin of `P`: it reads that input, and its answer has that type.
    pub unsafe fn open<'a, P: Problem>(
        self,
        problem: &'a P,
        form: &str,
    ) -> Result<Option<Open<'a, P>>> {
        let (Input { numbers, arrays, .. }, form) = (problem.input(), CString::new(form)?);
        // SAFETY: the caller's promise. The arrays stay borrowed, and the rest is read now.
        let state = unsafe { (self.open)(numbers.as_ptr(), arrays.as_ptr(), form.as_ptr()) };
        Ok((!state.is_null()).then(|| Open { twin: self, state, problem: PhantomData }))
    }
}

impl<P: Problem> Program<P::Value> for Open<'_, P> {
    fn run(&mut self, steps: usize) -> reducible::Result<()> {
        // SAFETY: the state is open.
        unsafe { (self.twin.run)(self.state, steps) };
        Ok(())
    }

    fn answer(&self) -> Result<Vec<P::Value>> {
        let mut len = 0;
        // SAFETY: the state is open, and holds an aligned array of `len` values of the problem's type.
        unsafe {
            let start = (self.twin.answer)(self.state, &mut len);
            Ok(std::slice::from_raw_parts(start.cast(), len).to_vec())
        }
    }

    fn share_in_mpi(&mut self, steps: usize) -> Option<f64> {
        // SAFETY: the state is open.
        Some(unsafe { (self.twin.share_in_mpi)(self.state, steps) })
    }
}

impl<P> Drop for Open<'_, P> {
    fn drop(&mut self) {
        // SAFETY: the state is open, and is not used again.
        unsafe { (self.twin.close)(self.state) }
    }
}
