//! Every form at every short length, unaligned and in place.

use reducible::__private::{QuadColumn, QuadForm};
use reducible::Quad;

use crate::operands::{any, pairs, partner, same};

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

/// A third operand that often cancels the product, wholly or in part.
fn addend(rng: &mut fastrand::Rng, a: Quad, b: Quad) -> Quad {
    if rng.u8(..8) == 0 { any(rng) } else { partner(rng, a * b) }
}

/// Dividends and squares whose results are exact, or as near halfway as a quad allows.
fn hard(rng: &mut fastrand::Rng, a: Quad, b: Quad) -> Quad {
    let short = |x: Quad| Quad::from_bits(x.to_bits() & (u128::MAX << 57));
    match rng.u8(..8) {
        0 => short(a) * short(b),
        1 => short(a) * short(a),
        2 => a.mul_add(b, (a.next_up() - a) * b / Quad::from(2)),
        3 => a * a.next_up(),
        4 => b,
        _ => a,
    }
}

#[test]
fn every_form_converts_integers() {
    let rng = &mut fastrand::Rng::with_seed(6);
    let near_powers =
        (0..64).flat_map(|bit| [-1, 0, 1].map(|step| (1u64 << bit).wrapping_add_signed(step)));
    let words = near_powers.chain((0..999).map(|_| rng.u64(..) >> rng.u32(..64)));
    let words: Vec<_> = words.flat_map(|word| [word, word.wrapping_neg()]).collect();
    let column = QuadColumn { start: words.as_ptr().cast_mut().cast(), stride: 8 };
    for form in QuadForm::available() {
        let [mut unsigned, mut signed] = [(); 2].map(|()| vec![Quad::NAN; words.len()]);
        for (kernel, out) in
            [(form.columns.from_u64, &mut unsigned), (form.columns.from_i64, &mut signed)]
        {
            // SAFETY: both columns are that long, and apart.
            unsafe {
                kernel(&[QuadColumn::of(out.as_mut_ptr()), column, column, column], words.len())
            };
        }
        for (at, &word) in words.iter().enumerate() {
            let wanted = [Quad::from(word), Quad::from(word as i64)].map(Quad::to_bits);
            assert_eq!(
                [unsigned[at], signed[at]].map(Quad::to_bits),
                wanted,
                "{} {word}",
                form.name
            );
        }
    }
}

/// The scalar methods are checked against libgcc and glibc. `QUAD_OPERANDS` sets the length.
#[test]
fn every_form_has_the_bits_of_the_scalar_methods() {
    let total = std::env::var("QUAD_OPERANDS").map_or(3e4, |count| count.parse().unwrap());
    let rng = &mut fastrand::Rng::with_seed(5);
    for _ in (0..total as usize).step_by(100) {
        let count = rng.usize(..=200);
        let (a, b) = pairs(rng, count);
        let a: Vec<_> = a.iter().zip(&b).map(|(&a, &b)| hard(rng, a, b)).collect();
        let c: Vec<_> = a.iter().zip(&b).map(|(&a, &b)| addend(rng, a, b)).collect();
        for form in QuadForm::available() {
            let flag = |holds: bool| Quad::from_ne_bytes([holds.into(); 16]);
            type Method<'a> = &'a dyn Fn(Quad, Quad, Quad) -> Quad;
            let cases: [(_, Method); _] = [
                (form.columns.add, &|a, b, _| a + b),
                (form.columns.sub, &|a, b, _| a - b),
                (form.columns.mul, &|a, b, _| a * b),
                (form.columns.div, &|a, b, _| a / b),
                (form.columns.min, &|a, b, _| a.minimum(b)),
                (form.columns.max, &|a, b, _| a.maximum(b)),
                (form.columns.sqrt, &|a, _, _| a.sqrt()),
                (form.columns.mul_add, &Quad::mul_add),
                (form.columns.lt, &|a, b, _| flag(a < b)),
                (form.columns.le, &|a, b, _| flag(a <= b)),
                (form.columns.equal, &|a, b, _| flag(a == b)),
            ];
            for (case, (kernel, scalar)) in cases.into_iter().enumerate() {
                // The output lies over the first operand, in pairs with the third.
                let mut pairs: Vec<_> = a.iter().zip(&c).map(|(&a, &c)| [a, c]).collect();
                let x = QuadColumn { start: pairs.as_mut_ptr().cast(), stride: 32 };
                let z = QuadColumn { start: x.start.wrapping_add(16), ..x };
                // SAFETY: each column holds `count` numbers.
                unsafe { kernel(&[x, x, QuadColumn::of(b.as_ptr()), z], count) };
                for (at, pair) in pairs.into_iter().enumerate() {
                    let operands = [a[at], b[at], c[at]].map(Quad::to_bits);
                    let want = [scalar(a[at], b[at], c[at]), c[at]].map(Quad::to_bits);
                    assert_eq!(pair.map(Quad::to_bits), want, "{} {case} {operands:x?}", form.name);
                }
            }
        }
    }
}
