//! Memory: steady states, scratch, flow control, and sizes that are refused.

use std::time::Duration;

use reducible::{
    Comm, Counts, Error, Job, Ordered, Replace, Result, Selection, Sum, Wait, threads,
};

use crate::heap::measure;
use crate::model::neighbours;

const MIB: isize = 1 << 20;

/// A new record of early messages may grow a pool at any time, so one quiet stretch is the proof.
pub fn assert_steady(world: &Comm, mut round: impl FnMut() -> Result<()>) -> Result<()> {
    for _ in 0..50 {
        let used = measure(|| (0..10).try_for_each(|_| round()))?;
        if world.allreduce_one(used.allocations, Sum)? == 0 {
            return Ok(());
        }
    }
    panic!("every stretch of rounds allocated");
}

#[test]
fn calls_of_every_form_allocate_nothing_in_a_steady_state() -> Result<()> {
    let program = |world: &Comm| {
        let (before, after) = neighbours(world);
        for len in [1, 700, 10_000] {
            let (mine, mut result) = (vec![1u64; len], vec![0; len]);
            let (mut all, mut swapped) =
                (vec![0u64; len * world.size()], mine.repeat(world.size()));
            assert_steady(world, || {
                world.barrier()?;
                world.broadcast(&mut result, 1)?;
                world.allreduce(&mine, &mut result, Sum)?;
                world.allreduce(&mine, &mut result, Ordered(Sum))?;
                world.reduce(&mine, &mut result, Sum, 1)?;
                world.scan(&mine, &mut result, Sum)?;
                world.allgather(&mine, &mut all)?;
                world.alltoall(&all, &mut swapped)?;
                world.reduce_scatter_block(&all, &mut result, Sum)?;
                world.sendrecv(&mine, after, 0, &mut result, before, 0).map(drop)
            })?;
            assert_steady(world, || {
                world.scope(|scope| {
                    let receive = world.irecv(scope.lend_mut(&mut result), before, 0)?;
                    let sum = world.iallreduce(scope.lend_mut(&mut all), Sum)?;
                    (receive, world.isend(scope.lend(&mine), after, 0)?, sum).wait().map(drop)
                })
            })?;
            let mut sum = world.allreduce_init(mine.clone(), Sum)?;
            let mut send = world.send_init(mine, after, 0)?;
            let mut receive = world.recv_reduce_init(result, before, 0, Sum)?;
            assert_steady(world, || {
                sum.buffer()?[0] = 1;
                let started = (sum.start()?, send.start()?, receive.start()?);
                started.0.wait().and(started.1.wait()).and(started.2.wait()).map(drop)
            })?;
        }
        Ok(())
    };
    threads(2, program)?;
    threads(3, program)?;
    Job::new().as_if_on_own_cores().threads(4, program).map(drop)
}

#[test]
fn a_long_wait_allocates_nothing() -> Result<()> {
    let program = |world: &Comm| {
        let window = world.window(vec![0u8])?;
        let _listed_in_a_deadlock_report = window.local()?;
        assert_steady(world, || {
            std::thread::sleep(Duration::from_millis(15) * u32::from(world.rank() == 2));
            world.barrier()
        })
    };
    threads(3, program).map(drop)
}

#[test]
fn scratch_memory_does_not_grow_with_the_buffer() -> Result<()> {
    const LEN: usize = (160 << 20) / size_of::<u128>();
    // `Replace` is a copy, so that an unoptimised build gets through the buffers quickly.
    let peaks = threads(3, |world| {
        let mut buffer = vec![0u128; LEN];
        let blocks = (0..3).map(|rank| Selection::blocks(rank << 10, LEN / 4096, 1024, 4096));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        measure(|| {
            world.allreduce_in_place(&mut buffer, Replace)?;
            world.allreduce_in_place(&mut buffer, Ordered(Replace))?;
            world.reduce_in_place(&mut buffer, Replace, 1)?;
            world.exscan_in_place(&mut buffer, Replace)?;
            world.reduce_scatter_block_in_place(&mut buffer[..LEN / 3 * 3], Replace)?;
            world.broadcast(&mut buffer, 2)?;
            world.alltoall_in_place(&mut buffer[..LEN / 3 * 3])?;
            world.alltoallw_in_place(&mut buffer, &blocks)?;
            match world.rank() {
                0 => world.send(&buffer, 1, 0),
                1 => world.recv_reduce(&mut buffer, 0, 0, Replace).map(drop),
                _ => Ok(()),
            }
        })
    })?;
    assert!(peaks.iter().all(|usage| usage.peak_bytes < 2 * MIB), "{peaks:?}");
    Ok(())
}

#[test]
fn a_fast_sender_cannot_exhaust_a_receiver_that_is_busy_with_others() -> Result<()> {
    const MESSAGES: usize = 40_000;
    let peaks = threads(2, |world| {
        let mut data = [0; 1024];
        measure(|| {
            if world.rank() == 0 {
                return (0..MESSAGES).try_for_each(|turn| {
                    data[0] = turn;
                    world.send(&data, 1, 0)
                });
            }
            // Takes in all that it is sent, until the sender has been silent for a while.
            for _ in 0..300 {
                (0..100).try_for_each(|_| world.iprobe(0, 1).map(drop))?;
                std::thread::sleep(Duration::from_micros(100));
            }
            for turn in 0..MESSAGES {
                world.recv(&mut data, 0, 0)?;
                assert_eq!(data[0], turn);
            }
            Ok(())
        })
    })?;
    assert!(peaks[0].peak_bytes < MIB && peaks[1].peak_bytes < 70 * MIB, "{peaks:?}");
    Ok(())
}

#[test]
fn a_root_cannot_run_ahead_of_a_slow_rank() -> Result<()> {
    let peaks = threads(2, |world| {
        let mut data = [0u64; 512];
        let mut persistent = world.broadcast_init(data, 0)?;
        let dawdle = || std::thread::sleep(Duration::from_millis(100) * world.rank() as u32);
        measure(|| {
            dawdle();
            (0..3000).try_for_each(|_| world.broadcast(&mut data, 0))?;
            dawdle();
            (0..3000).try_for_each(|_| persistent.run().map(drop))
        })
    })?;
    assert!(peaks[0].peak_bytes < MIB, "{peaks:?}");
    Ok(())
}

#[track_caller]
fn assert_limit<T>(outcome: Result<T>, part: &str) {
    match outcome.map(drop) {
        Err(Error::Limit(report)) if report.as_str().contains(part) => {}
        other => panic!("expected a limit with {part:?}, and got {other:?}"),
    }
}

#[test]
fn sizes_past_a_limit_are_refused() -> Result<()> {
    assert_limit(threads(0, |_| Ok(())), "1 to 4096 ranks");
    assert_limit(threads(usize::MAX, |_| Ok(())), "1 to 4096 ranks");
    threads(2, |world| {
        let untouched = vec![0u8; (1 << 30) + 1];
        assert_limit(world.bsend(&untouched, 0, 0), "would pass the limit of 1073741824");
        let mut nothing = [[0u8; 0]; usize::MAX];
        let overflowing = [usize::MAX, 2];
        assert!(world.reduce_scatter_in_place(&mut nothing, &overflowing, Sum).is_err());
        assert!(world.allgather(&[[0u8; 0]; usize::MAX], &mut nothing[1..]).is_err());
        assert!(world.allgatherv_in_place(&mut [0u8], &Counts::new(overflowing)).is_err());
        assert!(world.allgather_vec(&nothing).is_err());
        assert_eq!(world.allreduce_one(1, Sum)?, 2);
        Ok(())
    })
    .map(drop)
}
