//! Every built-in op on every kind of element, and the inputs that other libraries got wrong, through
//! every call that reduces.

use std::fmt::Debug;

use reducible::ops::{ExactSum, MergeMoments, Moments};
use reducible::*;

use crate::model::{Hosts, left_fold, tree_or_fold};

cases!(integers, floats_and_the_rest, inputs_that_other_libraries_got_wrong);

/// Fills the widest vector, and leaves a tail.
const LEN: usize = 67;

/// Equality that tells the zeros apart and lets NaN equal itself.
fn text(value: &dyn Debug) -> String {
    format!("{value:?}")
}

/// The grouping that a route promises.
enum Promise {
    Tree,
    Fold,
    Prefix(usize),
}

fn routes<T: Reducible, O: Op<T>>(
    world: &Comm,
    mine: &[T],
    op: O,
) -> Result<Vec<(&'static str, Promise, Vec<T>)>> {
    let (rank, size) = (world.rank(), world.size());
    let [mut all, mut rooted, mut block, mut scan, mut exscan, mut received] =
        std::array::from_fn(|_| mine.to_vec());
    world.allreduce(mine, &mut all, op)?;
    world.reduce(mine, &mut rooted, op, size - 1)?;
    world.reduce_scatter_block(&mine.repeat(size), &mut block, op)?;
    world.scan(mine, &mut scan, op)?;
    world.exscan(mine, &mut exscan, op)?;
    let mut results = vec![
        ("allreduce", Promise::Tree, all),
        ("reduce_scatter_block", Promise::Tree, block),
        ("scan", Promise::Prefix(rank + 1), scan),
        ("exscan", Promise::Prefix(rank.max(1)), exscan),
    ];
    if rank == size - 1 {
        results.push(("reduce", Promise::Tree, rooted));
    }
    // Rank 0's window starts as its own input, so the op needs no identity.
    let mut window = world.window(mine.to_vec())?;
    window.fence(|epoch| if rank == 0 { Ok(()) } else { epoch.accumulate(mine, 0, 0, op) })?;
    if rank == 0 {
        results.push(("accumulate", Promise::Fold, window.local()?.to_vec()));
        (1..size).try_for_each(|from| world.recv_reduce(&mut received, from, 0, op).map(drop))?;
        results.push(("recv_reduce", Promise::Fold, received));
    } else {
        world.send(mine, 0, 0)?;
    }
    Ok(results)
}

/// Compares every route with the model. `Op::combine` has its own oracles in the tests of elements.
fn check<T: Reducible + Debug, O: Op<T>>(world: &Comm, hosts: &Hosts, op: O, pool: &[T]) -> Result<()> {
    let input = |rank: usize, index: usize| pool[(rank * (index + 1) + index / 3) % pool.len()];
    let mine = Vec::from_iter((0..LEN).map(|index| input(world.rank(), index)));
    for (route, promise, result) in routes(world, &mine, op)? {
        for index in (0..LEN).step_by(6) {
            let column = Vec::from_iter((0..world.size()).map(|rank| input(rank, index)));
            let expected = match promise {
                Promise::Tree => hosts.reduce(&column, op),
                Promise::Fold => left_fold(&column, op),
                Promise::Prefix(ranks) => tree_or_fold(&column[..ranks], op),
            };
            let what = std::any::type_name::<(T, O)>();
            assert_eq!(text(&result[index]), text(&expected), "{route} of {column:?}: {what}");
        }
    }
    Ok(())
}

macro_rules! check {
    ($world:ident, $hosts:ident, $pool:expr => $($op:ident)*) => {{
        let pool = $pool;
        $(check($world, &$hosts, $op, &pool)?;)*
    }};
}

/// The kernels do not depend on the number of ranks, and the other modules vary that.
fn is_covered_elsewhere(world: &Comm) -> bool {
    world.size() > 5
}

fn integers(world: &Comm) -> Result<()> {
    if is_covered_elsewhere(world) {
        return Ok(());
    }
    let hosts = Hosts::of(world)?;
    macro_rules! integers {
        ($($integer:ident)*) => {$(
            check!(world, hosts, [$integer::MAX, 3, 0, $integer::MIN, 100, !0, 77] =>
                Sum Product Min Max BitAnd BitOr BitXor LogicalAnd LogicalOr LogicalXor);
        )*};
    }
    integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
    Ok(())
}

fn floats_and_the_rest(world: &Comm) -> Result<()> {
    if is_covered_elsewhere(world) {
        return Ok(());
    }
    let hosts = Hosts::of(world)?;
    let pool = [1e16, 1.0, -1e16, 0.1, -0.0, 0.0, 3.7, f32::INFINITY, -2.5, 1e-40, f32::NAN];
    macro_rules! floats {
        ($($float:ident)*) => {$(
            let pool = pool.map($float::from);
            check!(world, hosts, pool => Sum Product Min Max Replace NoOp);
            check!(world, hosts, pool.map(|re| Complex::new(re, re * pool[3])) => Sum Product Min Max);
            let located = [0, 1, 1, 4, 5, 1, 10].map(|at| Loc { value: pool[at], index: at as u8 });
            check!(world, hosts, located => MinLoc MaxLoc);
        )*};
    }
    { floats!(f32); }
    { floats!(f64); }
    { floats!(Quad); }
    check!(world, hosts, [true, false, true, true, false] =>
        Min Max BitAnd BitOr BitXor LogicalAnd LogicalOr LogicalXor);
    check!(world, hosts, pool.map(|x| [x, -x, 1.0]) => Sum Max);
    let ties = [(4, 9), (4, 2), (-1, 5), (4, 7), (-1, 3)];
    check!(world, hosts, ties.map(|(value, index)| Loc::<i16, i32> { value, index }) => MinLoc MaxLoc);
    check(world, &hosts, Ordered(Sum), &pool)
}

/// Checks a known answer by every route, if there is a rank for each input.
fn gives<T: Reducible, R: Debug>(
    world: &Comm,
    op: impl Op<T>,
    inputs: &[T],
    view: impl Fn(&T) -> R,
    expected: R,
) -> Result<()> {
    if inputs.len() != world.size() {
        return Ok(());
    }
    for (route, promise, result) in routes(world, &[inputs[world.rank()]; LEN], op)? {
        if !matches!(promise, Promise::Prefix(ranks) if ranks < inputs.len()) {
            result.iter().for_each(|it| assert_eq!(text(&view(it)), text(&expected), "{route}"));
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Affine(i64, i64);

reduce_op! {
    #[laws(associative)]
    op Then(a: Affine, b: Affine) {
        Affine(b.0 * a.0, b.0 * a.1 + b.1)
    }
}

fn inputs_that_other_libraries_got_wrong(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (one, tiny) = (Quad::from(1.0), Quad::from(2f64.powi(-100)));
    gives(world, Sum, &[one, tiny], |sum| sum.to_bits(), 0x3fff << 112 | 1 << 12)?;
    gives(world, Sum, &[Quad::from(1.5); 2], Quad::clone, Quad::from(3.0))?;
    gives(world, Max, &[-one, Quad::from(-2.0)], Quad::clone, -one)?;
    gives(world, Sum, &[200u8; 2], u8::clone, 144)?;
    gives(world, Max, &[1 << 63, 1], u64::clone, 1 << 63)?;
    for (a, b, max) in [(f64::NAN, 1.0, f64::NAN), (-0.0, 0.0, 0.0)] {
        gives(world, Max, &[a, b], f64::clone, max)?;
        gives(world, Max, &[b, a], f64::clone, max)?;
    }
    let pairs = [Loc { value: 9i16, index: 0i32 }, Loc { value: 4, index: 1 }];
    gives(world, MinLoc, &pairs, Loc::clone, pairs[1])?;
    let moments = [&[][..], &[], &[1.0, 2.0, 3.0]].map(Moments::of);
    gives(world, MergeMoments, &moments, |all| (all.count, all.mean, all.m2), (3, 2.0, 2.0))?;

    let (cancelling, power) = ([1e16, 1.0, -1e16, 1.0], |exponent| 2f64.powi(exponent));
    let far_apart = [power(200), power(100), 1.0, -power(200), -power(100)];
    for (values, sum) in [(&cancelling[..], 2.0), (&far_apart, 1.0)] {
        let share = |rank| &values[rank * values.len() / size..(rank + 1) * values.len() / size];
        let shares = Vec::from_iter((0..size).map(|rank| ExactSum::of(share(rank))));
        if size <= values.len() {
            gives(world, Sum, &shares, |all| all.value(), sum)?;
        }
    }
    let bits = world.allreduce_one(cancelling[rank % 4], Sum)?.to_bits();
    assert_eq!(world.broadcast_one(bits, 0)?, bits);

    let maps = [Affine(2, 1), Affine(3, 1), Affine(5, 1)];
    gives(world, Then, &maps, Affine::clone, Affine(30, 21))?;
    for root in (0..3).filter(|_| size == 3) {
        let result = world.ireduce([maps[rank]], Then, root)?.wait()?;
        assert!(rank != root || result == [Affine(30, 21)]);
    }

    let mut gather = world.gather_init(([0], vec![0; size]), 0)?;
    for start in 1..3 {
        gather.buffer()?.0 = [start];
        gather.run()?;
        assert!(rank > 0 || gather.buffer()?.1 == vec![start; size]);
    }

    let mut counter = world.window(vec![0])?;
    counter.lock_all(|epoch| {
        if rank > 0 {
            epoch.accumulate(&[1], 0, 0, Sum).and_then(|()| epoch.flush(0))?;
        }
        while rank == 0 && epoch.local()?[0] < size - 1 {}
        Ok(())
    })?;

    world.allreduce::<f64, _>(&[], &mut [], Sum)?;
    assert_eq!(world.allreduce_one(1, Sum)?, size);
    Ok(())
}
