//! Barrier and broadcast, and the order that a communicator's collectives share.

use reducible::{Any, Comm, Error, Result, Sum};

use crate::model::{Join, Span, lengths, same, short_lengths, spans, token, tokens};

cases!(
    no_rank_leaves_a_barrier_before_the_last_comes,
    broadcast_in_every_form,
    outstanding_collectives_finish_in_any_order,
    persistent_collectives_start_in_any_order,
    a_persistent_collective_keeps_its_lengths,
    messages_and_collectives_never_match,
    a_dropped_or_forgotten_collective_runs_on,
);

fn no_rank_leaves_a_barrier_before_the_last_comes(world: &Comm) -> Result<()> {
    let mut persistent = world.barrier_init()?;
    let others = |late| (0..world.size()).filter(move |&rank| rank != late);
    for late in [0, world.size() / 2, world.size() - 1] {
        if world.rank() == late {
            others(late).try_for_each(|rank| world.recv_one::<u8>(rank, 0).map(drop))?;
            world.ibarrier()?.wait()?;
            persistent.run()?;
        } else {
            let (pending, started) = (world.ibarrier()?, persistent.start()?);
            for _ in 0..4 {
                assert!(!pending.test()? && !started.test()?);
            }
            world.send(&[0u8], late, 0)?;
            pending.wait()?;
            started.wait()?;
        }

        // The others write to the late rank once they are out, so it must find nothing before.
        if world.rank() == late {
            for _ in 0..8 {
                assert_eq!(world.iprobe(Any, 1)?, None);
            }
            world.barrier()?;
            others(late).try_for_each(|rank| world.recv_one::<u8>(rank, 1).map(drop))?;
        } else {
            world.barrier()?;
            world.send(&[0u8], late, 1)?;
        }
    }
    Ok(())
}

fn broadcast_in_every_form(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let every_root = (0..size).map(|root| (root, short_lengths(world)[(root + 1) % 4]));
    let every_length = (0..size).cycle().zip(lengths::<u64>(world));
    for (root, len) in every_root.chain(every_length) {
        let mut blocking = tokens(rank, len);
        let pending = world.ibroadcast(blocking.clone(), root)?;
        let mut persistent = world.broadcast_init(blocking.clone(), root)?;
        let started = persistent.start()?;
        world.broadcast(&mut blocking, root)?;
        assert_eq!(world.broadcast_one(token(rank, len), root)?, token(root, len));
        started.wait()?;
        for result in [blocking, pending.wait()?, persistent.into_buffer()?] {
            same(&result, &tokens(root, len), format_args!("broadcast from {root}"));
        }
    }
    Ok(())
}

fn outstanding_collectives_finish_in_any_order(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let mut pending = Vec::new();
    for call in 0..48 {
        let len = [1, 600, 0, 3][call % 4] + call;
        let mine = spans(rank..=rank, len);
        pending.push(match call % 3 {
            0 => (world.iallreduce(mine, Join)?, spans(0..=size - 1, len)),
            1 => (world.ibroadcast(mine, call % size)?, spans(call % size..=call % size, len)),
            _ => (world.iscan(mine, Join)?, spans(0..=rank, len)),
        });
    }
    fastrand::Rng::with_seed(rank as u64).shuffle(&mut pending);
    for (request, expected) in pending {
        same(&request.wait()?, &expected, "one of many");
    }
    Ok(())
}

fn persistent_collectives_start_in_any_order(world: &Comm) -> Result<()> {
    let (rank, last) = (world.rank(), world.size() - 1);
    let init = |call| Ok((call, world.allreduce_init(vec![Span::POISON; 2], Join)?));
    let mut all = (0..5).map(init).collect::<Result<Vec<_>>>()?;
    let mut rng = fastrand::Rng::with_seed(rank as u64);
    for round in 0..4 {
        rng.shuffle(&mut all);
        for (call, request) in &mut all {
            request.buffer()?.fill(Span::new(rank..=rank, 10 * round + *call));
        }
        world.wait_all(world.start_all(all.iter_mut().map(|(_, request)| request))?)?;
        for (call, request) in &mut all {
            assert_eq!(*request.buffer()?, [Span::new(0..=last, 10 * round + *call); 2]);
        }
    }
    Ok(())
}

fn a_persistent_collective_keeps_its_lengths(world: &Comm) -> Result<()> {
    let mut sum = world.allreduce_init(vec![1; 1000], Sum)?;
    sum.buffer()?.truncate(3);
    let Err(Error::InvalidArgument(report)) = sum.run() else { panic!("it ran") };
    assert!(report.as_str().contains("of [1000] elements, but they now have [3]"), "{report}");
    *sum.buffer()? = vec![2; 1000];
    sum.run()?;
    assert_eq!(*sum.buffer()?, [2 * world.size(); 1000]);
    Ok(())
}

fn messages_and_collectives_never_match(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let anything = world.irecv([0usize], Any, Any)?;
    assert_eq!(world.allreduce_one(1, Sum)?, size);
    assert!(!anything.test()?);
    world.barrier()?;
    world.send(&[rank], (rank + 1) % size, 0)?;
    assert_eq!(world.broadcast_one(rank, 0)?, 0);
    assert_eq!(anything.wait()?, [(rank + size - 1) % size]);
    Ok(())
}

fn a_dropped_or_forgotten_collective_runs_on(world: &Comm) -> Result<()> {
    for len in [1, 2000] {
        let request = world.iallreduce(vec![1; len], Sum)?;
        match world.rank() % 3 {
            0 => assert_eq!(request.wait()?, vec![world.size(); len]),
            1 => drop(request),
            _ => std::mem::forget(request),
        }
        let mut lent = vec![1; len];
        world.scope(|scope| world.iallreduce(scope.lend_mut(&mut lent), Sum).map(std::mem::forget))?;
        assert_eq!(lent, vec![world.size(); len]);
    }
    Ok(())
}
