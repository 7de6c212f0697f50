//! Kernels on runs of numbers: `out[i] = a[i] op b[i]`.

use super::Quad;

macro_rules! kernels {
    ($($name:ident),*) => {$(
        #[doc = concat!("`out[i] = a[i].", stringify!($name), "(b[i])` for each `i` below `count`.")]
        ///
        /// # Safety
        ///
        /// Each pointer is valid for `count` elements, at any alignment. `out` equals an input or
        /// does not overlap it.
        pub unsafe fn $name(out: *mut Quad, a: *const Quad, b: *const Quad, count: usize) {
            for index in 0..count {
                // SAFETY: `index` is inside all three runs.
                unsafe {
                    let (a, b) = (a.add(index).read_unaligned(), b.add(index).read_unaligned());
                    out.add(index).write_unaligned(a.$name(b));
                }
            }
        }
    )*};
}

kernels!(add, mul, minimum, maximum);
