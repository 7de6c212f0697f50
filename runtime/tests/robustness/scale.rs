//! Many requests, many messages and many ranks. The `backlog` benchmark times the first two.

use reducible::{Any, Comm, Job, Result, Sum, Traffic, threads};

use crate::heap::measure;

const MANY: usize = 100_000;

#[test]
fn a_hundred_thousand_collectives_can_be_outstanding() -> Result<()> {
    let program = |world: &Comm| {
        let used = measure(|| {
            // No call can finish before rank 0 has started them all.
            if world.rank() == 1 {
                world.recv_one::<u8>(0, 0)?;
            }
            let pending = (0..MANY).map(|call| world.iallreduce([call + world.rank()], Sum));
            let pending = pending.collect::<Result<Vec<_>>>()?;
            if world.rank() == 0 {
                assert!(!pending[0].test()?);
                world.send(&[0u8], 1, 0)?;
            }
            for (call, request) in pending.into_iter().enumerate().rev() {
                assert_eq!(request.wait()?, [2 * call + 1]);
            }
            Ok(())
        })?;
        assert!(used.allocations < 6 * MANY && used.peak_bytes < 4096 * MANY as isize, "{used:?}");
        assert_eq!(world.traffic().messages_sent as usize, MANY + 1 - world.rank());
        Ok(())
    };
    threads(2, program).map(drop)
}

#[test]
fn a_hundred_thousand_unmatched_messages_drain_in_reverse() -> Result<()> {
    let program = |world: &Comm| {
        if world.rank() == 0 {
            (0..MANY).try_for_each(|tag| world.send(&[tag; 32], 1, tag as u32))?;
            return world.barrier();
        }
        let used = measure(|| {
            world.barrier()?;
            let mut message = [0; 32];
            for tag in (0..MANY).rev() {
                match tag % 2 {
                    0 => world.recv(&mut message, 0, tag as u32)?,
                    _ => world.recv(&mut message, Any, tag as u32)?,
                };
                assert_eq!(message, [tag; 32]);
            }
            Ok(())
        })?;
        assert!(used.allocations < 2 * MANY && used.peak_bytes < 1024 * MANY as isize, "{used:?}");
        Ok(())
    };
    threads(2, program).map(drop)
}

#[test]
fn a_hundred_thousand_posted_receives_match_in_reverse() -> Result<()> {
    let program = |world: &Comm| {
        if world.rank() == 0 {
            world.barrier()?;
            return (0..MANY).rev().try_for_each(|tag| world.send(&[tag], 1, tag as u32));
        }
        let mut values = vec![0usize; MANY];
        world.scope(|scope| {
            let post = |(value, tag)| world.irecv(scope.lend_mut(value), Any, tag);
            let pending = values.chunks_mut(1).zip(0u32..).map(post).collect::<Result<Vec<_>>>()?;
            world.barrier()?;
            world.wait_all(pending).map(drop)
        })?;
        assert!(values.into_iter().eq(0..MANY));
        Ok(())
    };
    threads(2, program).map(drop)
}

/// The messages that `call` sends, and their bytes.
fn sent_by(world: &Comm, call: impl FnOnce() -> Result<()>) -> Result<(u64, u64)> {
    let Traffic { messages_sent, bytes_sent, .. } = world.traffic();
    call()?;
    let after = world.traffic();
    Ok((after.messages_sent - messages_sent, after.bytes_sent - bytes_sent))
}

#[test]
fn a_thousand_ranks_take_logarithmic_steps_and_move_twice_their_buffers() -> Result<()> {
    const BYTES: usize = 128 << 10;
    const LEVELS: u64 = 10;
    let program = |world: &Comm| {
        let size = world.size();
        let (steps, _) = sent_by(world, || {
            assert_eq!(world.allreduce_one(world.rank(), Sum)?, size * (size - 1) / 2);
            Ok(())
        })?;
        let mut buffer = vec![1u128; BYTES / 16];
        let (long_steps, bytes) = sent_by(world, || world.allreduce_in_place(&mut buffer, Sum))?;
        assert!(buffer == vec![size as u128; BYTES / 16]);
        Ok([steps, long_steps, bytes])
    };
    // When ranks share cores the tree is eight wide: seven children on each of its levels.
    for (job, ranks, most_steps) in [
        (Job::new().as_if_on_own_cores(), 1024, LEVELS),
        (Job::new().as_if_on_own_cores(), 1000, LEVELS),
        (Job::new(), 1024, 7 * LEVELS / 3),
    ] {
        let counts = job.threads(ranks, program)?;
        let [steps, long_steps, bytes] =
            [0, 1, 2].map(|kind| counts.iter().map(|counts| counts[kind]).max().unwrap());
        println!("{ranks} ranks: {steps} steps; {long_steps} steps and {bytes} bytes if long");
        assert!(steps <= most_steps && long_steps <= 3 * LEVELS);
        assert!((BYTES..=2 * BYTES + 64).contains(&(bytes as usize)));
    }
    Ok(())
}
