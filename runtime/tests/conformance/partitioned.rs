//! Partitioned send and receive.

use reducible::{Any, Comm, Error, Result};

use crate::model::{token, tokens};

cases!(
    the_two_sides_may_partition_differently,
    a_partition_arrives_before_the_rest_are_ready,
    a_dropped_receive_that_has_matched_runs_on,
    pairs_match_in_init_order_and_nothing_else,
    threads_fill_partitions_of_a_lent_buffer,
    misuse_is_refused_and_the_run_goes_on,
    unlike_buffers_are_an_error_and_untouched,
);

fn ring(world: &Comm) -> (usize, usize) {
    ((world.rank() + 1) % world.size(), (world.rank() + world.size() - 1) % world.size())
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &str) {
    match outcome {
        Err(Error::InvalidArgument(report)) => assert!(report.as_str().contains(words), "{report}"),
        other => panic!("expected {words:?}, got {:?}", other.map(drop)),
    }
}

fn the_two_sides_may_partition_differently(world: &Comm) -> Result<()> {
    let (next, previous) = ring(world);
    let mut random = fastrand::Rng::with_seed(world.rank() as u64);
    let long = if world.size() <= 3 { 40_000 } else { 2_100 };
    for (len, sent, received) in [(0, 3, 2), (2, 5, 7), (12, 4, 6), (101, 7, 3), (long, 2, 9)] {
        let mut send = world.psend_init(vec![0u64; len], sent, next, 0)?;
        let mut receive = world.precv_init(vec![0u64; len], received, previous, 0)?;
        for run in 0..3 {
            receive.start()?;
            send.start()?;
            let mut order: Vec<_> = (0..sent).collect();
            random.shuffle(&mut order);
            for &index in &order {
                let mut part = send.partition(index)?;
                assert_eq!(part.range(), index * len / sent..(index + 1) * len / sent);
                part.range().zip(&mut *part).for_each(|(at, x)| *x = token(world.rank() + run, at));
            }
            match run {
                0 => order.iter().try_for_each(|&index| send.pready(index))?,
                1 => send.pready_list(&order)?,
                _ => send.pready_range(1..sent).and_then(|()| send.pready_range(0..1))?,
            }
            let expected = tokens(previous + run, len);
            for index in (0..received).rev() {
                let range = index * len / received..(index + 1) * len / received;
                assert!(receive.wait_partition(index)? == &expected[range], "length {len}");
            }
            send.wait()?;
            assert!(*receive.buffer()? == expected, "length {len}");
        }
    }
    Ok(())
}

fn a_partition_arrives_before_the_rest_are_ready(world: &Comm) -> Result<()> {
    let (next, previous) = ring(world);
    let mut send = world.psend_init([1u8, 2, 3, 4, 5, 6], 3, next, 0)?;
    let mut receive = world.precv_init([0u8; 6], 2, previous, 0)?;
    receive.start()?;
    send.start()?;
    send.pready_range(1..3)?;
    while receive.parrived(1)?.is_none() {}
    assert_eq!((receive.parrived(0)?, receive.parrived(1)?), (None, Some(&[4, 5, 6][..])));
    assert!(!receive.test()? && !send.test()?);
    world.barrier()?;
    send.pready(0)?;
    while !(receive.test()? & send.test()?) {}
    assert_eq!(receive.into_buffer()?, send.into_buffer()?);
    Ok(())
}

fn pairs_match_in_init_order_and_nothing_else(world: &Comm) -> Result<()> {
    let (next, previous) = ring(world);
    let wildcard = world.irecv([0u64; 3], Any, Any)?;
    let mut sends = [world.psend_init([1u64], 1, next, 7)?, world.psend_init([2], 1, next, 7)?];
    let mut receives =
        [world.precv_init([0u64], 1, previous, 7)?, world.precv_init([0], 1, previous, 7)?];
    for send in sends.iter_mut().rev() {
        send.start()?;
        send.pready(0)?;
    }
    receives.iter_mut().try_for_each(|receive| receive.start())?;
    assert_eq!([*receives[0].buffer()?, *receives[1].buffer()?], [[1], [2]]);
    sends.iter_mut().try_for_each(|send| send.wait())?;
    world.send(&[9u64], next, 7)?;
    assert_eq!(wildcard.wait()?, [9, 0, 0]);

    let (mut send, mut receive) =
        (world.psend_init([1u8], 1, None, 0)?, world.precv_init([2u8], 1, None, 0)?);
    send.start().and(receive.start()).and(send.pready(0)).and(send.wait())?;
    assert_eq!(receive.parrived(0)?, Some(&[2][..]));
    Ok(())
}

fn threads_fill_partitions_of_a_lent_buffer(world: &Comm) -> Result<()> {
    let (next, previous) = ring(world);
    let (mut mine, mut theirs) = (vec![0; 3000], vec![0; 3000]);
    world.scope(|scope| {
        let mut send = world.psend_init(scope.lend_mut(&mut mine), 2, next, 0)?;
        let mut receive = world.precv_init(scope.lend_mut(&mut theirs), 1, previous, 0)?;
        receive.start()?;
        send.start()?;
        let rank = world.rank();
        std::thread::scope(|threads| {
            let workers = [send.partition(0)?, send.partition(1)?].map(|mut part| {
                threads.spawn(move || {
                    part.range().zip(&mut *part).for_each(|(at, x)| *x = token(rank, at));
                })
            });
            workers.into_iter().enumerate().try_for_each(|(index, worker)| {
                worker.join().expect("the worker finishes");
                send.pready(index)
            })
        })?;
        // The scope still waits for a request that is forgotten in flight.
        std::mem::forget(send);
        receive.wait()
    })?;
    assert!(theirs == tokens(previous, 3000));
    Ok(())
}

fn misuse_is_refused_and_the_run_goes_on(world: &Comm) -> Result<()> {
    let (next, previous) = ring(world);
    assert_refused(world.psend_init([0u8], 0, next, 0), "0 partitions");
    assert_refused(world.precv_init([0u8], usize::MAX, next, 0), "must be 1 to");
    let mut error = world.precv_init(vec![7u8], 1, world.size(), 0).unwrap_err();
    assert_eq!(error.take_buffer(), Some(vec![7u8]));

    let mut send = world.psend_init([1u8, 2, 3], 3, next, 0)?;
    let mut receive = world.precv_init([0u8; 3], 1, previous, 0)?;
    assert_refused(send.pready(0), "not been started");
    assert_refused(receive.parrived(0), "not been started");
    send.start().and(receive.start())?;
    assert_refused(send.start(), "not been waited for");
    assert_refused(send.pready(3), "partition 3 is not among the 3");
    assert_refused(receive.wait_partition(1), "partition 1 is not among the 1");
    let part = send.partition(1)?;
    assert_refused(send.partition(1), "partition 1 is still being filled");
    assert_refused(send.pready_range(0..3), "partition 1 is still being filled");
    drop(part);
    assert_refused(send.pready_list(&[0, 2, 0]), "partition 0 is already marked");
    send.pready_list(&[0, 2])?;
    assert_refused(send.partition(2), "partition 2 is already marked");
    assert_refused(send.wait(), "partition 1 of psend_init");
    assert_refused(send.buffer(), "is not marked ready");
    send.pready(1)?;
    assert_eq!(receive.into_buffer()?, send.into_buffer()?);
    Ok(())
}

fn unlike_buffers_are_an_error_and_untouched(world: &Comm) -> Result<()> {
    let (next, previous) = ring(world);
    for (tag, len, words) in [(0, 5, "has 5 elements"), (1, 4000, "has 4000"), (2, 0, "has 0")] {
        let mut send = world.psend_init(vec![1u64; 3000], 2, next, tag)?;
        let mut receive = world.precv_init(vec![0u64; len], 1, previous, tag)?;
        send.start().and(receive.start()).and(send.pready_list(&[1, 0]))?;
        let error = receive.wait().unwrap_err().to_string();
        assert!(error.contains(words) && error.contains("sends 3000"), "{error}");
        assert!(receive.into_buffer()? == vec![0; len]);
        send.wait()?;
    }
    let mut send = world.psend_init([1u64; 2], 2, next, 3)?;
    let mut receive = world.precv_init([0.0; 2], 2, previous, 3)?;
    send.start().and(receive.start()).and(send.pready_list(&[1, 0]))?;
    assert!(receive.wait_partition(0).unwrap_err().to_string().contains("another type"));
    assert!(matches!(receive.wait(), Err(Error::WrongMessage(_))));
    assert_eq!(receive.into_buffer()?, [0.0; 2]);
    send.wait()
}

fn a_dropped_receive_that_has_matched_runs_on(world: &Comm) -> Result<()> {
    // Each half is too long to be sent before its receive.
    const LEN: usize = 100_000;
    match (world.rank(), world.size() - 1) {
        (_, 0 | 4..) => Ok(()),
        (0, last) => {
            let mut send = world.psend_init(tokens(0, LEN), 2, last, 0)?;
            send.start()?;
            send.pready(0)?;
            world.recv_one::<bool>(last, 0)?;
            send.pready(1)?;
            send.wait().map(drop)
        }
        (rank, last) if rank == last => {
            let mut receive = world.precv_init(vec![0u64; LEN], 2, 0, 0)?;
            receive.start()?;
            assert!(receive.wait_partition(0)? == tokens(0, LEN / 2));
            drop(receive);
            world.send(&[true], 0, 0)
        }
        _ => Ok(()),
    }
}
