//! Built-in ops and `Fieldwise` on derived structs, by every route that a kernel can take.

use std::marker::PhantomData;

use reducible::*;

use crate::harness::{check, check_all, check_case};
use crate::random::{Float, Random, random, structs, zip};

structs! {
    struct Cell {
        #[reduce(sum)] count: u32,
        #[reduce(min)] least: f64,
        #[reduce(logical_or)] wet: bool,
    }

    #[reduce(sum)]
    struct Flat { mass: f32, momentum: [f32; 3], wave: Complex<f32> }

    struct Bounds { #[reduce(min)] low: [f32; 3], #[reduce(max)] high: [f32; 3] }

    struct Mesh {
        #[reduce(fieldwise)] cells: [Cell; 2],
        #[reduce(fieldwise)] bounds: Bounds,
        #[reduce(max)] peak: Flat,
    }

    struct Residual { #[reduce(sum)] norm2: Quad, #[reduce(max)] worst: f64 }

    struct Solver {
        #[reduce(bit_xor)] parity: u8,
        #[reduce(fieldwise)] residuals: [Residual; 2],
        #[reduce(product)] phase: Complex<Quad>,
        #[reduce(min)] step: Quad,
    }

    struct Spectrum {
        #[reduce(replace)] step: u8,
        #[reduce(sum)] power: [f64; 3000],
        #[reduce(max)] peaks: [Quad; 17],
        #[reduce(fieldwise)] cells: [Cell; 40],
    }

    #[reduce(bit_or)]
    struct Mostly { a: u8, #[reduce(no_op)] b: u16, c: u64 }
}

fn cell(a: Cell, b: Cell) -> Cell {
    Cell { count: a.count.wrapping_add(b.count), least: a.least.least(b.least), wet: a.wet | b.wet }
}

fn residual(a: Residual, b: Residual) -> Residual {
    Residual { norm2: a.norm2 + b.norm2, worst: a.worst.greatest(b.worst) }
}

fn bounds(a: Bounds, b: Bounds) -> Bounds {
    Bounds { low: zip(a.low, b.low, f32::least), high: zip(a.high, b.high, f32::greatest) }
}

#[test]
fn each_field_follows_its_rule() {
    check_all(Fieldwise, cell);
    check_all(Fieldwise, bounds);
    check_all(Fieldwise, |a: Mostly, b| Mostly { a: a.a | b.a, b: a.b, c: a.c | b.c });
}

#[test]
fn a_built_in_op_ignores_the_rules() {
    check_all(Max, |a: Cell, b| Cell {
        count: a.count.max(b.count),
        least: a.least.greatest(b.least),
        wet: a.wet | b.wet,
    });
    check_all(Sum, |a: Residual, b| Residual {
        norm2: a.norm2 + b.norm2,
        worst: a.worst + b.worst,
    });
}

#[test]
fn equal_leaves_with_one_rule_are_flat_lanes() {
    let sum = |a: Flat, b: Flat| Flat {
        mass: a.mass + b.mass,
        momentum: zip(a.momentum, b.momentum, |a, b| a + b),
        wave: a.wave + b.wave,
    };
    check_all(Fieldwise, sum);
    check_all(Sum, sum);
    let flat = [<Fieldwise as Op<Flat>>::LANES, <Min as Op<[Bounds; 2]>>::LANES];
    assert!(flat.iter().all(Option::is_some));
    let mixed = [<Fieldwise as Op<Bounds>>::LANES, <Product as Op<Flat>>::LANES];
    assert!(mixed.iter().all(Option::is_none));
}

#[test]
fn structs_nest() {
    check_all(Fieldwise, |a: Mesh, b| Mesh {
        cells: zip(a.cells, b.cells, cell),
        bounds: bounds(a.bounds, b.bounds),
        peak: Flat {
            mass: a.peak.mass.greatest(b.peak.mass),
            momentum: zip(a.peak.momentum, b.peak.momentum, f32::greatest),
            wave: Max.combine(a.peak.wave, b.peak.wave),
        },
    });
}

#[test]
fn quads_reach_their_kernels_inside_structs() {
    check_all(Fieldwise, residual);
    check(Fieldwise, Solver::random, |a, b| Solver {
        parity: a.parity ^ b.parity,
        residuals: zip(a.residuals, b.residuals, residual),
        phase: Product.combine(a.phase, b.phase),
        step: a.step.least(b.step),
    });
    let solver = [<Fieldwise as Op<Solver>>::BATCHED, <Fieldwise as Op<Solver>>::COSTLY];
    let cell = [<Fieldwise as Op<Cell>>::BATCHED, <Fieldwise as Op<Cell>>::COSTLY];
    assert_eq!((solver, cell), ([true; 2], [false; 2]));
}

#[test]
fn elements_may_be_large() {
    check(Fieldwise, Spectrum::random, |a, b| Spectrum {
        step: b.step,
        power: zip(a.power, b.power, |a, b| a + b),
        peaks: zip(a.peaks, b.peaks, Quad::greatest),
        cells: zip(a.cells, b.cells, cell),
    });
}

#[test]
fn kernels_keep_huge_elements_off_the_stack() {
    const N: usize = 1 << 17;

    #[derive(Clone, Copy, Reducible)]
    struct Grid(#[reduce(sum)] [f64; N], #[reduce(max)] u8);

    #[derive(Clone, Copy, Reducible)]
    #[reduce(choose(max(1)))]
    struct Finest([f64; N], u8);

    fn reduce<T: Reducible, O: Op<T>>(op: O, fill: impl Fn(&mut T, u8)) -> Box<[T]> {
        let [mut a, b] = [1, 2].map(|value| {
            // SAFETY: both types admit zeros.
            let mut run = unsafe { Box::<[T]>::new_zeroed_slice(2).assume_init() };
            run.iter_mut().for_each(|it| fill(it, value));
            run
        });
        let out = a.as_mut_ptr();
        // SAFETY: two runs of two.
        unsafe { op.kernel(out, out, b.as_ptr(), 2) };
        a
    }

    let on_a_small_stack = || {
        let grid = |it: &mut Grid, value: u8| (it.0[N - 1], it.1) = (value.into(), value);
        let last = |run: Box<[Grid]>| (run[1].0[N - 1], run[1].1);
        assert_eq!(last(reduce(Fieldwise, grid)), (3.0, 2));
        assert_eq!(last(reduce(Min, grid)), (1.0, 1));
        assert_eq!(last(reduce(Replace, grid)), (2.0, 2));
        let finest = |it: &mut Finest, value: u8| (it.0[N - 1], it.1) = (value.into(), value);
        assert_eq!(reduce(Fieldwise, finest)[1].0[N - 1], 2.0);
    };
    let thread = std::thread::Builder::new().stack_size(256 << 10);
    thread.spawn(on_a_small_stack).unwrap().join().unwrap();
}

#[test]
fn structs_may_be_generic() {
    #[derive(Clone, Copy, Debug, Reducible)]
    struct Span<T, const N: usize = 2>(#[reduce(min)] [T; N], #[reduce(sum)] T)
    where
        T: Copy;

    check(
        Fieldwise,
        |rng| Span::<i16, 3>(random(rng), random(rng)),
        |a, b| Span(zip(a.0, b.0, Ord::min), a.1.wrapping_add(b.1)),
    );
    check(
        Fieldwise,
        |rng| Span::<Quad>(random(rng), random(rng)),
        |a, b| Span(zip(a.0, b.0, Quad::least), a.1 + b.1),
    );

    // Generic code states only what it needs of the leaves.
    fn double<T: Reducible>(span: Span<T>) -> Span<T>
    where
        Sum: Op<T>,
    {
        Op::<Span<T>>::combine(Sum, span, span)
    }
    assert_eq!(double(Span([1, 2], 3)).0, [2, 4]);
}

#[test]
fn a_marker_needs_no_rule_and_its_parameter_need_not_be_an_element() {
    #[derive(Clone, Copy, Debug)]
    struct Metres;

    #[derive(Clone, Copy, Debug, Reducible)]
    struct Length<Unit>(#[reduce(sum)] f64, PhantomData<Unit>);

    let metres = |value| Length::<Metres>(value, PhantomData);
    check_case(Fieldwise, metres(1.0), metres(2.0), metres(3.0));
    check_case(Max, metres(1.0), metres(2.0), metres(2.0));
}

#[test]
fn a_rule_may_be_a_parameter() {
    #[derive(Clone, Copy, Debug, Reducible)]
    struct By<O>(#[reduce(O)] u8, PhantomData<O>);

    let by = |value| By::<Product>(value, PhantomData);
    check_case(Fieldwise, by(3), by(5), by(15));
}

#[test]
fn laws_and_identity_follow_from_the_fields() {
    structs! {
        struct Strict { #[reduce(Ordered(sum))] a: f64, #[reduce(reducible::Max)] b: u8 }
    }
    let laws = |associative, commutative| Laws { associative, commutative };
    assert_eq!(<Fieldwise as Op<Cell>>::LAWS, Laws::EXACT);
    assert_eq!(<Fieldwise as Op<Residual>>::LAWS, laws(Law::UpToRounding, Law::Exact));
    assert_eq!(<Fieldwise as Op<Mostly>>::LAWS, laws(Law::Exact, Law::Unclaimed));
    assert_eq!(<Fieldwise as Op<Strict>>::LAWS, Laws::NONE);
    check_all(Fieldwise, |a: Strict, b| Strict { a: a.a + b.a, b: a.b.max(b.b) });
    assert_eq!(Fieldwise::identity(), Some(Cell { count: 0, least: f64::INFINITY, wet: false }));
    assert_eq!(Fieldwise::identity(), None::<Mostly>);
}

#[test]
fn the_fingerprint_covers_the_rules_and_the_keys() {
    macro_rules! fingerprint {
        ($($definition:tt)*) => {{
            structs!($($definition)*);
            <Fieldwise as Op<S>>::FINGERPRINT.part(S::SHAPE.fingerprint).0
        }};
    }
    let all = [
        fingerprint!(
            #[reduce(sum)]
            struct S {
                a: u8,
                b: u8,
            }
        ),
        fingerprint!(
            #[reduce(sum)]
            struct S {
                a: u8,
                b: i8,
            }
        ),
        fingerprint!(
            #[reduce(sum)]
            struct S {
                a: u8,
                c: u8,
            }
        ),
        fingerprint!(
            #[reduce(sum)]
            struct S {
                a: u8,
                #[reduce(max)]
                b: u8,
            }
        ),
        fingerprint!(
            #[reduce(sum)]
            struct S {
                #[reduce(max)]
                a: u8,
                b: u8,
            }
        ),
        fingerprint!(
            #[reduce(choose(min(a), min(b)))]
            struct S {
                a: u8,
                b: u8,
            }
        ),
        fingerprint!(
            #[reduce(choose(min(b), min(a)))]
            struct S {
                a: u8,
                b: u8,
            }
        ),
        fingerprint!(
            #[reduce(choose(min(a), max(b)))]
            struct S {
                a: u8,
                b: u8,
            }
        ),
    ];
    assert_eq!(std::collections::HashSet::from(all).len(), all.len());
    assert_eq!(
        all[0],
        fingerprint!(
            #[reduce(sum)]
            struct S {
                a: u8,
                b: u8,
            }
        )
    );
}
