//! Requests that nobody waits for, ranks that are away, and the progress thread.

use std::cell::RefCell;
use std::mem::forget;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};

use reducible::{Comm, Error, Hosts, Job, Result, Sum, threads};

fn layouts() -> [Job; 2] {
    [Job::new(), Job::new().pretend_hosts(Hosts::Blocks(2))]
}

#[test]
fn a_scope_reports_the_error_of_a_request_that_nobody_waited_for() {
    type Receive<'a, 'b> =
        reducible::Request<reducible::Lent<'a, &'b mut [u8]>, reducible::Message>;
    let ways: [fn(Receive<'_, '_>); 3] =
        [|request| forget(request), |request| drop(request), |request| request.free()];
    for (job, give_up) in layouts().iter().flat_map(|job| ways.map(|way| (job, way))) {
        job.threads(2, |world| {
            let (other, mut buffer) = (1 - world.rank(), [0u8]);
            let outcome = world.scope(|scope| {
                let receive = world.irecv(scope.lend_mut(&mut buffer), other, 0)?;
                world.send(&[0.5], other, 0)?;
                world.barrier().map(|()| give_up(receive))
            });
            assert!(matches!(outcome, Err(Error::WrongMessage(_))), "{outcome:?}");
            Ok(())
        })
        .unwrap();
    }
}

#[test]
fn the_job_reports_the_error_of_a_request_that_nobody_waited_for() {
    let ways: [fn(&Comm) -> Result<()>; 5] = [
        |world| {
            world.irecv([0u8], 0, 0).and_then(|receive| world.barrier().map(|()| drop(receive)))
        },
        |world| world.irecv([0u8], 0, 0).map(forget).and_then(|()| world.barrier()),
        |world| {
            world.irecv([0u8], 0, 0).map(|receive| receive.free()).and_then(|()| world.barrier())
        },
        |world| {
            world.isendrecv([0u8], None, 0, [0u8], 0, 0).map(forget).and_then(|()| world.barrier())
        },
        |world| {
            let mut receive = world.recv_init([0u8], 0, 0)?;
            receive.begin()?;
            world.barrier()
        },
    ];
    for (job, way) in layouts().iter().flat_map(|job| ways.map(|way| (job, way))) {
        let outcome = job.threads(2, |world| match world.rank() {
            0 => world.send(&[0.5], 1, 0).and_then(|()| world.barrier()),
            _ => way(world),
        });
        assert!(matches!(outcome, Err(Error::WrongMessage(_))), "{outcome:?}");
    }
}

#[test]
fn a_freed_receive_takes_a_message_that_is_sent_as_the_job_ends() {
    for (job, len) in layouts().iter().flat_map(|job| [1, 100_000].map(|len| (job, len))) {
        job.threads(2, |world| {
            if world.rank() == 1 {
                world.irecv(vec![0u64; len], 0, 0)?.free();
                world.irecv([0u8], 0, 1)?.free();
                return world.barrier();
            }
            world.barrier()?;
            std::thread::sleep(Duration::from_millis(20));
            world.send(&vec![1u64; len], 1, 0)
        })
        .unwrap();
    }
}

#[test]
fn short_sends_to_a_rank_that_computes_never_wait() {
    const SENDS: usize = 100_000;
    for job in layouts() {
        // The receiver makes no call until the last send has returned.
        let all_sent = Barrier::new(2);
        job.threads(2, |world| {
            if world.rank() == 0 {
                (0..SENDS).try_for_each(|index| world.send(&[index; 32], 1, 0))?;
            }
            all_sent.wait();
            for index in (0..SENDS).filter(|_| world.rank() == 1) {
                assert_eq!(world.recv_vec::<usize>(0, 0)?.0, [index; 32]);
            }
            Ok(())
        })
        .unwrap();
    }
}

#[test]
fn a_started_partitioned_send_may_be_forgotten() {
    threads(2, |world| {
        let mut send = world.psend_init(vec![0u8; 8], 4, 1 - world.rank(), 0)?;
        send.start()?;
        forget(send);
        let mut data = [0u8; 8];
        world.scope(|scope| {
            let mut send = world.psend_init(scope.lend_mut(&mut data), 4, 1 - world.rank(), 1)?;
            send.start().map(|()| forget(send))
        })
    })
    .unwrap();
}

#[test]
fn partitions_for_a_late_receiver_take_memory_in_proportion_to_the_buffer() -> Result<()> {
    const PARTITIONS: usize = 1_000_000;
    let data = Vec::from_iter((0..PARTITIONS).map(|index| index as u8));
    let program = |world: &Comm| {
        let used = crate::heap::measure(|| {
            if world.rank() == 0 {
                let mut send = world.psend_init(data.clone(), PARTITIONS, 1, 0)?;
                send.start()?;
                // No two in a row are neighbours, which could leave as one message.
                (0..PARTITIONS).try_for_each(|index| send.pready(index * 7 % PARTITIONS))?;
                world.barrier()?;
                send.wait().map(drop)
            } else {
                let mut receive = world.precv_init(vec![0u8; PARTITIONS], 1, 0, 0)?;
                world.barrier()?;
                receive.start()?;
                assert!(*receive.wait_partition(0)? == *data);
                receive.wait().map(drop)
            }
        })?;
        assert!(used.peak_bytes < 64 * PARTITIONS as isize, "{used:?}");
        Ok(())
    };
    threads(2, program).map(drop)
}

#[test]
fn a_call_after_the_job_is_an_error() {
    static OUTCOMES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    struct Late(Comm);

    impl Drop for Late {
        fn drop(&mut self) {
            let world = &self.0;
            let outcomes = [
                world.barrier(),
                world.send(&vec![0u8; 1 << 20], 0, 0),
                world.irecv([0u8], 0, 0).map(drop),
                world.allreduce_one(1, Sum).map(drop),
                world.iprobe(0, 0).map(drop),
                world.window(vec![0u8]).map(drop),
            ];
            OUTCOMES.lock().unwrap().extend(outcomes.map(|outcome| format!("{outcome:?}")));
        }
    }

    thread_local!(static KEPT: RefCell<Option<Late>> = const { RefCell::new(None) });
    for job in layouts() {
        job.threads(2, |world| {
            KEPT.set(Some(Late(world.clone())));
            world.ibarrier()?.wait()
        })
        .unwrap();
    }
    let outcomes = OUTCOMES.lock().unwrap();
    assert_eq!(outcomes.len(), 24);
    assert!(outcomes.iter().all(|text| text.contains("after its job had ended")), "{outcomes:?}");
}

#[test]
fn a_deadlock_is_found_once_the_last_threaded_handle_has_gone() {
    let has_gone = AtomicBool::new(false);
    let outcome = threads(2, |world| {
        let pending = world.irecv([0u8], 1 - world.rank(), 1)?;
        let handle = world.threaded();
        std::thread::scope(|threads| {
            threads.spawn(|| {
                std::thread::sleep(Duration::from_millis(60));
                has_gone.store(true, SeqCst);
                drop(handle);
            });
            pending.wait().inspect_err(|_| assert!(has_gone.load(SeqCst)))
        })
    });
    assert!(matches!(outcome, Err(Error::Deadlock(_))), "{outcome:?}");
}

#[test]
fn a_failure_ends_an_await_and_the_calls_of_other_threads() {
    for job in layouts() {
        let outcome = job.threads(2, |world| {
            if world.rank() == 0 {
                std::thread::sleep(Duration::from_millis(20));
                return Err(Error::user("no input"));
            }
            let shared = &world.threaded();
            std::thread::scope(|threads| {
                let worker = threads.spawn(|| shared.recv_one::<u8>(0, 1));
                let awaited = pollster::block_on(world.irecv([0u8], 0, 0)?);
                assert!(awaited.is_err() && worker.join().unwrap().is_err());
                awaited
            })
        });
        assert_eq!(outcome.unwrap_err().to_string(), "no input");
    }
}

/// How often the progress thread of world rank `rank`, the only one of that name, has left its CPU.
#[cfg(target_os = "linux")]
fn switches_of_progress_thread(rank: usize) -> Option<String> {
    std::fs::read_dir("/proc/self/task").unwrap().find_map(|task| {
        let status = std::fs::read_to_string(task.ok()?.path().join("status")).ok()?;
        let counts = status.lines().filter(|line| line.contains("ctxt_switches")).collect();
        status.starts_with(&format!("Name:\tprogress {rank}\n")).then_some(counts)
    })
}

#[cfg(target_os = "linux")]
#[test]
fn a_progress_thread_sleeps_while_nothing_is_outstanding() {
    // No other test has as many ranks with requests.
    const RANKS: usize = 71;
    for job in layouts() {
        job.threads(RANKS, |world| {
            let is_last = world.rank() == RANKS - 1;
            drop(world.window(vec![0u8])?);
            let receive = world.irecv([0u8], world.rank(), 0)?;
            world.send(&[1u8], world.rank(), 0)?;
            receive.wait()?;
            world.barrier()?;
            let start = Instant::now();
            while is_last && {
                let before = switches_of_progress_thread(RANKS - 1);
                std::thread::sleep(Duration::from_millis(100));
                before.is_none() || before != switches_of_progress_thread(RANKS - 1)
            } {
                assert!(start.elapsed() < Duration::from_secs(30), "it never came to rest");
            }
            world.barrier()
        })
        .unwrap();
    }
}
