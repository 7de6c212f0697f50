//! The code of the book's page on clusters.

use reducible::{Hosts, Job, Result, Sum};

#[test]
fn shared_buffer() -> Result<()> {
    reducible::threads(2, |world| {
        // ANCHOR: shared
        let mut field = world.shared_vec(100_000, 0.0)?;
        field[7] = 1.5;
        world.allreduce_in_place(&mut field, Sum)?;
        // ANCHOR_END: shared
        assert_eq!(field[6..9], [0.0, 3.0, 0.0]);
        Ok(())
    })
    .map(drop)
}

#[test]
fn pretend_hosts() -> Result<()> {
    // ANCHOR: pretend
    let job = Job::new().pretend_hosts(Hosts::RoundRobin(2));
    let neighbours = job.threads(5, |world| Ok(world.split_by_host(0)?.size()))?;
    assert_eq!(neighbours, [3, 2, 3, 2, 3]);
    // ANCHOR_END: pretend
    Ok(())
}
