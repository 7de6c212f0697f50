//! Tables that each host holds once.

use reducible::{Comm, Error, Result};

cases![each_host_makes_one_table, a_failure_reaches_every_rank, a_table_outlives_its_maker];

fn each_host_makes_one_table(world: &Comm) -> Result<()> {
    let host = world.split_by_host(0)?;
    let first = host.broadcast_one(world.rank(), 0)?;
    // The last is long enough to be taken over, or to be moved in parts.
    for len in [0, 1, 1000, 140_001] {
        let (row, mut is_made) = (|at: usize, rank: usize| (at as u8, at * 32 + rank), false);
        let table = world.host_table(|| {
            is_made = true;
            Ok((0..len).map(|at| row(at, world.rank())).collect())
        })?;
        assert_eq!(is_made, host.rank() == 0);
        assert!(table.iter().copied().eq((0..len).map(|at| row(at, first))));
    }
    Ok(())
}

fn a_failure_reaches_every_rank(world: &Comm) -> Result<()> {
    let make = || if world.rank() == 0 { Err("no such file".into()) } else { Ok(vec![1]) };
    let outcome = world.host_table(make);
    assert!(matches!(&outcome, Err(Error::User(cause)) if cause.to_string() == "no such file"));
    assert_eq!(world.host_table(|| Ok(vec![2]))?[..], [2]);
    Ok(())
}

fn a_table_outlives_its_maker(world: &Comm) -> Result<()> {
    let table = world.host_table(|| Ok(vec![7u32; 5000]))?;
    let kept = (world.rank() + 1 == world.size()).then_some(table);
    world.barrier()?;
    let _same_size = world.host_table(|| Ok(vec![8u32; 5000]))?;
    let sum = std::thread::spawn(|| kept.map(|table| table.iter().sum::<u32>())).join().unwrap();
    assert!(sum.is_none_or(|sum| sum == 35_000));
    Ok(())
}
