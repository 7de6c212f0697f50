//! The code in the book's page on star forests.

use reducible::{Replace, Result, Route, StarForest, Sum, threads};

#[test]
fn a_ring_of_ghosts() -> Result<()> {
    threads(3, |world| {
        // ANCHOR: ghosts
        // An array holds 4 values that the rank owns, and then a ghost of each neighbour's nearest.
        let (rank, size) = (world.rank(), world.size());
        let (left, right) = ((rank + size - 1) % size, (rank + 1) % size);
        let leaves = [None, None, None, None, Some((left, 3)), Some((right, 0))];
        let mut forest = StarForest::new(world, 4, leaves)?;

        let mut values = [rank as f64; 6];
        let (owned, _) = values.split_at(4);
        let update = forest.broadcast_begin(owned, Replace)?;
        // ... work that needs no ghost; `values` is free to read and to write ...
        update.end(&mut values)?;
        assert_eq!(values[4..], [left as f64, right as f64]);

        // The other way: what was added to a ghost goes to its owner.
        let mut owned = [10.0; 4];
        forest.reduce(&[0.0, 0.0, 0.0, 0.0, 1.0, 2.0], &mut owned, Sum)?;
        assert_eq!(owned, [12.0, 10.0, 10.0, 11.0]);
        // ANCHOR_END: ghosts

        // ANCHOR: route
        forest.set_route(Route::OneSided)?;
        // ANCHOR_END: route
        assert_eq!(forest.route::<f64>(), Route::OneSided);

        // ANCHOR: offsets
        // Each rank asks rank 0 for room for `rank + 1` items.
        let forest = StarForest::new(world, 1, [(0, 0)])?;
        let (mut next_free, mut offset) = ([0], [0]);
        forest.fetch_and_op(&[rank + 1], &mut next_free, &mut offset, Sum)?;
        assert_eq!(offset, [rank * (rank + 1) / 2]);
        // ANCHOR_END: offsets

        // ANCHOR: blocks
        let species = size + 1;
        let (mine, mut totals) = (vec![0.5; species], vec![0.0; species]);
        forest.with_block_size(species)?.reduce(&mine, &mut totals, Sum)?;
        assert!(rank > 0 || totals == vec![0.5 * size as f64; species]);
        // ANCHOR_END: blocks
        Ok(())
    })
    .map(drop)
}

// ANCHOR: persistent
struct Solver {
    owned: Vec<f64>,
    ghosts: Vec<f64>,
    exchange: reducible::PersistentUpdate<f64, Replace>, // from `forest.broadcast_init(Replace)?`
}

impl Solver {
    fn begin(&mut self) -> Result<()> {
        self.exchange.begin(&self.owned)
    }

    fn end(&mut self) -> Result<()> {
        self.exchange.end(&mut self.ghosts)
    }
}
// ANCHOR_END: persistent

#[test]
fn a_solver_holds_its_exchange() -> Result<()> {
    let ghosts = reducible::threads(2, |world| {
        let exchange =
            StarForest::new(world, 1, [(1 - world.rank(), 0)])?.broadcast_init(Replace)?;
        let mut solver = Solver { owned: vec![world.rank() as f64], ghosts: vec![9.0], exchange };
        solver.begin()?;
        solver.end().map(|()| solver.ghosts)
    })?;
    assert_eq!(ghosts, [[1.0], [0.0]]);
    Ok(())
}
