//! The Rust side of `main.c`. Building it needs no MPI.

use std::ffi::c_int;

use reducible::{Quad, Result, Sum, mpi};

/// Prints an error, and gives the status that C expects.
fn status(work: impl FnOnce() -> Result<()>) -> c_int {
    work().map_or_else(
        |error| {
            eprintln!("{error}");
            1
        },
        |()| 0,
    )
}

// ANCHOR: export
/// Makes an `MPI_Datatype` for `__float128`, and an `MPI_Op` that sums it.
///
/// # Safety
///
/// This thread may call MPI.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quad_handles(datatype: &mut usize, sum: &mut usize) -> c_int {
    status(|| {
        // SAFETY: the caller's promise.
        (*datatype, *sum) = unsafe { (mpi::datatype::<Quad>()?, mpi::op::<Quad>(Sum)?) };
        Ok(())
    })
}
// ANCHOR_END: export

/// Adds every rank's `share` to rank 0's `total` by one-sided accumulates, which MPI can't do for a
/// `__float128`.
///
/// # Safety
///
/// `comm` is a communicator, and this thread may call MPI.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn quad_accumulate(comm: usize, share: &Quad, total: &mut Quad) -> c_int {
    status(|| {
        // SAFETY: the caller's promise. The job ends below.
        let world = unsafe { mpi::adopt(comm) }?;
        let mut window = world.window(vec![*total])?;
        window.fence(|epoch| epoch.accumulate(&[*share], 0, 0, Sum))?;
        *total = window.local()?[0];
        drop(window);
        world.finish()
    })
}
