//! Grids, graphs and the neighbourhood collectives.

use reducible::{Comm, Counts, Neighborhood, Result, dims_create};

use crate::alltoall::between;
use crate::communicators::members;
use crate::gather::{UNTOUCHED, is_invalid, laid_out, reversed};
use crate::intercomm::{backwards, three_forms};
use crate::model::{token, tokens};

cases!(grids_wrap_or_end, grids_are_cut_into_rows, graphs_keep_repeated_edges_and_loops);

/// Checks the five collectives. Each source is a rank and the block that it sends here, if there is one.
fn check_collectives(
    near: &Neighborhood,
    sources: &[Option<(usize, usize)>],
    destinations: usize,
) -> Result<()> {
    let rank = near.rank();
    let arriving = |counts: &Counts, value: &dyn Fn(usize, usize, usize) -> u64| {
        laid_out(counts, |block, index| {
            sources[block].map_or(UNTOUCHED, |(from, theirs)| value(from, theirs, index))
        })
    };
    let blank = |like: &[u64]| vec![UNTOUCHED; like.len()];
    let whole = |from, _, index| token(from, index);
    for len in [0, 2, 1100] {
        let even = Counts::new(vec![len; sources.len()]);
        let all = &arriving(&even, &whole)[..even.extent()];
        three_forms!(
            near.[neighbor_allgather, ineighbor_allgather, neighbor_allgather_init]
            (tokens(rank, len); blank(all)) == all
        );
        let send = Vec::from_iter((0..destinations * len).map(|at| between(rank, at / len, at % len)));
        let all = &arriving(&even, &between)[..even.extent()];
        three_forms!(
            near.[neighbor_alltoall, ineighbor_alltoall, neighbor_alltoall_init](send; blank(all)) == all
        );
    }
    let counts = |len: &dyn Fn((usize, usize)) -> usize| {
        reversed(&Vec::from_iter(sources.iter().map(|source| source.map_or(2, len))), 1)
    };
    let received = &counts(&|(from, _)| from % 3);
    let all = arriving(received, &whole);
    three_forms!(
        near.[neighbor_allgatherv, ineighbor_allgatherv, neighbor_allgatherv_init]
        (tokens(rank, rank % 3); blank(&all), received) == all
    );
    let sent = &reversed(&Vec::from_iter((0..destinations).map(|block| (rank + block) % 4)), 2);
    let received = &counts(&|(from, block)| (from + block) % 4);
    let send = laid_out(sent, |block, index| between(rank, block, index));
    let all = arriving(received, &between);
    three_forms!(
        near.[neighbor_alltoallv, ineighbor_alltoallv, neighbor_alltoallv_init]
        (send, sent; blank(&all), received) == all
    );
    let [sent, received] = &[sent, received].map(backwards);
    three_forms!(
        near.[neighbor_alltoallw, ineighbor_alltoallw, neighbor_alltoallw_init]
        (send, sent; blank(&all), received) == all
    );
    let too_many = Counts::new(vec![0; sources.len() + 1]);
    assert!(is_invalid(near.neighbor_allgatherv(&[0], &mut [], &too_many), "counts, but needs"));
    Ok(())
}

fn grids_wrap_or_end(world: &Comm) -> Result<()> {
    let dims = dims_create(world.size(), [0; 3])?;
    let all = Vec::from_iter(
        (0..dims[0]).flat_map(|x| (0..dims[1]).flat_map(move |y| (0..dims[2]).map(move |z| [x, y, z]))),
    );
    for periodic in [[true; 3], [false, true, false]] {
        let grid = world.cartesian(&dims, &periodic)?.unwrap().dup()?;
        let here = all[world.rank()];
        assert_eq!((grid.dims(), grid.periodic(), grid.coords()), (&dims[..], &periodic[..], &here[..]));
        let moved = |along: usize, distance: isize| {
            let mut there = here.map(|coord| coord as isize);
            there[along] += distance;
            let asked = grid.rank_at(&there).unwrap();
            if periodic[along] {
                there[along] = (there[along] + 3 * dims[along] as isize) % dims[along] as isize;
            }
            let rank = all.iter().position(|coords| coords.map(|coord| coord as isize) == there);
            assert_eq!(asked, rank);
            rank
        };
        for (along, distance) in (0..3).flat_map(|along| (-3..=3).map(move |by| (along, by))) {
            assert_eq!(grid.shift(along, distance)?, (moved(along, -distance), moved(along, distance)));
        }
        assert!((0..all.len()).all(|rank| grid.coords_of(rank).unwrap() == all[rank]));
        let source = |block: usize| Some((moved(block / 2, [-1, 1][block % 2])?, block ^ 1));
        check_collectives(&grid, &Vec::from_iter((0..6).map(source)), 6)?;
        assert!(is_invalid(grid.shift(3, 1), "dimension 3") && is_invalid(grid.rank_at(&[0]), "needs 3"));
        assert!(is_invalid(grid.coords_of(all.len()), "is not among"));
    }
    for dims in [[0, 1], [world.size(), 2], [usize::MAX; 2]] {
        assert!(is_invalid(world.cartesian(&dims, &[true; 2]), "a grid"));
    }
    Ok(())
}

fn grids_are_cut_into_rows(world: &Comm) -> Result<()> {
    let (rank, columns) = (world.rank(), world.size().min(3));
    let rows = world.size() / columns;
    let grid = world.cartesian(&[rows, 1, columns], &[false, false, true])?;
    assert_eq!(grid.is_some(), rank < rows * columns);
    let Some(grid) = grid else { return Ok(()) };
    let row = grid.sub(&[false, true, true])?.idup()?.wait()?;
    assert_eq!((row.dims(), row.periodic()), (&[1, columns][..], &[false, true][..]));
    assert_eq!(members(world, &row)?, Vec::from_iter((rank / columns * columns..).take(columns)));
    let column = grid.sub(&[true, false, false])?;
    let column = members(world, &column)?;
    assert_eq!(column, Vec::from_iter((rank % columns..).step_by(columns).take(rows)));
    let point = grid.sub(&[false; 3])?;
    assert_eq!((point.size(), point.rank_at(&[])?), (1, Some(0)));
    check_collectives(&point, &[], 0)
}

fn graphs_keep_repeated_edges_and_loops(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let given_by = |giver: usize| {
        let mut rng = fastrand::Rng::with_seed((size * size + giver) as u64);
        let edge = |weight| (rng.usize(..size), rng.usize(..size.min(4)), 10 * giver + weight);
        Vec::from_iter((0..(giver + 3) % 4).map(edge))
    };
    let edges = Vec::from_iter((0..size).flat_map(given_by));
    let inward = || edges.iter().enumerate().filter(|(_, edge)| edge.1 == rank);
    let sources = Vec::from_iter(inward().map(|(_, edge)| (edge.0, edge.2)));
    let targets = Vec::from_iter(edges.iter().filter(|edge| edge.0 == rank).map(|edge| (edge.1, edge.2)));
    let blocks = Vec::from_iter(inward().map(|(at, edge)| {
        Some((edge.0, edges[..at].iter().filter(|earlier| earlier.0 == edge.0).count()))
    }));
    let [(from, from_weights), (to, to_weights)]: [(Vec<_>, Vec<_>); 2] =
        [&sources, &targets].map(|ends| ends.iter().copied().unzip());

    let pairs = Vec::from_iter(given_by(rank).iter().map(|edge| (edge.0, edge.1)));
    for graph in [world.graph(&pairs)?, world.graph_adjacent(&from, &to)?.dup()?] {
        assert_eq!((graph.sources(), graph.destinations()), (&from[..], &to[..]));
        assert_eq!(graph.source_weights(), vec![1; from.len()]);
    }
    for graph in [world.graph_weighted(&given_by(rank))?, world.graph_adjacent_weighted(&sources, &targets)?] {
        assert_eq!((graph.source_weights(), graph.destination_weights()), (&from_weights[..], &to_weights[..]));
        check_collectives(&graph, &blocks, to.len())?;
    }
    assert!(is_invalid(world.graph(&[(0, size)]), "is not among"));
    assert!(is_invalid(world.graph_adjacent(&[size], &[]), "is not among"));
    Ok(())
}
