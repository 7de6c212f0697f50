//! Closures as MPI's user functions, for ops with parameters.
//!
//! MPI passes a user function no context, so each closure gets one of a fixed set of functions. MPI
//! does not say when an op is freed either. But once it gives a handle out again, the op that had it
//! is gone, and so its slot is free.

use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex};

use super::calls::UserFunction;
use crate::Result;
use crate::error::error;
use crate::transport::lock;

/// The earlier and the later buffer, the count and the datatype.
pub type Arguments = (*mut c_void, *mut c_void, *mut c_int, *mut c_void);

const SIDE: usize = 16;
/// One always stays free, since only a new op can show that an old one is gone.
const SLOTS: usize = SIDE * SIDE;

struct Entry {
    closure: Arc<dyn Fn(Arguments) + Send + Sync>,
    handle: Option<usize>,
}

static ENTRIES: Mutex<[Option<Entry>; SLOTS]> = Mutex::new([const { None }; SLOTS]);

unsafe extern "C" fn enter<const HIGH: usize, const LOW: usize>(
    earlier: *mut c_void,
    later: *mut c_void,
    len: *mut c_int,
    datatype: *mut c_void,
) {
    run(HIGH * SIDE + LOW, (earlier, later, len, datatype));
}

#[inline(never)]
fn run(slot: usize, arguments: Arguments) {
    let closure = lock(&ENTRIES)[slot].as_ref().map(|entry| entry.closure.clone());
    closure.expect("MPI called an op that it had freed")(arguments);
}

macro_rules! functions {
    (@row $high:literal [$($low:literal)*]) => { [$(enter::<$high, $low>),*] };
    (@rows [$($high:literal)*] $all:tt) => { [$(functions!(@row $high $all)),*] };
    ($all:tt) => { functions!(@rows $all $all) };
}

static FUNCTIONS: [[UserFunction; SIDE]; SIDE] =
    functions!([0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15]);

/// A closure that has no handle yet. Dropping it frees the slot.
pub struct Slot(usize);

impl Slot {
    pub fn fill(closure: impl Fn(Arguments) + Send + Sync + 'static) -> Result<Self> {
        let entries = &mut *lock(&ENTRIES);
        let free = entries.iter().position(Option::is_none).ok_or_else(too_many)?;
        entries[free] = Some(Entry { closure: Arc::new(closure), handle: None });
        Ok(Self(free))
    }

    pub fn function(&self) -> UserFunction {
        FUNCTIONS[self.0 / SIDE][self.0 % SIDE]
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        lock(&ENTRIES)[self.0].take_if(|entry| entry.handle.is_none());
    }
}

/// Notes the handle of a new op, which has a slot if it has parameters.
pub fn note_handle(handle: usize, slot: Option<Slot>) -> Result<()> {
    let mut entries = lock(&ENTRIES);
    for entry in entries.iter_mut() {
        entry.take_if(|entry| entry.handle == Some(handle));
    }
    let has_room = entries.iter().any(Option::is_none);
    match slot.as_ref().and_then(|slot| entries[slot.0].as_mut()) {
        Some(entry) if has_room => entry.handle = Some(handle),
        Some(_) => return Err(too_many()),
        None => {}
    }
    Ok(())
}

fn too_many() -> crate::Error {
    error!(
        Limit,
        "op: at most {} exported ops with parameters can exist at once; free some",
        SLOTS - 1
    )
}
