//! Folds of one array: locally against the contract's tree, and over the ranks against the local call.

use std::fmt::Debug;

use fastrand::Rng;
use reducible::__private::Level;
use reducible::ops::{MergeMoments, Moments};
use reducible::{Comm, Complex, Error, Fieldwise, Loc, Max, MinLoc, Number, Op, Ordered, Product};
use reducible::{Quad, Reducible, Replace, Result, Sum, dot, fold};

use crate::model::{Grouping, Join, Span, WideSpan, tree, tree_or_fold};

cases!(any_split_gives_the_local_bits, splits_that_repeat_and_change, nonblocking_folds_overlap, traffic_is_logarithmic);

/// Zero is none of its values.
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[repr(i8)]
enum Sign {
    Minus = -1,
    Plus = 1,
}

/// Of both signs and many sizes, so that any other grouping rounds differently.
fn floats(rng: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| (rng.f64() - 0.5) * f64::from(1 << rng.u32(..12))).collect()
}

fn map<T>(floats: &[f64], convert: impl Fn(f64) -> T) -> Vec<T> {
    floats.iter().copied().map(convert).collect()
}

fn quad(x: f64) -> Quad {
    Quad::from(x) / Quad::from(3)
}

fn spans(count: usize) -> Vec<Span> {
    (0..count).map(|at| Span::new(at..=at, 0)).collect()
}

fn follows_the_contract<T: Reducible + PartialEq + Debug>(values: &[T], op: impl Op<T>) {
    let expected = (!values.is_empty()).then(|| tree_or_fold(values, op));
    assert_eq!(fold(values, op), expected, "{} at {:?}", values.len(), Level::current());
}

fn sums_its_products<T: Number + PartialEq + Debug>(a: &[T], b: &[T]) {
    let products = Vec::from_iter(a.iter().zip(b).map(|(&a, &b)| Product.combine(a, b)));
    let expected = if a.is_empty() { T::ZERO } else { tree(&products, Sum) };
    assert_eq!(dot(a, b).unwrap(), expected, "{} at {:?}", a.len(), Level::current());
}

#[test]
fn local_folds_follow_the_contract_at_every_level() {
    let rng = &mut Rng::with_seed(15);
    let edges = (7..14).flat_map(|twos| [(1 << twos) - 1, 1 << twos, (1 << twos) + 1, 3 << (twos - 1)]);
    for (level, count) in Level::supported().flat_map(|level| (0..70).chain(edges.clone()).map(move |count| (level, count))) {
        level.select();
        let (x, y) = (floats(rng, count), floats(rng, count));
        follows_the_contract(&x, Sum);
        follows_the_contract(&x, Max);
        follows_the_contract(&x, Ordered(Sum));
        follows_the_contract(&map(&x, |x| x as f32), Sum);
        follows_the_contract(&map(&x, |x| x.to_bits() as u8), Sum);
        follows_the_contract(&map(&x, f64::to_bits), Grouping);
        follows_the_contract(&map(&x, quad), Sum);
        follows_the_contract(&map(&x, Moments::from), MergeMoments);
        follows_the_contract(&map(&x, |value| Loc { value, index: value as u8 }), MinLoc);
        let wide = |span| WideSpan { span, weight: Quad::ONE + quad(1e-5 * f64::from(span.first)) };
        follows_the_contract(&Vec::from_iter(spans(count).into_iter().map(wide)), Fieldwise);
        follows_the_contract(&map(&x[..count.min(70)], |x| [x; 33]), Sum);
        follows_the_contract(&map(&x[..count.min(70)], |x| [x; 600]), Sum);
        follows_the_contract(&map(&x, |_| [0u8; 0]), Sum);
        sums_its_products(&x, &y);
        sums_its_products(&map(&x, quad), &map(&y, quad));
        sums_its_products(&map(&x, |x| Complex::new(x, 1.0)), &map(&y, |y| Complex::new(0.3, y)));
    }
    assert!(matches!(dot(&[1, 2], &[3]), Err(Error::InvalidArgument(_))));
}

/// This rank's part of a random split. About a third of the parts are empty.
fn part(world: &Comm, rng: &mut Rng, count: usize) -> std::ops::Range<usize> {
    let mut cuts = vec![0, count];
    while cuts.len() <= world.size() {
        let fresh = rng.usize(..=count);
        cuts.push([fresh, fresh >> 4 << 4, cuts[rng.usize(..cuts.len())]][rng.usize(..3)]);
    }
    cuts.sort();
    cuts[world.rank()]..cuts[world.rank() + 1]
}

fn any_split_gives_the_local_bits(world: &Comm) -> Result<()> {
    let rng = &mut Rng::with_seed(world.size() as u64);
    for count in [0, 1, 2, world.size(), 64, rng.usize(..200), rng.usize(1000..2000)] {
        let (x, mine) = (floats(rng, count), part(world, rng, count));
        macro_rules! check {
            ($($whole:expr, $op:expr;)*) => {$(
                let whole = $whole;
                assert_eq!(world.fold(&whole[mine.clone()], $op)?, fold(&whole, $op), "{mine:?} of {count}");
            )*};
        }
        check! {
            map(&x, |x| x as f32), Sum;
            map(&x, quad), Sum;
            map(&x, Moments::from), MergeMoments;
            spans(count), Join;
            map(&x, f64::to_bits), Grouping;
            map(&x, f64::to_bits), Ordered(Grouping);
            map(&x, |x| x > 1000.0), Max;
            map(&x, |x| (if x < 0.0 { Sign::Minus } else { Sign::Plus }, [Moments::from(x); 2])), Replace;
            map(&x[..], |_| [0u8; 0]), Sum;
        }
        let y = floats(rng, count);
        assert_eq!(world.dot(&x[mine.clone()], &y[mine])?, dot(&x, &y)?);
    }
    // Totals too long for one frame.
    let (whole, mine) = (map(&floats(rng, 23), |x| [x; 2500]), part(world, rng, 23));
    assert!(world.fold(&whole[mine.clone()], Sum)? == fold(&whole, Sum));
    assert!(world.fold(&whole[mine], Ordered(Sum))? == fold(&whole, Ordered(Sum)));
    Ok(())
}

fn nonblocking_folds_overlap(world: &Comm) -> Result<()> {
    let rng = &mut Rng::with_seed(world.size() as u64);
    let (x, mine) = (floats(rng, 777), part(world, rng, 777));
    let mine = &x[mine];
    let mut refused = world.idot(vec![1.0], Vec::new()).unwrap_err();
    assert_eq!(refused.take_buffer(), Some(vec![1.0]));
    assert!(matches!(world.dot(&[1], &[]), Err(Error::InvalidArgument(_))));
    world.scope(|scope| {
        let sum = world.ifold(mine.to_vec(), Sum)?;
        let ordered = world.ifold(scope.lend(mine), Ordered(Sum))?;
        let square = world.idot(scope.lend(mine), scope.lend(mine))?;
        let nothing = world.ifold(Vec::<u8>::new(), Max)?;
        assert_eq!(world.fold(mine, Max)?, fold(&x, Max));
        assert_eq!(square.wait()?.1, dot(&x, &x)?);
        assert_eq!(nothing.wait()?.1, None);
        assert_eq!(ordered.wait()?.1, fold(&x, Ordered(Sum)));
        assert_eq!(sum.wait()?, (mine.to_vec(), fold(&x, Sum)));
        Ok(())
    })
}

/// A split is repeated until the ranks rely on it. Then it changes, though most keep their lengths.
fn splits_that_repeat_and_change(world: &Comm) -> Result<()> {
    let (world, rng) = (&world.dup()?, &mut Rng::with_seed(world.size() as u64));
    let mut lengths = Vec::from_iter((0..world.size()).map(|_| rng.usize(..40)));
    for change in 0..3 {
        let start: usize = lengths[..world.rank()].iter().sum();
        let mut messages = Vec::new();
        for _ in 0..11 {
            let whole = Vec::from_iter((0..lengths.iter().sum()).map(|_| rng.u64(..)));
            let before = world.traffic().messages_sent;
            assert_eq!(world.fold(&whole[start..][..lengths[world.rank()]], Grouping)?, fold(&whole, Grouping));
            messages.push(world.traffic().messages_sent - before);
        }
        assert_eq!(messages[0], 2 * messages[10], "a new split takes two passes, and a known one takes one");
        lengths[change * (world.size() - 1) / 2] += 1;
    }
    Ok(())
}

fn traffic_is_logarithmic(world: &Comm) -> Result<()> {
    for count in [101, 30_001] {
        let before = world.traffic();
        let total = world.fold(&vec![[1u64; 5]; count], Sum)?;
        assert_eq!(total, Some([(count * world.size()) as u64; 5]));
        // Two headings, and two totals for each height, at each step. Or one total to a follower.
        let (steps, heights) = (world.size().ilog2() + 1, (count * world.size()).ilog2() + 1);
        let most = u64::from(steps * 2 * (32 + heights * 40)) + 104 * world.size().min(16) as u64;
        let sent = world.traffic().bytes_sent - before.bytes_sent;
        assert!(sent <= most && (sent > 0 || world.size() == 1), "{sent} bytes for {count}");
    }
    Ok(())
}

/// The middle part has 34 subtrees, which is more than a packet holds.
#[test]
fn totals_that_overflow_a_packet() {
    let whole = Vec::from_iter(0..(1 << 18) + 5);
    reducible::threads(3, |world| {
        let mine = &whole[[0, 1, (1 << 18) - 1][world.rank()]..[1, (1 << 18) - 1, whole.len()][world.rank()]];
        assert_eq!(world.fold(mine, Grouping)?, Some(tree(&whole, Grouping)));
        Ok(())
    })
    .unwrap();
}

#[test]
fn ranks_that_disagree_get_an_error() {
    let outcome = reducible::threads(3, |world| match world.rank() {
        1 => world.fold(&[1.0], Max),
        _ => world.fold(&[1.0], Sum),
    });
    assert!(matches!(outcome, Err(Error::Mismatch(_))), "{outcome:?}");
}
