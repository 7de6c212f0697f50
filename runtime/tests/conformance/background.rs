//! Progress while ranks compute, `await`, mixed waits, and a rank's threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use reducible::{Comm, Error, Message, Persistent, Result, Sum, Wait};

use crate::model::{neighbours, same, tokens};

cases!(
    started_calls_finish_with_no_further_call,
    a_blocking_call_ends_while_its_peer_computes,
    requests_are_futures,
    different_kinds_are_waited_for_together,
    a_struct_begins_and_ends_a_persistent_call,
    a_receive_needs_no_length,
    threads_of_a_rank_communicate,
    threads_run_collectives_on_their_own_communicators,
    a_wait_of_the_programs_own_is_no_deadlock,
);

/// Makes no call of the library until `is_over` holds.
fn compute_until(is_over: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_over() {
        assert!(start.elapsed() < Duration::from_secs(120), "nothing moved");
        thread::sleep(Duration::from_micros(200));
    }
}

fn started_calls_finish_with_no_further_call(world: &Comm) -> Result<()> {
    let ((before, after), size) = (neighbours(world), world.size());
    for len in [2, 3000, 70_000] {
        let calls = (
            world.irecv(vec![0; len], before, 0)?,
            world.irecv_reduce(vec![1u32; len], before, 1, Sum)?,
            world.issend(tokens(world.rank(), len), after, 0)?,
            world.isend(vec![2u32; len], after, 1)?,
            world.iallreduce(vec![1usize; len], Sum)?,
            world.ibarrier()?,
        );
        compute_until(|| calls.is_complete());
        let (received, reduced, _, _, sum, ()) = calls.wait()?;
        same(&received, &tokens(before, len), "irecv");
        assert!(reduced == vec![3; len] && sum == vec![size; len]);
    }
    Ok(())
}

fn a_blocking_call_ends_while_its_peer_computes(world: &Comm) -> Result<()> {
    let (rank, len) = (world.rank(), 40_000);
    let Some(other) = Some(rank ^ 1).filter(|&other| other < world.size()) else { return Ok(()) };
    if rank % 2 == 0 {
        let calls = (world.isend(tokens(1, len), other, 0)?, world.irecv(vec![0; len], other, 1)?);
        compute_until(|| calls.is_complete());
        same(&calls.wait()?.1, &tokens(2, len), "irecv");
    } else {
        same(&world.recv_vec(other, 0)?.0, &tokens(1, len), "recv_vec");
        world.ssend(&tokens(2, len), other, 1)?;
    }
    Ok(())
}

fn requests_are_futures(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    pollster::block_on(async {
        let receive = world.irecv([0], before, 0)?;
        // The others have given up polling by then.
        if world.rank() == 0 {
            thread::sleep(Duration::from_millis(3));
        }
        world.issend([world.rank()], after, 0)?.await?;
        assert_eq!(receive.await?, [before]);
        let mut sum = world.allreduce_init(vec![1; 5000], Sum)?;
        sum.start()?.await?;
        assert!(*sum.buffer()? == [world.size(); 5000]);
        assert_eq!(world.idup()?.await?.size(), world.size());
        Ok(())
    })
}

fn different_kinds_are_waited_for_together(world: &Comm) -> Result<()> {
    let me = world.rank();
    let mut list = vec![
        Some(world.irecv([0u8], me, 0)?.map(|[byte]| usize::from(byte))),
        Some(world.iallreduce([1usize], Sum)?.map(|[sum]| sum)),
    ];
    assert_eq!(world.wait_any(&mut list)?, Some((1, world.size())));
    world.send(&[7u8], me, 0)?;
    assert_eq!(world.wait_any(&mut list)?, Some((0, 7)));

    let failing = (world.irecv([1u8], me, 1)?, world.ibarrier()?, world.irecv([2u16], me, 2)?);
    world.send(&[0.5], me, 1)?;
    world.send(&[0u16; 2], me, 2)?;
    let mut error = failing.wait().unwrap_err();
    let text = error.to_string();
    assert!(text.contains("of another type") && text.contains("is longer"), "{text}");
    assert_eq!((error.take_buffer(), error.take_buffer()), (Some([1u8]), Some([2u16])));
    Ok(())
}

fn a_struct_begins_and_ends_a_persistent_call(world: &Comm) -> Result<()> {
    struct Shift([Persistent<Vec<usize>, Message>; 2]);

    impl Shift {
        fn begin(&mut self, values: Vec<usize>) -> Result<()> {
            *self.0[0].buffer()? = values;
            self.0.iter_mut().try_for_each(Persistent::begin)
        }

        fn end(&mut self) -> Result<&[usize]> {
            while !self.0[1].test()? {}
            self.0[0].end()?;
            let count = self.0[1].end()?.count;
            Ok(&self.0[1].buffer()?[..count])
        }
    }

    let (before, after) = neighbours(world);
    let mut shift = Shift([world.send_init(vec![], after, 0)?, world.recv_init(vec![0; 9000], before, 0)?]);
    for len in [2, 9000, 0] {
        shift.begin(vec![world.rank(); len])?;
        assert!(shift.end()? == vec![before; len]);
    }
    Ok(())
}

fn a_receive_needs_no_length(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let lens = [0, 1, 2048, 2049, 70_000];
    let receives = lens.map(|_| world.irecv_vec::<u64>(before, 0).unwrap());
    lens.iter().try_for_each(|&len| world.send(&tokens(world.rank(), len), after, 0))?;
    for (received, len) in world.wait_all(receives)?.iter().zip(lens) {
        same(received, &tokens(before, len), "irecv_vec");
    }
    let wrong = world.irecv_vec::<u8>(before, 1)?;
    world.send(&[1.0], after, 1)?;
    assert!(matches!(wrong.wait(), Err(Error::WrongMessage(_))));
    Ok(())
}

fn threads_of_a_rank_communicate(world: &Comm) -> Result<()> {
    let ((before, after), shared) = (neighbours(world), &world.threaded());
    let exchange = |tag: u32| -> Result<()> {
        for len in [1, 5000, 3] {
            let (mine, mut got) = (tokens(shared.rank() + tag as usize, len), vec![0; len]);
            shared.sendrecv(&mine, after, tag, &mut got, before, tag)?;
            same(&got, &tokens(before + tag as usize, len), "sendrecv");
        }
        Ok(())
    };
    thread::scope(|threads| {
        let workers = [1, 2].map(|tag| threads.spawn(move || exchange(tag)));
        exchange(0)?;
        workers.into_iter().try_for_each(|worker| worker.join().unwrap())
    })?;
    // Every rank's own thread waits for longer than a deadlock takes to be found.
    thread::scope(|threads| {
        let sender = threads.spawn(|| {
            thread::sleep(Duration::from_millis(if shared.size() < 4 { 40 } else { 0 }));
            shared.send(&[shared.rank()], after, 3)
        });
        assert_eq!(world.recv_one::<usize>(before, 3)?, before);
        sender.join().unwrap()
    })
}

fn threads_run_collectives_on_their_own_communicators(world: &Comm) -> Result<()> {
    let handles = [world.dup()?.threaded(), world.dup()?.threaded()];
    thread::scope(|threads| {
        let workers = handles.iter().zip(1usize..).map(|(handle, value)| {
            threads.spawn(move || {
                let comm = handle.comm()?;
                let long = comm.iallreduce(vec![value; 5000], Sum)?;
                assert_eq!(comm.allreduce_one(value, Sum)?, value * comm.size());
                assert!(matches!(comm.dup(), Err(Error::InvalidArgument(_))));
                assert!(long.wait()? == [value * comm.size(); 5000]);
                Ok(())
            })
        });
        Vec::from_iter(workers).into_iter().try_for_each(|worker| worker.join().unwrap())
    })
}

fn a_wait_of_the_programs_own_is_no_deadlock(world: &Comm) -> Result<()> {
    struct Flag<'a>(&'a AtomicBool);

    impl Wait for Flag<'_> {
        type Output = ();

        fn is_complete(&self) -> bool {
            self.0.load(Relaxed)
        }

        fn wait(self) -> Result<()> {
            compute_until(|| self.is_complete());
            Ok(())
        }
    }

    let (flag, delay) = (AtomicBool::new(false), if world.size() < 4 { 40 } else { 0 });
    thread::scope(|threads| {
        threads.spawn(|| {
            thread::sleep(Duration::from_millis(delay));
            flag.store(true, Relaxed);
        });
        assert_eq!(world.wait_any(&mut [None, Some(Flag(&flag))])?, Some((1, ())));
        Ok(())
    })
}
