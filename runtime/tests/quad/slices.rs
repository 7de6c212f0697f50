//! Every form at every short length, unaligned and in place.

use reducible::__private::QuadForm;
use reducible::Quad;

use crate::operands::{pairs, same};

#[test]
fn any_length_alignment_and_overlap() {
    let rng = &mut fastrand::Rng::with_seed(3);
    for (form, count) in QuadForm::available().flat_map(|form| (0..70).map(move |n| (form, n))) {
        let kernels = [form.add, form.mul, form.minimum, form.maximum];
        let scalars = [Quad::add, Quad::mul, Quad::minimum, Quad::maximum];
        for (kernel, scalar) in kernels.into_iter().zip(scalars) {
            for out in [0, count, 2 * count] {
                let (a, b) = pairs(rng, count);
                let mut want = [&a[..], &b, &vec![Quad::ONE; count + 8]].concat();
                let mut bytes = vec![0];
                bytes.extend(want.iter().flat_map(|number| number.to_ne_bytes()));
                let base = bytes[1..].as_mut_ptr().cast::<Quad>();
                // SAFETY: three runs of `count` follow `base`, and `out` is one of them.
                unsafe { kernel(base.add(out), base, base.add(count), count) };
                (0..count).for_each(|at| want[out + at] = scalar(a[at], b[at]));
                for (&got, want) in bytes[1..].as_chunks().0.iter().zip(want) {
                    assert!(same(Quad::from_ne_bytes(got), want), "{} at {count}", form.name);
                }
            }
        }
    }
}
