//! Star forests.

use std::fmt::Debug;

use reducible::{Comm, Error, Job, Max, Op, Quad, Reducible, Replace, Result, Route, StarForest, Sum};

use crate::model::{Grouping, token};

cases!(
    every_route_matches_the_model,
    calls_that_have_begun_keep_no_borrow,
    open_calls_ended_in_different_orders_keep_their_values,
    persistent_calls_match_by_their_setup,
    a_call_that_has_begun_needs_no_further_call,
    a_missing_root_is_an_error_on_every_rank,
    wrong_lengths_are_refused,
);

const ROUTES: [Route; 3] = [Route::Messages, Route::Dense, Route::OneSided];

/// A whole forest, which every rank can draw for itself.
struct Graph {
    root_counts: Vec<usize>,
    leaves: Vec<Vec<Option<(usize, usize)>>>,
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Ring,
    Dense,
    /// Only the last rank has roots, and few of them.
    Skewed,
    /// Runs of leaves name runs of roots.
    Aligned,
}

impl Graph {
    fn new(size: usize, shape: Shape, leaf_count: usize) -> Self {
        let mut random = fastrand::Rng::with_seed((size * 100 + leaf_count) as u64);
        let root_count = |rank: usize| match shape {
            Shape::Skewed => 3 * usize::from(rank == size - 1),
            Shape::Aligned => leaf_count + 1,
            _ => leaf_count / 2 + 1 + rank % 3,
        };
        let mut leaf = |rank: usize, index: usize| {
            let owner = match shape {
                Shape::Ring => (rank + size - 1 + random.usize(..3)) % size,
                Shape::Dense => random.usize(..size),
                Shape::Skewed => size - 1,
                Shape::Aligned => return Some(((rank + 1) % size, index + 1)),
            };
            (random.u8(..8) > 0).then(|| (owner, random.usize(..root_count(owner))))
        };
        let leaves = |rank| (0..if rank == 2 { 0 } else { leaf_count }).map(|at| leaf(rank, at)).collect();
        Self { root_counts: (0..size).map(root_count).collect(), leaves: (0..size).map(leaves).collect() }
    }

    /// Checks all three calls, whole and split, against loops over the whole forest.
    fn check<T: Reducible + PartialEq + Debug>(
        &self,
        (forest, me): (&StarForest, usize),
        value: impl Fn(usize, usize) -> T,
        op: impl Op<T>,
    ) -> Result<()> {
        let root = |rank: usize, index| value(rank + 100, index);
        let roots: Vec<_> = (0..self.root_counts[me]).map(|index| root(me, index)).collect();
        let leaves: Vec<_> = (0..self.leaves[me].len()).map(|index| value(me, index)).collect();
        let (mut told, mut met) = (leaves.clone(), leaves.clone());
        let mut totals = std::collections::HashMap::new();
        for (rank, named) in self.leaves.iter().enumerate() {
            for (index, &named) in named.iter().enumerate() {
                let Some((owner, at)) = named else { continue };
                let total = totals.entry((owner, at)).or_insert(root(owner, at));
                if rank == me {
                    (told[index], met[index]) = (op.combine(told[index], root(owner, at)), *total);
                }
                *total = op.combine(*total, value(rank, index));
            }
        }
        let reduced: Vec<_> = (0..roots.len()).map(|at| *totals.get(&(me, at)).unwrap_or(&roots[at])).collect();
        let expected = [told, reduced.clone(), reduced, met];
        let fresh = || [leaves.clone(), roots.clone(), roots.clone(), leaves.clone()];

        let [mut told, mut reduced, mut counted, mut met] = fresh();
        forest.broadcast(&roots, &mut told, op)?;
        forest.reduce(&leaves, &mut reduced, op)?;
        forest.fetch_and_op(&leaves, &mut counted, &mut met, op)?;
        assert!([told, reduced, counted, met] == expected, "{:?}", forest.route::<T>());

        let [mut told, mut reduced, mut counted, mut met] = fresh();
        let fetch = forest.fetch_and_op_begin(&leaves, op)?;
        let broadcast = forest.broadcast_begin(&roots, op)?;
        forest.reduce_begin(&leaves, op)?.end(&mut reduced)?;
        fetch.end(&mut counted, &mut met)?;
        broadcast.end(&mut told)?;
        assert!([told, reduced, counted, met] == expected, "{:?}, split", forest.route::<T>());

        let (mut broadcast, mut reduce) = (forest.broadcast_init(op)?, forest.reduce_init(op)?);
        let mut fetch = forest.fetch_and_op_init(op)?;
        for round in 0..2 {
            let [mut told, mut reduced, mut counted, mut met] = fresh();
            for call in 0..3 {
                match (call + me + round) % 3 {
                    0 => broadcast.begin(&roots)?,
                    1 => reduce.begin(&leaves)?,
                    _ => fetch.begin(&leaves)?,
                }
            }
            while !reduce.test()? {}
            reduce.end(&mut reduced)?;
            fetch.end(&mut counted, &mut met)?;
            broadcast.end(&mut told)?;
            assert!([told, reduced, counted, met] == expected, "{:?}, persistent", forest.route::<T>());
        }
        Ok(())
    }
}

fn every_route_matches_the_model(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let shapes = [Shape::Ring, Shape::Dense, Shape::Skewed, Shape::Aligned];
    let patterns = match size {
        1 | 4 => vec![(Shape::Ring, 0), (Shape::Dense, 1), (Shape::Aligned, 9), (Shape::Skewed, 30)],
        2 | 3 => shapes.map(|shape| (shape, [1500, 700][size - 2])).to_vec(),
        10 | 17 => vec![(Shape::Ring, 150), (Shape::Dense, 25)],
        _ => vec![(shapes[size % 4], 25)],
    };
    for (shape, leaf_count) in patterns {
        let graph = Graph::new(size, shape, leaf_count);
        let mut forest = StarForest::new(world, graph.root_counts[rank], graph.leaves[rank].clone())?;
        for route in ROUTES {
            forest.set_route(route)?;
            graph.check((&forest, rank), token, Grouping)?;
            if size <= 5 {
                let inexact = |rank, at| Quad::from(((rank + 1) * (at + 1)) as f64) * Quad::FRAC_1_PI;
                graph.check((&forest, rank), inexact, Sum)?;
            }
        }
    }
    Ok(())
}

/// One array holds an owned value and then a ghost of the next rank's.
fn calls_that_have_begun_keep_no_borrow(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    let mut forest = StarForest::new(world, 2, [None, Some((next, 0))])?;
    for route in ROUTES {
        forest.set_route(route)?;
        let mut values = [rank, 0];
        let pending = forest.broadcast_begin(&values, Replace)?;
        values[0] = 1000;
        assert_eq!(world.allreduce_one(previous, Max)?, size - 1);
        pending.end(&mut values)?;
        assert_eq!(values, [1000, next]);

        let pending = forest.reduce_begin(&values, Sum)?;
        values = [2000, 7];
        pending.end(&mut values)?;
        assert_eq!(values, [2000 + rank, 7]);
    }
    Ok(())
}

fn open_calls_ended_in_different_orders_keep_their_values(world: &Comm) -> Result<()> {
    let mut forest = StarForest::new(world, 1, [((world.rank() + 1) % world.size(), 0)])?;
    for route in ROUTES {
        forest.set_route(route)?;
        let mut totals = [[0]; 2];
        let mut open = Vec::from_iter([forest.reduce_begin(&[1], Sum)?, forest.reduce_begin(&[20], Sum)?].into_iter().zip(&mut totals));
        open.rotate_left(world.rank() % 2);
        open.into_iter().try_for_each(|(call, total)| call.end(total))?;
        assert_eq!(totals, [[1], [20]], "{route:?}");
    }
    Ok(())
}

fn persistent_calls_match_by_their_setup(world: &Comm) -> Result<()> {
    let mut forest = StarForest::new(world, 1, [((world.rank() + 1) % world.size(), 0)])?;
    for route in ROUTES {
        forest.set_route(route)?;
        let (mut calls, mut totals) = ([forest.reduce_init(Sum)?, forest.reduce_init(Sum)?], [[0]; 2]);
        let refused = |outcome: Result<()>, words| assert!(matches!(outcome, Err(Error::InvalidArgument(report)) if report.as_str().contains(words)));
        for which in [world.rank() % 2, 1 - world.rank() % 2] {
            refused(calls[which].end(&mut [0]), "`end` has had no `begin`");
            refused(calls[which].begin(&[]), "array of leaves has 0 elements");
            calls[which].begin(&[[1, 20][which]])?;
            refused(calls[which].begin(&[5]), "the last `begin` has had no `end`");
            refused(calls[which].end(&mut [0, 0]), "array of roots has 2 elements");
        }
        calls.iter_mut().zip(&mut totals).try_for_each(|(call, total)| call.end(total))?;
        assert_eq!(totals, [[1], [20]], "{route:?}");
    }
    Ok(())
}

/// Short values take the dense route's alltoall in several steps, and long ones need a handshake.
fn a_call_that_has_begun_needs_no_further_call(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    for each in [1, 6000].into_iter().take(if size <= 5 { 2 } else { 1 }) {
        let mut forest = StarForest::new(world, each, (0..size * each).map(|at| (at / each, at % each)))?;
        for route in ROUTES {
            forest.set_route(route)?;
            let (mut reduce, mut totals, start) = (forest.reduce_init(Sum)?, vec![0; each], std::time::Instant::now());
            reduce.begin(&vec![rank + 1; size * each])?;
            while !reduce.is_complete() {
                assert!(start.elapsed().as_secs() < 60, "{route:?} does not finish by itself");
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
            reduce.end(&mut totals)?;
            assert!(totals == vec![size * (size + 1) / 2; each]);
        }
    }
    Ok(())
}

#[test]
fn a_call_that_is_never_ended_is_an_error_on_every_route() {
    for route in ROUTES {
        let outcome = Job::new().threads(2, |world| {
            let mut forest = StarForest::new(world, 1, [(1 - world.rank(), 0)])?;
            forest.set_route(route)?;
            let pending = forest.reduce_begin(&[1], Sum)?;
            if world.rank() == 0 { pending.end(&mut [0]) } else { Ok(()) }
        });
        let Err(Error::Unfinished(report)) = outcome else { panic!("{route:?}: {outcome:?}") };
        assert!(report.as_str().contains("rank 1 never ended its StarForest::reduce_begin"), "{report}");
    }
}

fn a_missing_root_is_an_error_on_every_rank(world: &Comm) -> Result<()> {
    let (last, size) = (world.size() - 1, world.size());
    let attempt = |root| match StarForest::new(world, 4, [(0, 3), if world.rank() == last { root } else { (0, 0) }]) {
        Err(Error::InvalidArgument(report)) => report.to_string(),
        other => panic!("{other:?}"),
    };
    let text = attempt((size, 0));
    assert!(text.contains(&format!("leaf 1 of rank {last} names rank {size}")), "{text}");
    for index in [4, usize::MAX] {
        let text = attempt((0, index));
        assert!(text.contains(&format!("names root {index} of rank 0, which has 4 roots")), "{text}");
    }
    Ok(())
}

fn wrong_lengths_are_refused(world: &Comm) -> Result<()> {
    let forest = StarForest::new(world, 1, [(0, 0); 2])?;
    let (mut one, mut two) = ([5u8], [6u8; 2]);
    let errors = [
        (forest.reduce(&one, &mut two, Sum), "array of roots has 2 elements, but needs 1"),
        (forest.broadcast(&[0], &mut one, Sum), "array of leaves has 1 elements, but needs 2"),
        (forest.fetch_and_op(&two, &mut one, &mut [], Sum), "fetched values has 0 elements"),
        (forest.reduce_begin(&one, Sum).map(drop), "StarForest::reduce_begin of u8 with Sum"),
    ];
    for (outcome, words) in errors {
        let text = outcome.unwrap_err().to_string();
        assert!(text.contains(words) && text.contains("forest.rs"), "{text}");
    }
    forest.broadcast(&one, &mut two, Sum)?;
    assert_eq!((one, two), ([5], [11; 2]));
    Ok(())
}

#[test]
fn ranks_that_disagree_get_an_error_on_every_route() {
    for route in ROUTES {
        let outcome = Job::new().threads(2, |world| {
            let mut forest = StarForest::new(world, 1, [(1 - world.rank(), 0)])?;
            forest.set_route(route)?;
            match world.rank() {
                0 => forest.reduce(&[1], &mut [0], Sum),
                _ => forest.reduce(&[1], &mut [0], Max),
            }
        });
        let Err(Error::Mismatch(report)) = outcome else { panic!("{route:?}: {outcome:?}") };
        assert!(report.as_str().contains("with Sum") && report.as_str().contains("with Max"));
    }
    let outcome = Job::new().threads(2, |world| StarForest::new(world, 1, [(0, 0)])?.set_route(ROUTES[world.rank()]));
    assert!(outcome.unwrap_err().to_string().contains("set_route(Dense)"));
}

#[test]
fn forests_of_one_shape_are_told_apart() {
    for route in ROUTES {
        let outcome = Job::new().threads(2, |world| {
            let other = 1 - world.rank();
            let mut forests = [StarForest::new(world, 2, [(other, 0)])?, StarForest::new(world, 2, [(other, 1)])?];
            forests.iter_mut().try_for_each(|forest| forest.set_route(route))?;
            forests[world.rank()].reduce(&[1], &mut [0, 0], Sum)
        });
        let Err(Error::Mismatch(report)) = outcome else { panic!("{route:?}: {outcome:?}") };
        assert!(report.as_str().contains("forest 0") && report.as_str().contains("forest 1"), "{report}");
    }
    let outcome = Job::new().threads(2, |world| {
        [StarForest::new(world, 1, [(0, 0)])?, StarForest::new(world, 1, [(0, 0)])?][world.rank()].set_route(Route::Dense)
    });
    assert!(matches!(outcome, Err(Error::Mismatch(_))), "{outcome:?}");
}

#[test]
fn only_many_short_messages_choose_the_dense_route() -> Result<()> {
    let choose = |world: &Comm| {
        let (rank, size) = (world.rank(), world.size());
        let ring = StarForest::new(world, 1, [((rank + 1) % size, 0)])?;
        let all = StarForest::new(world, 1, (0..size).map(|owner| (owner, 0)))?;
        let mut count = [0];
        all.reduce(&vec![1; size], &mut count, Sum)?;
        assert_eq!(count, [size]);
        Ok([ring.route::<Quad>(), all.route::<Quad>(), all.route::<[Quad; 100]>()])
    };
    assert_eq!(reducible::threads(40, choose)?, [[Route::Messages, Route::Dense, Route::Messages]; 40]);
    assert_eq!(reducible::threads(3, choose)?, [[Route::Messages; 3]; 3]);
    Ok(())
}
