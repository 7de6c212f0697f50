//! Times long backlogs on two ranks, in nanoseconds an item. Linear time shows as a flat row.

use std::time::Instant;

use reducible::{Any, Comm, Result, Sum};

const COUNTS: [usize; 3] = [1000, 10_000, 100_000];
const ROUNDS: usize = 5;

type Backlog = fn(&Comm, usize) -> Result<()>;

const BACKLOGS: [(&str, Backlog); 3] = [
    ("iallreduce, waited for in reverse", collectives),
    ("unmatched messages, received in reverse", messages),
    ("posted wildcard receives, matched in reverse", receives),
];

/// Rank 1 starts none until rank 0 has started them all.
fn collectives(world: &Comm, count: usize) -> Result<()> {
    if world.rank() == 1 {
        world.recv_one::<u8>(0, 0)?;
    }
    let pending = (0..count).map(|_| world.iallreduce([1.0], Sum)).collect::<Result<Vec<_>>>()?;
    if world.rank() == 0 {
        world.send(&[0u8], 1, 0)?;
    }
    world.wait_all(pending.into_iter().rev()).map(drop)
}

fn messages(world: &Comm, count: usize) -> Result<()> {
    let mut tags = 0..count as u32;
    if world.rank() == 0 {
        tags.try_for_each(|tag| world.send(&[1.0], 1, tag))
    } else {
        tags.rev().try_for_each(|tag| world.recv_one::<f64>(0, tag).map(drop))
    }
}

fn receives(world: &Comm, count: usize) -> Result<()> {
    let tags = 0..count as u32;
    if world.rank() == 0 {
        world.barrier()?;
        return tags.rev().try_for_each(|tag| world.send(&[1.0], 1, tag));
    }
    let pending = tags.map(|tag| world.irecv([0.0], Any, tag)).collect::<Result<Vec<_>>>()?;
    world.barrier()?;
    world.wait_all(pending).map(drop)
}

/// The median time for one item.
fn time(world: &Comm, backlog: Backlog, count: usize) -> Result<f64> {
    let mut times = [0.0; ROUNDS];
    for time in &mut times {
        world.barrier()?;
        let start = Instant::now();
        backlog(world, count)?;
        world.barrier()?;
        *time = start.elapsed().as_secs_f64() * 1e9 / count as f64;
    }
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}

fn main() -> Result<()> {
    println!("{:<46}{}", "ns an item", COUNTS.map(|count| format!("{count:>8}")).concat());
    for (name, backlog) in BACKLOGS {
        print!("{name:<46}");
        for count in COUNTS {
            print!("{:>8.0}", reducible::threads(2, |world| time(world, backlog, count))?[0]);
        }
        println!();
    }
    Ok(())
}
