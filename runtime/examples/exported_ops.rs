//! Calls exported ops through the MPI library whose path is the argument, as a C program would.

use std::ffi::c_int;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use reducible::ops::{MergeMoments, Moments};
use reducible::{Error, Sum, mpi, reduce_op};

reduce_op! {
    #[laws(assume(associative))]
    op AddModulo { modulus: u64 } (a: u64, b: u64) { (a + b).rem_or(modulus, 0) }

    #[laws(assume(associative))]
    op Better(a: [u64], b: [u64]) { if b[0] > a[0] { b } else { a } }
}

/// A handle goes in a whole register, whether it is an `int` or a pointer.
struct Mpi(Library);

impl Mpi {
    /// Computes `later = op(earlier, later)` on one item of a datatype of `T`.
    unsafe fn reduce<T: reducible::Reducible>(&self, earlier: T, mut later: T, op: usize) -> T {
        type ReduceLocal<T> = unsafe extern "C" fn(&T, &mut T, c_int, usize, usize) -> c_int;
        // SAFETY: this is the function's signature, and the caller has an op on `T`.
        unsafe {
            let reduce_local = self.0.get::<ReduceLocal<T>>(b"MPI_Reduce_local").unwrap();
            assert_eq!(reduce_local(&earlier, &mut later, 1, mpi::datatype::<T>().unwrap(), op), 0);
        }
        later
    }

    unsafe fn free(&self, mut op: usize) {
        // SAFETY: this is the function's signature, on a little-endian machine.
        unsafe {
            assert_eq!(
                self.0.get::<unsafe extern "C" fn(&mut usize) -> c_int>(b"MPI_Op_free").unwrap()(
                    &mut op
                ),
                0
            );
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name an MPI library")?;
    // SAFETY: the signatures are MPI's, and this one thread starts it, uses it and ends it.
    unsafe {
        let library = Mpi(Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL)?);
        library.0.get::<unsafe extern "C" fn(usize, usize) -> c_int>(b"MPI_Init")?(0, 0);

        let export = |modulus| mpi::op::<u64>(AddModulo { modulus });
        let ops = (1..=255).map(export).collect::<Result<Vec<_>, _>>()?;
        assert!(matches!(export(256), Err(Error::Limit(_))));
        for (op, modulus) in ops.into_iter().zip(1..) {
            assert_eq!(library.reduce(1000u64, 234, op), 1234 % modulus);
            library.free(op);
        }
        for modulus in 1..2000 {
            let op = export(modulus)?;
            assert_eq!(library.reduce(1000u64, 234, op), 1234 % modulus);
            library.free(op);
        }
        let rows = mpi::op::<u64>(Better.rows(2))?;
        assert_eq!(library.reduce([1u64, 10, 5, 50], [2, 20, 3, 30], rows), [2, 20, 5, 50]);

        #[cfg(target_arch = "x86_64")]
        {
            let (sum, merge) = (mpi::op::<f64>(Sum)?, mpi::op::<Moments>(MergeMoments)?);
            let empty = [Moments::<f64>::EMPTY; 16];
            // It flushes subnormals, rounds upward, and traps invalid operations.
            std::arch::asm!("ldmxcsr [{}]", in(reg) &0xdf40u32);
            let found = (
                library.reduce([1e-310, 1.0], [1e-310, 1e-30], sum),
                library.reduce(empty, empty, merge),
            );
            std::arch::asm!("ldmxcsr [{}]", in(reg) &0x1f80u32);
            assert_eq!(std::hint::black_box(found), ([1e-310 + 1e-310, 1.0], empty));
        }
        library.0.get::<unsafe extern "C" fn() -> c_int>(b"MPI_Finalize")?();
    }
    println!("the exported ops work");
    Ok(())
}
