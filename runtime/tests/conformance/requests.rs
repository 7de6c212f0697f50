//! Requests: waiting, testing, cancelling, freeing, scopes, and `mem::forget`.

use std::mem::forget;

use reducible::{Any, Cancellation, Comm, Result, Sum};

use crate::model::{neighbours, same, tokens};

cases!(a_failed_request_loses_no_other_result, 
    waits_and_tests_take_only_what_is_complete,
    any_call_advances_all_pending_work,
    an_unmatched_call_is_cancelled,
    a_cancel_or_the_transfer_succeeds_never_both,
    cancelling_a_sendrecv_keeps_its_send,
    a_freed_call_runs_on_and_a_dropped_receive_takes_nothing,
    an_index_keeps_its_meaning,
    a_persistent_message_is_read_at_each_start,
    a_scope_ends_the_calls_that_were_forgotten,
    a_scope_waits_for_a_loan_that_was_swapped_in,
);

fn waits_and_tests_take_only_what_is_complete(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let mut pending = (0..7).map(|tag| world.irecv([0u32], before, tag).map(Some)).collect::<Result<Vec<_>>>()?;
    assert!(world.test_any(&mut pending)?.is_none() && world.test_some(&mut pending)?.is_empty());
    let release = |tags: &[u32]| {
        world.barrier()?;
        tags.iter().try_for_each(|&tag| world.send(&[tag], after, tag))
    };
    release(&[4])?;
    assert_eq!(world.wait_any(&mut pending)?, Some((4, [4])));
    release(&[5, 1])?;
    while !pending[1].as_ref().unwrap().test()? {}
    assert_eq!(world.wait_some(&mut pending)?, [(1, [1]), (5, [5])]);
    release(&[3])?;
    let mut polled = std::iter::repeat_with(|| world.test_any(&mut pending));
    assert_eq!(polled.find_map(Result::transpose).unwrap()?, (3, [3]));
    release(&[0])?;
    while !pending[0].as_ref().unwrap().test()? {}
    assert_eq!(world.test_some(&mut pending)?, [(0, [0])]);
    let rest = Vec::from_iter(pending.iter_mut().filter_map(Option::take));
    assert!(!world.test_all(&rest)?);
    release(&[6, 2])?;
    while !world.test_all(&rest)? {}
    assert_eq!(world.wait_all(rest)?, [[2], [6]]);
    assert!(world.wait_any(&mut pending)?.is_none() && world.wait_some(&mut pending)?.is_empty());
    Ok(())
}

/// Each rank's second message follows its first, which only the receiver's other calls can advance.
fn any_call_advances_all_pending_work(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    for way in 0..3 {
        let sum = world.iallreduce(vec![1; 3000], Sum)?;
        let first = world.irecv(vec![0u64; 20_000], before, 0)?;
        let send = || {
            world.ssend(&tokens(world.rank(), 20_000), after, 0)?;
            world.bsend(&[0u8], after, 1)
        };
        if world.rank() == 0 {
            send()?;
        }
        match way {
            0 => while world.iprobe(before, 1)?.is_none() {},
            1 => drop(world.probe(before, 1)?),
            _ => {}
        }
        let second = world.irecv([1u8], before, 1)?;
        while !second.test()? {}
        if world.rank() > 0 {
            send()?;
        }
        assert!(first.test()?);
        same(&first.wait()?, &tokens(before, 20_000), "ssend");
        assert!(sum.wait()? == [world.size(); 3000]);
    }
    Ok(())
}

fn an_unmatched_call_is_cancelled(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    assert!(matches!(world.irecv([3], Any, Any)?.cancel()?, Cancellation::Cancelled([3])));
    let mut persistent = world.recv_init([0], before, 0)?;
    assert_eq!(persistent.start()?.cancel()?, None);
    world.barrier()?;

    // More than a ring holds, so that some are cancelled in the outbox.
    let sends = (0..if world.size() < 4 { 600 } else { 3 }).map(|_| world.issend([1], after, 0));
    for send in sends.collect::<Result<Vec<_>>>()?.into_iter().rev() {
        assert!(matches!(send.cancel()?, Cancellation::Cancelled(_)));
    }
    world.barrier()?;
    let started = persistent.start()?;
    world.send(&[2], after, 0)?;
    started.wait()?;
    assert_eq!(persistent.into_buffer()?, [2]);
    Ok(())
}

fn a_cancel_or_the_transfer_succeeds_never_both(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let mut rng = fastrand::Rng::with_seed(world.rank() as u64);
    for round in 0..24 {
        let len = [1, 3000][round % 2];
        let receive = world.irecv(vec![0; len], before, 0)?;
        let send = match round % 3 {
            0 => world.isend(vec![round + 1; len], after, 0)?,
            _ => world.issend(vec![round + 1; len], after, 0)?,
        };
        (0..rng.u8(..3)).try_for_each(|_| receive.test().map(drop))?;
        let received = match receive.cancel()? {
            Cancellation::Cancelled(buffer) => (buffer, false),
            Cancellation::Completed(buffer, _) => (buffer, true),
        };
        assert!(received.0 == vec![if received.1 { round + 1 } else { 0 }; len]);
        let mut was_sent = [matches!(send.cancel()?, Cancellation::Completed(..))];
        world.sendrecv_replace(&mut was_sent, after, 1, before, 1)?;
        let is_waiting = world.improbe(before, 0)?.map(|it| it.recv_vec::<usize>()).transpose()?;
        let arrivals = u8::from(received.1) + u8::from(is_waiting.is_some());
        assert_eq!(arrivals, u8::from(was_sent[0]));
        world.barrier()?;
    }
    Ok(())
}

fn cancelling_a_sendrecv_keeps_its_send(world: &Comm) -> Result<()> {
    let rank = world.rank();
    if rank == 0 && world.size() > 1 {
        let exchange = world.isendrecv(vec![7u64; 20_000], 1, 0, [0], None, 0)?;
        let go_ahead = world.isend([0u8], 1, 1)?;
        assert!(matches!(exchange.cancel()?, Cancellation::Completed(..)));
        go_ahead.wait()?;
    } else if rank == 1 {
        world.recv_one::<u8>(0, 1)?;
        // Leaves time for a wrongful request to take the send back.
        std::thread::sleep(std::time::Duration::from_millis(2));
        world.iprobe(0, 0)?;
        assert!(world.recv_vec::<u64>(0, 0)?.0 == [7; 20_000]);
    }
    Ok(())
}

fn a_freed_call_runs_on_and_a_dropped_receive_takes_nothing(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    drop(world.irecv([0u64], Any, 0)?);
    world.irecv([0u8], before, 1)?.free();
    drop(world.recv_init([0u64], Any, 0)?.start()?);
    world.barrier()?;
    world.ssend(&[1u8], after, 1)?;
    world.issend(tokens(0, 20_000), after, 0)?.free();
    forget(world.isend(tokens(1, 20_000), after, 0)?);
    let mut persistent = world.send_init(tokens(2, 20_000), after, 0)?;
    persistent.start().map(drop)?;
    forget(persistent);
    for turn in 0..3 {
        same(&world.recv_vec(before, 0)?.0, &tokens(turn, 20_000), "a send that was given up");
    }
    Ok(())
}

fn a_persistent_message_is_read_at_each_start(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let mut pair = [world.send_init(vec![], after, 0)?, world.recv_init(vec![0; 9000], before, 0)?];
    for (round, len) in [3, 0, 9000, 1].into_iter().enumerate() {
        *pair[0].buffer()? = tokens(round, len);
        assert_eq!(world.wait_all(world.start_all(&mut pair)?)?[1].count, len);
        same(&pair[1].buffer()?[..len], &tokens(round, len), "a persistent send");
    }
    // Reaching the buffer waits for a run whose guard was forgotten.
    *pair[0].buffer()? = vec![5; 9000];
    world.start_all(&mut pair).map(forget)?;
    assert!(*pair[1].buffer()? == [5; 9000]);
    pair[0].buffer().map(drop)
}

fn a_scope_ends_the_calls_that_were_forgotten(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let (mut data, mut unmatched) = (tokens(world.rank(), 20_000), [0u64]);
    let receive = world.irecv(vec![0; 20_000], before, 0)?;
    world.scope(|scope| {
        forget(world.irecv(scope.lend_mut(&mut unmatched), before, 1)?);
        world.isend(scope.lend(&data), after, 0).map(forget)
    })?;
    data.fill(0);
    same(&receive.wait()?, &tokens(before, 20_000), "a forgotten send");
    world.barrier()?;
    world.sendrecv(&[9u64], after, 1, &mut data, before, 1)?;
    assert_eq!((data[0], unmatched), (9, [0]));
    Ok(())
}

fn a_scope_waits_for_a_loan_that_was_swapped_in(world: &Comm) -> Result<()> {
    let mut outer_data = [0usize; 4];
    world.scope(|outer| {
        let (first, mut inner_data) = (outer.lend_mut(&mut outer_data), [1usize; 4]);
        world.scope(|inner| {
            let mut sum = world.allreduce_init(first, Sum)?;
            *sum.buffer()? = inner.lend_mut(&mut inner_data);
            sum.start().map(forget)?;
            forget(sum);
            Ok(())
        })?;
        assert_eq!(inner_data, [world.size(); 4]);
        Ok(())
    })
}

fn a_failed_request_loses_no_other_result(world: &Comm) -> Result<()> {
    let me = world.rank();
    let pending = [world.irecv(vec![0u8], me, 0)?, world.irecv(vec![0u8], me, 1)?];
    world.send(&[7u8], me, 0)?;
    world.send(&[1u8, 2], me, 1)?;
    while !world.test_all(&pending)? {}
    let mut pending = pending.map(Some);
    let mut error = world.wait_some(&mut pending).unwrap_err();
    assert!(matches!(error, reducible::Error::WrongMessage(_)), "{error}");
    assert_eq!(error.take_buffer(), Some(vec![0u8]));
    assert_eq!(world.wait_some(&mut pending)?, [(0, vec![7])]);
    Ok(())
}

fn an_index_keeps_its_meaning(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let mut pending = [0, 1, 2].map(|tag| world.irecv([9], before, tag).ok());
    (0..3).try_for_each(|tag| world.send(&[tag], after, tag))?;
    for index in 0..3 {
        assert_eq!(world.wait_any(&mut pending)?, Some((index, [index as u32])));
    }
    Ok(())
}
