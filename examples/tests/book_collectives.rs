//! The programs of the book's pages on collectives and communicators.

use reducible::{Counts, Max, Result, Root, Selection, Sum, dims_create, threads};

#[test]
fn three_forms() -> Result<()> {
    threads(3, |world| {
        // ANCHOR: forms
        // Blocking: it borrows slices.
        let mut all = [0; 3];
        world.allgather(&[world.rank()], &mut all)?;

        // Nonblocking: the request owns its buffers, and `wait` hands them back.
        let request = world.iallgather(([world.rank()], vec![0; 3]))?;
        let (_, later) = request.wait()?;
        assert_eq!(later, all);

        // Persistent, and in place since it has one buffer. Each start reads the buffer anew.
        let mut largest = world.allreduce_init([0], Max)?;
        for step in 0..4 {
            largest.buffer()?[0] = step * world.rank();
            largest.start()?.wait()?;
            assert_eq!(largest.buffer()?[0], step * 2);
        }
        // ANCHOR_END: forms
        Ok(())
    })
    .map(drop)
}

#[test]
fn uneven_blocks() -> Result<()> {
    threads(3, |world| {
        // ANCHOR: counts
        let mine = vec![world.rank(); world.rank()];

        let counts = Counts::with_displacements([0, 1, 2], [0, 3, 0])?;
        let mut all = [9; 4];
        world.allgatherv(&mine, &mut all, &counts)?;
        assert_eq!(all, [2, 2, 9, 1]);

        let (all, counts) = world.allgatherv_inferred(&mine)?;
        assert_eq!(all, [1, 2, 2]);
        assert_eq!(all[counts.range(world.rank())], mine);
        // ANCHOR_END: counts
        Ok(())
    })
    .map(drop)
}

#[test]
fn sparse_exchange() -> Result<()> {
    threads(4, |world| {
        // ANCHOR: sparse
        let leaving = [world.rank() as f64];
        let arrived = world.sparse_exchange([(world.rank() / 2, &leaving[..])])?;
        if world.rank() == 1 {
            assert_eq!(arrived, [(2, vec![2.0]), (3, vec![3.0])]);
        }
        // ANCHOR_END: sparse
        Ok(())
    })
    .map(drop)
}

#[test]
fn split_and_couple() -> Result<()> {
    threads(5, |world| {
        // ANCHOR: split
        let is_ocean = world.rank() < 2;
        let model = world.split(is_ocean.into(), world.rank())?;
        assert_eq!(model.allreduce_one(1, Sum)?, if is_ocean { 2 } else { 3 });
        // ANCHOR_END: split

        // ANCHOR: couple
        let other_leader = if is_ocean { 2 } else { 0 };
        let coupler = model.intercomm(0, world, other_leader, 0)?;

        let mut temperature = [if is_ocean { 288.0 } else { 0.0 }];
        let root = if is_ocean { Root::Local(0) } else { Root::Remote(0) };
        coupler.broadcast(&mut temperature, root)?;
        assert_eq!(temperature, [288.0]);
        // ANCHOR_END: couple
        Ok(())
    })
    .map(drop)
}

#[test]
fn halo() -> Result<()> {
    threads(6, |world| {
        // ANCHOR: halo
        let dims = dims_create(world.size(), [0, 0])?;
        let grid = world.cartesian(&dims, &[true, true])?.expect("the grid has every rank");

        // The four edges of a 4 x 4 tile: top, bottom, left, right.
        let tile = [grid.rank(); 16];
        let edges = [[0..1, 0..4], [3..4, 0..4], [0..4, 0..1], [0..4, 3..4]];
        let edges = edges.iter().map(|ranges| Selection::subarray(&[4, 4], ranges));
        let edges = edges.collect::<Result<Vec<_>>>()?;

        let mut halo = [0; 16];
        let rows = (0..4).map(|side| Selection::contiguous(4 * side, 4));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        grid.neighbor_alltoallw(&tile, &edges, &mut halo, &rows)?;

        let (above, below) = grid.shift(0, 1)?;
        assert_eq!((Some(halo[0]), Some(halo[4])), (above, below));
        // ANCHOR_END: halo
        Ok(())
    })
    .map(drop)
}

#[test]
fn folds() -> reducible::Result<()> {
    reducible::threads(3, |world| {
        // ANCHOR: fold
        let whole: Vec<f64> = (1..=1000).map(|i| 1.0 / f64::from(i)).collect();
        let start = |rank| whole.len() * rank / world.size();
        let mine = &whole[start(world.rank())..start(world.rank() + 1)];

        assert_eq!(world.fold(mine, Sum)?, reducible::fold(&whole, Sum));
        assert_eq!(world.dot(mine, mine)?, reducible::dot(&whole, &whole)?);
        // ANCHOR_END: fold
        Ok(())
    })
    .map(drop)
}
