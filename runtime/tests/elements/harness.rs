//! Runs a kernel at every level, length and overlap, and compares its bytes with an oracle's.

use std::fmt::Debug;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use fastrand::Rng;
use reducible::__private::{Kind, Leaf, Level, Shape};
use reducible::{Op, Quad, Reducible};

/// Around each vector width and unrolled width, for lanes of 1 to 16 bytes, and each threshold.
const LENGTHS: [usize; 28] = [
    0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 67, 127, 128, 129, 255, 256,
    257, 513, 577, 2115,
];

/// Longer runs of large elements would only be slow.
const MOST_BYTES: usize = 48 << 10;

/// Fills the padding, and one element on each side of a run.
const UNTOUCHED: u8 = 0xa5;

/// The level is global, so one check runs at a time.
static LEVEL: Mutex<()> = Mutex::new(());

/// Where each scalar lies in an element, and whether it is a float.
pub fn scalars(shape: &Shape, at: usize, found: &mut Vec<(Range<usize>, bool)>) {
    let (middle, end) = (at + shape.size / 2, at + shape.size);
    match shape.kind {
        Kind::Leaf(Leaf::F32 | Leaf::F64 | Leaf::Quad) => found.push((at..end, true)),
        Kind::Leaf(Leaf::ComplexF32 | Leaf::ComplexF64 | Leaf::ComplexQuad) => {
            found.extend([(at..middle, true), (middle..end, true)]);
        }
        Kind::Leaf(_) | Kind::Enum(_) => found.push((at..end, false)),
        Kind::Array { item, len } => {
            (0..len).for_each(|index| scalars(item, at + index * item.size, found));
        }
        Kind::Struct(fields) => {
            fields.iter().for_each(|field| scalars(field.shape, at + field.offset, found));
        }
    }
}

fn is_nan(float: &[u8]) -> bool {
    match float.len() {
        4 => f32::from_ne_bytes(float.try_into().unwrap()).is_nan(),
        8 => f64::from_ne_bytes(float.try_into().unwrap()).is_nan(),
        _ => Quad::from_ne_bytes(float.try_into().unwrap()).is_nan(),
    }
}

/// The bytes of a run of elements, with `UNTOUCHED` as their padding.
struct Image {
    bytes: Vec<u8>,
    size: usize,
    scalars: Vec<(Range<usize>, bool)>,
}

impl Image {
    fn of<T: Reducible>(values: &[T]) -> Self {
        let size = size_of::<T>();
        let mut image = Self { bytes: vec![UNTOUCHED; size_of_val(values)], size, scalars: vec![] };
        scalars(T::SHAPE, 0, &mut image.scalars);
        for start in (0..values.len()).map(|index| index * size) {
            for (scalar, _) in &image.scalars {
                let at = start + scalar.start;
                // SAFETY: the scalar is inside both runs.
                unsafe {
                    let from = values.as_ptr().cast::<u8>().add(at);
                    from.copy_to(image.bytes.as_mut_ptr().add(at), scalar.len());
                }
            }
        }
        image
    }

    /// The first element of `found` whose bytes differ, but for which NaN they hold.
    fn first_difference(&self, found: &[u8]) -> Option<usize> {
        let pairs = found.chunks(self.size.max(1)).zip(self.bytes.chunks(self.size.max(1)));
        pairs.enumerate().filter(|(_, (a, b))| a != b).find_map(|(index, (found, wanted))| {
            let mut found = found.to_vec();
            for (float, _) in self.scalars.iter().filter(|(_, is_float)| *is_float) {
                if is_nan(&found[float.clone()]) && is_nan(&wanted[float.clone()]) {
                    found[float.clone()].copy_from_slice(&wanted[float.clone()]);
                }
            }
            (found != wanted).then_some(index)
        })
    }
}

/// A run between two guard elements.
struct Run<T>(Vec<MaybeUninit<T>>);

impl<T> Run<T> {
    fn new(count: usize, image: Option<&Image>) -> Self {
        let mut run = Self(Box::new_uninit_slice(count + 2).into_vec());
        // SAFETY: all of this is inside the allocation, and the image is at least as long.
        unsafe {
            run.0.as_mut_ptr().write_bytes(UNTOUCHED, count + 2);
            if let Some(image) = image {
                image.bytes.as_ptr().copy_to(run.start().cast(), count * size_of::<T>());
            }
        }
        run
    }

    fn start(&mut self) -> *mut T {
        self.0.as_mut_ptr().wrapping_add(1).cast()
    }

    #[track_caller]
    fn bytes(&self) -> &[u8] {
        // SAFETY: every byte was initialised, and a kernel writes only leaves.
        let all: &[u8] =
            unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), size_of_val(&self.0[..])) };
        let inside = size_of::<T>()..all.len() - size_of::<T>();
        let mut guards = all[..inside.start].iter().chain(&all[inside.end..]);
        assert!(guards.all(|&byte| byte == UNTOUCHED), "a kernel wrote outside its run");
        &all[inside]
    }
}

/// Checks that the two have the same bits, but for which NaN they hold.
#[track_caller]
pub fn assert_same<T: Reducible + Debug>(found: T, wanted: T) {
    let difference = Image::of(&[wanted]).first_difference(&Image::of(&[found]).bytes);
    assert!(difference.is_none(), "found {found:?}, wanted {wanted:?}");
}

/// Checks `combine` and the kernel against the oracle, on random operands.
#[track_caller]
pub fn check<T: Reducible + Debug, O: Op<T>>(
    op: O,
    mut random: impl FnMut(&mut Rng) -> T,
    oracle: impl Fn(T, T) -> T,
) {
    let mut rng = Rng::with_seed(7);
    let count = (MOST_BYTES / size_of::<T>().max(1)).clamp(3, LENGTHS[LENGTHS.len() - 1]);
    let [a, b] = [(); 2].map(|()| (0..count).map(|_| random(&mut rng)).collect::<Vec<_>>());
    let apply = |f: &dyn Fn(T, T) -> T, later: &[T]| -> Vec<T> {
        a.iter().zip(later).map(|(&a, &b)| f(a, b)).collect()
    };
    let wanted = apply(&oracle, &b);
    let combined = Image::of(&apply(&|a, b| op.combine(a, b), &b));
    if let Some(at) = Image::of(&wanted).first_difference(&combined.bytes) {
        assert_same(op.combine(a[at], b[at]), wanted[at]);
    }
    check_kernel(op, &a, &b, &wanted, &apply(&oracle, &a));
}

/// Checks the kernel against `combine`, on few enough operands for a slow op.
#[track_caller]
pub fn check_sample<T: Reducible + Debug, O: Op<T>>(op: O, mut random: impl FnMut(&mut Rng) -> T) {
    let (mut rng, count) = (Rng::with_seed(7), (2080 / size_of::<T>()).clamp(2, 129));
    let count = if size_of::<T>() < 1024 { count.max(9) } else { count };
    let [a, b] = [(); 2].map(|()| (0..count).map(|_| random(&mut rng)).collect::<Vec<_>>());
    let with =
        |later: &[T]| a.iter().zip(later).map(|(&a, &b)| op.combine(a, b)).collect::<Vec<_>>();
    check_kernel(op, &a, &b, &with(&b), &with(&a));
}

/// Checks one pair of operands in every lane.
#[track_caller]
pub fn check_case<T: Reducible + Debug, O: Op<T>>(op: O, a: T, b: T, wanted: T) {
    assert_same(op.combine(a, b), wanted);
    check_kernel(op, &[a; 67], &[b; 67], &[wanted; 67], &[op.combine(a, a); 67]);
}

#[track_caller]
fn check_kernel<T: Reducible + Debug>(
    op: impl Op<T>,
    earlier: &[T],
    later: &[T],
    wanted: &[T],
    wanted_with_itself: &[T],
) {
    let [a, b, combined, doubled] = [earlier, later, wanted, wanted_with_itself].map(Image::of);
    let _only_check = LEVEL.lock().unwrap_or_else(PoisonError::into_inner);
    for level in Level::supported() {
        assert_eq!(level.select(), level);
        for count in LENGTHS.into_iter().filter(|&count| count <= earlier.len()) {
            // Which of the three runs are the output, the earlier input and the later input.
            for roles @ [out, left, right] in
                [[2, 0, 1], [0, 0, 1], [1, 0, 1], [0, 0, 0], [2, 0, 0]]
            {
                let mut runs = [Some(&a), Some(&b), None].map(|image| Run::<T>::new(count, image));
                let starts = runs.each_mut().map(Run::start);
                // SAFETY: each run holds `count` elements, and the inputs hold values.
                unsafe { op.kernel(starts[out], starts[left], starts[right], count) };
                let wanted = if left == right { &doubled } else { &combined };
                if let Some(at) = wanted.first_difference(runs[out].bytes()) {
                    let (earlier, later) = (earlier[at], [earlier, later][right][at]);
                    panic!(
                        "{level:?}, {roles:?}: {at} of {count} is wrong: {earlier:?}, {later:?}"
                    );
                }
                for (input, image) in [(0, &a), (1, &b)].into_iter().filter(|it| it.0 != out) {
                    assert!(image.bytes.starts_with(runs[input].bytes()), "an input changed");
                }
            }
        }
    }
}

/// Checks the identity and each law that is claimed to be exact.
#[track_caller]
pub fn check_laws<T: Reducible + Debug, O: Op<T>>(op: O, mut random: impl FnMut(&mut Rng) -> T) {
    let mut rng = Rng::with_seed(11);
    for _ in 0..200 {
        let [a, b, c] = [(); 3].map(|()| random(&mut rng));
        if O::LAWS.associative == reducible::Law::Exact {
            assert_same(op.combine(op.combine(a, b), c), op.combine(a, op.combine(b, c)));
        }
        if O::LAWS.commutative == reducible::Law::Exact {
            assert_same(op.combine(a, b), op.combine(b, a));
        }
        if let Some(identity) = O::identity() {
            assert_same(op.combine(identity, a), a);
            assert_same(op.combine(a, identity), a);
        }
    }
}

/// [`check`] and [`check_laws`], on values of a type that can make its own.
#[track_caller]
pub fn check_all<T: Reducible + Debug + crate::random::Random, O: Op<T>>(
    op: O,
    oracle: impl Fn(T, T) -> T,
) {
    check(op, T::random, oracle);
    check_laws(op, T::random);
}
