//! No call splits a row, however it cuts its buffers.

use reducible::{Comm, Error, Lock, Reducible, Root, Route, Selection, StarForest, Sum, Tree};
use reducible::{reduce_local, reduce_op};

use crate::routes::{check_buffers, layouts};

reduce_op! {
    /// Every item of the result depends on where its row starts and ends.
    op Churn { factor: u64 } (mut a: [u64], b: [u64]) {
        let mut carried = a[a.len() - 1];
        for i in 0..a.len() {
            carried = carried * factor + a[i] * 5 + b[a.len() - 1 - i];
            a[i] = carried;
        }
        a
    }
}

const CHURN: Churn = Churn { factor: 3 };

/// What [`CHURN`] does to each row, in plain Rust.
fn churned(a: &[u64], b: &[u64], width: usize) -> Vec<u64> {
    let row = |(a, b): (&[u64], &[u64])| {
        let step = |carried: &mut u64, (x, y): (&u64, &u64)| {
            *carried = carried.wrapping_mul(3).wrapping_add(x.wrapping_mul(5)).wrapping_add(*y);
            Some(*carried)
        };
        Vec::from_iter(a.iter().zip(b.iter().rev()).scan(a[width - 1], step))
    };
    a.chunks(width).zip(b.chunks(width)).flat_map(row).collect()
}

fn random(seed: usize, len: usize) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    (0..len).map(|_| rng.u64(..)).collect()
}

#[test]
fn an_accumulate_keeps_rows_whole() {
    // The last rows are longer than a step under one lock, and than a message.
    for (width, rows) in [(1, 3), (3, 2), (7, 60_000), (5000, 9), (40_001, 2)] {
        let len = width * rows;
        let (evens, odds) =
            (Selection::strided(0, len, 2).unwrap(), Selection::strided(1, len, 2).unwrap());
        let listed = Selection::indexed(Vec::from_iter(odds.places())).unwrap();
        let start = random(9, 2 * len + 1);
        for job in layouts() {
            job.threads(2, |world| {
                let (mine, mut met) = (random(world.rank(), len), vec![0; len]);
                let spread: Vec<_> = mine.iter().flat_map(|&it| [it, 0]).collect();
                let (other, view) = (1 - world.rank(), evens.of(&spread[..]));
                let (op, theirs) = (CHURN.rows(width), random(other, len));
                let mut window = world.window(start.clone())?;
                window.fence(|epoch| epoch.accumulate(&view, other, 1, op))?;
                let mut wanted = start.clone();
                wanted[1..=len].copy_from_slice(&churned(&start[1..=len], &theirs, width));
                assert!(window.local()?[..] == wanted, "a run, width {width}");

                for places in [&evens, &listed] {
                    window.local_mut()?.copy_from_slice(&start);
                    world.barrier()?;
                    window.lock(Lock::Shared, other, |epoch| {
                        epoch.get_accumulate(&mine, &mut met, other, places, op)
                    })?;
                    world.barrier()?;
                    let (before, mut wanted): (Vec<_>, _) =
                        (places.places().map(|at| start[at]).collect(), start.clone());
                    places
                        .places()
                        .zip(churned(&before, &theirs, width))
                        .for_each(|(at, it)| wanted[at] = it);
                    assert!(
                        met == before && window.local()?[..] == wanted,
                        "places, width {width}"
                    );
                }
                Ok(())
            })
            .unwrap();
        }
    }
}

#[test]
fn a_broken_row_is_refused() {
    let refused = |outcome: reducible::Result<()>, cause: &str| {
        assert!(
            matches!(&outcome, Err(error @ Error::InvalidArgument(_)) if error.to_string().contains(cause)),
            "{outcome:?}"
        );
    };
    for (width, cause) in [
        (4, "6 elements are no whole number of rows of 4"),
        (0, "not 0"),
        (usize::MAX, "1 to 2^31"),
    ] {
        let op = CHURN.rows(width);
        refused(reduce_local(&mut [0; 6], &[0; 6], op), cause);
        for job in layouts() {
            job.threads(2, |world| {
                let (mut window, other) = (world.window(vec![0; 8])?, 1 - world.rank());
                refused(world.allreduce_in_place(&mut [0; 6], op), cause);
                refused(world.reduce_in_place(&mut [0; 6], op, 0), cause);
                refused(world.iscan(vec![0; 6], op).map(drop), cause);
                refused(world.reduce_scatter_block_in_place(&mut [0; 12], op), cause);
                refused(world.ireduce_scatter(vec![0; 12], &[6, 6], op).map(drop), cause);
                refused(world.recv_reduce(&mut [0; 6], other, 0, op).map(drop), cause);
                refused(world.irecv_reduce(vec![0; 6], other, 0, op).map(drop), cause);
                refused(window.fence(|epoch| epoch.accumulate(&[0; 6], other, 0, op)), cause);
                refused(window.lock_all(|epoch| epoch.accumulate(&[0; 6], other, 0, op)), cause);
                Ok(())
            })
            .unwrap();
        }
    }
}

/// The left fold of the ranks' buffers, or their tree.
fn folded(inputs: &[Vec<u64>], width: usize, is_tree: bool) -> Vec<u64> {
    let middle = if is_tree { inputs.len().next_power_of_two() / 2 } else { inputs.len() - 1 };
    match inputs.split_at(middle) {
        ([], [only]) => only.clone(),
        (left, right) => {
            churned(&folded(left, width, is_tree), &folded(right, width, is_tree), width)
        }
    }
}

fn collectives(
    world: &Comm,
    inputs: &[Vec<u64>],
    width: usize,
    op: impl reducible::Op<u64>,
    is_tree: bool,
) -> reducible::Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (mine, all) = (&inputs[rank], folded(inputs, width, is_tree));
    let (mut found, rows) = (vec![0; mine.len()], mine.len() / width);
    world.allreduce(mine, &mut found, op)?;
    assert!(found == all, "allreduce");
    let reduced = world.ireduce(mine.clone(), op, size / 2)?.wait()?;
    assert!(rank != size / 2 || reduced == all, "reduce");
    world.scan(mine, &mut found, op)?;
    assert!(found == folded(&inputs[..=rank], width, is_tree), "scan");
    world.exscan(mine, &mut found, op)?;
    assert!(rank == 0 || found == folded(&inputs[..rank], width, is_tree), "exscan");

    let start = |rank: usize| rank * rank * rows / (size * size) * width;
    let counts: Vec<_> = (0..size).map(|rank| start(rank + 1) - start(rank)).collect();
    let (_, own) =
        world.ireduce_scatter((mine.clone(), vec![0; counts[rank]]), &counts, op)?.wait()?;
    assert!(own == all[start(rank)..start(rank + 1)], "reduce-scatter");
    let block = rows / size * width;
    found.copy_from_slice(mine);
    world.reduce_scatter_block_in_place(&mut found[..block * size], op)?;
    assert!(found[..block] == all[rank * block..][..block], "reduce-scatter of blocks");
    Ok(())
}

#[test]
fn collectives_keep_rows_whole() {
    let cases = [
        (1, 3, 2),
        (2, 3, 0),
        (2, 1, 5),
        (2, 7, 9001),
        (3, 5000, 7),
        (4, 13, 3000),
        (5, 33_000, 1),
        (17, 3, 20),
    ];
    for (size, width, rows) in cases {
        let inputs: Vec<_> = (0..size).map(|rank| random(rank, width * rows)).collect();
        for job in layouts() {
            job.threads(size, |world| {
                collectives(world, &inputs, width, CHURN.rows(width), false)?;
                collectives(world, &inputs, width, Tree(CHURN.rows(width)), true)
            })
            .unwrap();
        }
    }
}

#[test]
fn an_intercommunicator_keeps_rows_whole() {
    let (width, inputs) = (7, Vec::from_iter((0..4).map(|rank| random(rank, 28))));
    for job in layouts() {
        job.threads(4, |world| {
            let (rank, side) = (world.rank(), world.rank() / 2);
            let half = world.split(side, 0)?;
            let across = half.intercomm(0, world, 2 - 2 * side, 0)?;
            let (theirs, op) =
                (folded(&inputs[2 - 2 * side..][..2], width, false), CHURN.rows(width));
            let mut found = vec![0; 28];
            across.allreduce(&inputs[rank], &mut found, op)?;
            assert_eq!(found, theirs);
            let own = [0..7, 7..28][rank % 2].clone();
            across.reduce_scatter(&inputs[rank], &mut found[..own.len()], &[7, 21], op)?;
            assert_eq!(found[..own.len()], theirs[own]);
            let root = [Root::Local(0), Root::Remote(0)][side];
            across.reduce(&inputs[rank], &mut found[..if rank == 0 { 28 } else { 1 }], op, root)?;
            assert!(rank > 0 || found == theirs);
            Ok(())
        })
        .unwrap();
    }
}

#[test]
fn a_receive_keeps_rows_whole() {
    for (job, (width, rows)) in
        layouts().into_iter().flat_map(|job| [(job.clone(), (3, 2)), (job, (1001, 70))])
    {
        let (len, op) = (width * rows, CHURN.rows(width));
        let (sent, held, odds) =
            (random(0, len), random(1, 2 * len), Selection::strided(1, len, 2).unwrap());
        job.threads(2, |world| {
            if world.rank() == 0 {
                (0..3).try_for_each(|_| world.send(&sent, 1, 0))?;
                return world.send(&sent[1..], 1, 0);
            }
            // The message is shorter than the buffer.
            let wanted = [churned(&held[..len], &sent, width), held[len..].to_vec()].concat();
            let found = world.irecv_reduce(held.clone(), 0, 0, op)?.wait()?;
            assert!(found == wanted);
            let mut found = held.clone();
            world.mprobe(0, 0)?.recv_reduce(&mut found, op)?;
            assert!(found == wanted);

            let (mut found, pick) =
                (held.clone(), |all: &[u64]| Vec::from_iter(odds.places().map(|at| all[at])));
            world.recv_reduce(&mut odds.of(&mut found[..]), 0, 0, op)?;
            assert!(pick(&found) == churned(&pick(&held), &sent, width) && found[0] == held[0]);

            let mut found = held.clone();
            assert!(matches!(world.recv_reduce(&mut found, 0, 0, op), Err(Error::WrongMessage(_))));
            assert!(found == held);
            Ok(())
        })
        .unwrap();
    }
}

#[test]
fn rows_may_hold_padding_and_flags() {
    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    struct Cell(u32, bool);

    reduce_op! {
        op Shift(mut a: [Cell], b: [Cell]) {
            for i in 0..a.len() { a[i] = Cell(a[i].0 + b[(i + 1) % b.len()].0, !b[i].1); }
            a
        }
    }
    let (a, b) = (
        [Cell(1, true), Cell(2, true), Cell(3, true)],
        [Cell(10, true), Cell(20, false), Cell(30, true)],
    );
    let wanted = [Cell(21, false), Cell(32, true), Cell(13, false)];
    check_buffers(Shift.rows(3), &[a.repeat(9000), b.repeat(9000)], &wanted.repeat(9000));
}

#[test]
fn ranks_must_agree_on_the_width() {
    for job in layouts() {
        let outcome = job.threads(2, |world| {
            world.allreduce_in_place(&mut [0; 12], CHURN.rows(2 + world.rank()))
        });
        assert!(matches!(outcome, Err(Error::Mismatch(_))), "{outcome:?}");
    }
}

/// Every call of a forest in blocks, on every route, against `plain` on each edge in the forest's order.
fn forest_calls(
    (size, block): (usize, usize),
    op: impl reducible::Op<u64>,
    plain: impl Fn(&[u64], &[u64]) -> Vec<u64> + Sync,
) {
    const ROOTS: usize = 4;
    const LEAVES: usize = 23;
    // A rank names some roots many times, some leaves name none, and the first root has no leaf.
    let root = |rank: usize, leaf: usize| {
        (leaf % 5 != 2).then_some(((rank + leaf * leaf) % size, 1 + leaf % (ROOTS - 1)))
    };
    let all = |seed, len| Vec::from_iter((0..size).map(|rank| random(seed + rank, len * block)));
    let (roots, leaves, at) = (all(0, ROOTS), all(50, LEAVES), |it| it * block..(it + 1) * block);
    let (mut reduced, mut sent, mut met) = (roots.clone(), leaves.clone(), leaves.clone());
    for (rank, leaf) in (0..size).flat_map(|rank| (0..LEAVES).map(move |leaf| (rank, leaf))) {
        let Some((owner, index)) = root(rank, leaf) else { continue };
        let (mine, before) = (&leaves[rank][at(leaf)], &mut reduced[owner][at(index)]);
        sent[rank][at(leaf)].copy_from_slice(&plain(mine, &roots[owner][at(index)]));
        met[rank][at(leaf)].copy_from_slice(before);
        before.copy_from_slice(&plain(before, mine));
    }
    let calls = |world: &Comm| {
        let rank = world.rank();
        let mut single = StarForest::new(world, ROOTS, (0..LEAVES).map(|leaf| root(rank, leaf)))?;
        let (forest, roots, leaves) = (single.with_block_size(block)?, &roots[rank], &leaves[rank]);
        for route in [Route::Messages, Route::Dense, Route::OneSided] {
            single.set_route(route)?;
            assert_eq!(forest.route::<u64>(), route);
            single.reduce(&[1u64; LEAVES], &mut [0; ROOTS], Sum)?;
            for in_halves in [false, true] {
                let [mut a, mut b] = [roots.clone(), roots.clone()];
                let [mut c, mut d] = [leaves.clone(), leaves.clone()];
                if in_halves {
                    forest.reduce_begin(leaves, op)?.end(&mut a)?;
                    forest.broadcast_begin(roots, op)?.end(&mut c)?;
                    forest.fetch_and_op_begin(leaves, op)?.end(&mut b, &mut d)?;
                } else {
                    forest.reduce(leaves, &mut a, op)?;
                    forest.broadcast(roots, &mut c, op)?;
                    forest.fetch_and_op(leaves, &mut b, &mut d, op)?;
                }
                let same =
                    [a == reduced[rank], b == reduced[rank], c == sent[rank], d == met[rank]];
                assert_eq!(same, [true; 4], "{route:?}, blocks of {block}, halves: {in_halves}");
            }
        }
        Ok(())
    };
    layouts().into_iter().for_each(|job| drop(job.threads(size, calls).unwrap()));
}

#[test]
fn a_forest_takes_blocks_rows_and_parameters() {
    let added = |a: &[u64], b: &[u64]| a.iter().zip(b).map(|(a, b)| a.wrapping_add(*b)).collect();
    for (size, block, width) in [(1, 2, 2), (3, 1, 1), (3, 6, 3), (5, 7, 7), (2, 9000, 4500)] {
        forest_calls((size, block), Sum, added);
        forest_calls((size, block), CHURN.rows(width), |a, b| churned(a, b, width));
    }
}

#[test]
fn a_forest_checks_its_blocks() {
    let run = |call: fn(&StarForest, usize) -> reducible::Result<()>| {
        let outcome = reducible::threads(2, |world| {
            call(&StarForest::new(world, 1, [(1 - world.rank(), 0)])?, world.rank())
        });
        outcome.unwrap_err().to_string()
    };
    let errors = [
        (run(|forest, _| forest.with_block_size(0).map(drop)), "1 to 2^31 elements, not 0"),
        (
            run(|forest, _| forest.with_block_size(2)?.reduce(&[0], &mut [0; 2], Sum)),
            "leaves has 1 elements, but needs 2",
        ),
        (
            run(|forest, _| forest.with_block_size(3)?.reduce(&[0; 3], &mut [0; 3], CHURN.rows(2))),
            "block size, 3, is no whole number of rows of 2",
        ),
        (
            run(|forest, rank| {
                forest.with_block_size(rank + 1)?.reduce(
                    &[0; 2][..=rank],
                    &mut [0; 2][..=rank],
                    Sum,
                )
            }),
            "in blocks of 2",
        ),
        (
            run(|forest, rank| {
                forest.reduce(&[0], &mut [0], Churn { factor: rank as u64 }.rows(1))
            }),
            "parameters",
        ),
    ];
    errors.iter().for_each(|(error, cause)| assert!(error.contains(cause), "{error}"));
}
