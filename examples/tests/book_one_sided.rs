//! The programs of the book's page on one-sided communication.

use reducible::{Lock, Result, Selection, Sum, threads};

#[test]
fn fence() -> Result<()> {
    threads(3, |world| {
        // ANCHOR: fence
        let (rank, next) = (world.rank(), (world.rank() + 1) % world.size());
        let mut window = world.window(vec![0; 4])?;
        window.local_mut()?[3] = rank;

        let (ends, mut seen) = (Selection::indexed([0, 3])?, [0]);
        window.fence(|epoch| {
            epoch.accumulate(&[1, 10], next, &ends, Sum)?; // data, rank, where, op
            epoch.get(&mut seen, next, 3)
        })?;
        assert_eq!(seen, [next]); // as the epoch found it
        assert_eq!(window.local()?[..], [1, 0, 0, rank + 10]);
        // ANCHOR_END: fence
        Ok(())
    })
    .map(drop)
}

#[test]
fn passive() -> Result<()> {
    threads(3, |world| {
        // ANCHOR: passive
        // Rank 0 has a counter of tasks and a total. The others need no memory.
        let mut window = world.allocate_window(if world.rank() == 0 { 2 } else { 0 }, 0u64)?;
        window.lock_all(|epoch| {
            while let task @ ..100 = epoch.fetch_and_op(1, 0, 0, Sum)? {
                epoch.accumulate(&[task * task], 0, 1, Sum)?;
            }
            Ok(())
        })?;
        world.barrier()?;

        let mut total = [0];
        window.lock(Lock::Shared, 0, |epoch| epoch.get(&mut total, 0, 1))?;
        assert_eq!(total, [328_350]);
        // ANCHOR_END: passive
        Ok(())
    })
    .map(drop)
}

#[test]
fn post_and_start() -> Result<()> {
    threads(3, |world| {
        let (rank, size) = (world.rank(), world.size());
        let (left, right) = ((rank + size - 1) % size, (rank + 1) % size);
        // ANCHOR: post
        // The first element is a halo, which the left neighbour fills from its last.
        let mut window = world.window(vec![0, rank, rank])?;
        window.post(&[left])?;
        window.start(&[right], |epoch| epoch.put(&epoch.local_range(2..)?, right, 0))?;
        window.wait()?;
        assert_eq!(window.local()?[0], left);
        // ANCHOR_END: post
        Ok(())
    })
    .map(drop)
}

#[test]
fn attached() -> Result<()> {
    threads(3, |world| {
        // ANCHOR: attach
        let mut window = world.window(Vec::new())?;
        let mine = window.attach(vec![0; world.size()])?;
        let first = world.broadcast_one(mine, 0)?;
        window.fence(|epoch| epoch.put(&[7], 0, (first, world.rank())))?;
        let values = window.detach(mine)?;
        // ANCHOR_END: attach
        assert_eq!(values, [if world.rank() == 0 { 7 } else { 0 }; 3]);
        Ok(())
    })
    .map(drop)
}
