//! An allreduce with a user op on a struct, as an rsmpi program would write it.

#[path = "../../src/bin/compare/peers/interface.rs"]
mod interface;

use std::cell::RefCell;
use std::ffi::{CStr, c_int, c_void};
use std::slice;

use interface::{Peer, Task};
use mpi::collective::UnsafeUserOperation;
use mpi::datatype::{MutView, UserDatatype, View};
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

/// The scale and the shift of a map.
type Affine = [f64; 2];

/// For an `UnsafeUserOperation`, which spares the libffi call of the safe `UserOperation`.
unsafe extern "C" fn then(
    earlier: *mut c_void,
    later: *mut c_void,
    count: *mut c_int,
    _: *mut mpi::ffi::MPI_Datatype,
) {
    // SAFETY: MPI passes two separate runs of `count` elements.
    let (earlier, later) = unsafe {
        (
            slice::from_raw_parts(earlier.cast::<Affine>(), *count as usize),
            slice::from_raw_parts_mut(later.cast::<Affine>(), *count as usize),
        )
    };
    for (a, b) in earlier.iter().zip(later) {
        *b = [b[0] * a[0], b[0] * a[1] + b[1]];
    }
}

struct State {
    task: Task,
    datatype: UserDatatype,
    op: UnsafeUserOperation,
}

thread_local!(static UNIVERSE: RefCell<Option<Universe>> = const { RefCell::new(None) });

extern "C" fn start(rank: &mut c_int, ranks: &mut c_int) {
    UNIVERSE.set(mpi::initialize());
    let world = SimpleCommunicator::world();
    (*rank, *ranks) = (world.rank(), world.size());
}

extern "C" fn stop() {
    UNIVERSE.take();
}

unsafe extern "C" fn open(task: *mut Task) -> *mut c_void {
    // SAFETY: the benchmark passes a task whose names are C strings, and `then` suits the datatype.
    unsafe {
        let task = *task;
        if CStr::from_ptr(task.operation) != c"allreduce"
            || CStr::from_ptr(task.element) != c"struct"
        {
            return std::ptr::null_mut();
        }
        let datatype = UserDatatype::contiguous(2, &f64::equivalent_datatype());
        Box::into_raw(Box::new(State {
            task,
            datatype,
            op: UnsafeUserOperation::associative(then),
        }))
        .cast()
    }
}

unsafe extern "C" fn repeat(state: *mut c_void, calls: usize) {
    // SAFETY: the state is from `open`, and each of its buffers holds `count` pairs of `f64`.
    unsafe {
        let State { task, datatype, op } = &*state.cast();
        let words = 2 * task.count as usize;
        let input = slice::from_raw_parts(task.input.cast::<f64>(), words);
        let output = slice::from_raw_parts_mut(task.output.cast::<f64>(), words);
        let input = View::with_count_and_datatype(input, task.count, datatype);
        let mut output = MutView::with_count_and_datatype(output, task.count, datatype);
        let world = SimpleCommunicator::world();
        (0..calls).for_each(|_| world.all_reduce_into(&input, &mut output, op));
    }
}

extern "C" fn barrier(_: *mut c_void) {
    SimpleCommunicator::world().barrier();
}

unsafe extern "C" fn close(state: *mut c_void) {
    // SAFETY: the state is from `open`, and is not used again.
    drop(unsafe { Box::from_raw(state.cast::<State>()) });
}

#[unsafe(export_name = "reducible_peer")]
static PEER: Peer = Peer { start, stop, open, repeat, barrier, close };
