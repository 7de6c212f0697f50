//! Windows in jobs that fail, at scale, and their use of memory.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use reducible::{Comm, Error, Hosts, Job, Lock, NoOp, Result, Selection, StarForest, Sum, threads};

use crate::heap::{measure, refusing};
use crate::mistakes::{fails, fails_as_placed};
use crate::model::neighbours;
use crate::resources::assert_steady;

#[test]
fn a_deadlock_names_the_locks_and_guards_that_are_held() {
    let parts =
        ["rank 0 waits in lock of u8", "for access to rank 1", "holding lock of u8", "on rank 1"];
    fails(&Job::new(), 2, "Deadlock", &parts, |world| {
        world.window(vec![0u8])?.lock(Lock::Exclusive, world.rank(), |epoch| {
            world.barrier()?;
            epoch.lock(Lock::Shared, 1 - world.rank(), |_| Ok(()))
        })
    });
    let parts = ["waits in put of u8", "holding local of u8", "holding lock_all of u8"];
    fails_as_placed(&Job::new(), 2, "Deadlock", &parts, |world| {
        world.window(vec![0u8])?.lock_all(|epoch| {
            let _guard = epoch.local()?;
            world.barrier()?;
            epoch.put(&[1], 1 - world.rank(), 0)
        })
    });
    fails(&Job::new(), 2, "Deadlock", &["waits in start of u8", "for a post by rank 1"], |world| {
        world.window(vec![0u8])?.start(&[1 - world.rank()], |_| Ok(()))
    });
    fails(&Job::new(), 2, "Deadlock", &["for the end of the epoch of rank 1"], |world| {
        let mut window = world.window(vec![0u8])?;
        window.post(&[1 - world.rank()]).and_then(|()| window.wait())
    });
}

#[test]
fn ranks_must_agree_on_the_type_and_the_window() {
    for job in [Job::new(), Job::new().pretend_hosts(Hosts::Blocks(2))] {
        fails(&job, 2, "Mismatch", &["window of f64", "window of i64"], |world| {
            match world.rank() {
                0 => world.window(vec![0f64]).map(drop),
                _ => world.window(vec![0i64]).map(drop),
            }
        });
        fails(&job, 2, "Mismatch", &["fence of u8", "window 0", "window 1"], |world| {
            [world.window(vec![0u8])?, world.window(vec![0u8])?][world.rank()].fence(|_| Ok(()))
        });
    }
}

#[test]
fn a_failure_ends_a_wait_for_a_lock_and_a_polling_loop() {
    for job in [Job::new(), Job::new().pretend_hosts(Hosts::Blocks(2))] {
        fails(&job, 4, "User", &["gave up"], |world| {
            let mut window = world.window(vec![0u8])?;
            if world.rank() == 0 {
                std::mem::forget(window.local_mut()?);
                std::mem::forget(window);
                world.barrier()?;
                return Err("gave up".into());
            }
            world.barrier()?;
            while world.rank() == 3 && window.local()?[0] == 0 {}
            window.lock(Lock::Exclusive, 0, |epoch| epoch.put(&[1], 0, 0))
        });
    }
}

#[test]
fn another_host_finishes_while_its_target_computes() -> Result<()> {
    let done = AtomicBool::new(false);
    let seen = Job::new().pretend_hosts(Hosts::Blocks(2)).threads(2, |world| {
        let mut window = world.window(vec![5u64])?;
        if world.rank() == 1 {
            window.lock(Lock::Exclusive, 0, |epoch| epoch.accumulate(&[2], 0, 0, Sum))?;
            done.store(true, SeqCst);
        }
        while !done.load(SeqCst) {
            std::thread::yield_now();
        }
        Ok(window.local()?[0])
    })?;
    assert_eq!(seen, [7, 5]);
    Ok(())
}

#[test]
fn long_puts_to_a_guarded_host_wait_for_it() -> Result<()> {
    let (data, sent) = (vec![1u8; 1 << 20], AtomicBool::new(false));
    let program = |world: &Comm| {
        let mut window = world.window(vec![0u8; data.len()])?;
        if world.rank() == 0 {
            let _guard = window.local()?;
            world.barrier()?;
            std::thread::sleep(std::time::Duration::from_millis(100));
            assert!(!sent.load(SeqCst));
        } else {
            world.barrier()?;
            window.lock_all(|epoch| {
                (0..6).try_for_each(|_| epoch.put(&data, 0, 0)).map(|()| sent.store(true, SeqCst))
            })?;
        }
        world.barrier()?;
        Ok(window.local()?[data.len() - 1])
    };
    assert_eq!(Job::new().pretend_hosts(Hosts::Blocks(2)).threads(2, program)?, [1, 0]);
    Ok(())
}

#[test]
fn a_window_that_fails_gives_the_vector_back() -> Result<()> {
    let program = |world: &Comm| {
        let outcome = match world.rank() {
            0 => refusing(5000, || world.window(vec![3u8; 10]).map(drop)),
            _ => world.window(vec![3u8; 10]).map(drop),
        };
        Ok(outcome.unwrap_err().take_buffer::<Vec<u8>>())
    };
    assert_eq!(threads(2, program)?, [Some(vec![3; 10]), Some(vec![3; 10])]);
    Ok(())
}

#[test]
fn a_forest_that_one_rank_has_no_room_for_fails_on_all() -> Result<()> {
    for short_of_room in [0, 1] {
        let program = |world: &Comm| {
            let leaves = std::iter::repeat_n((0, 0), 300_000 * usize::from(world.rank() == 1));
            let most = if world.rank() == short_of_room { 1 << 20 } else { usize::MAX };
            let outcome = refusing(most, || StarForest::new(world, 1, leaves));
            let Err(Error::Limit(report)) = &outcome else { panic!("{outcome:?}") };
            assert!(report.as_str().contains(&format!("rank {short_of_room} has no room")));
            world.barrier()
        };
        threads(3, program)?;
    }
    Ok(())
}

#[test]
fn threads_adopt_a_long_vector_and_align_a_short_one() -> Result<()> {
    let program = |world: &Comm| {
        let (main, later) = (vec![1u8; (1 << 20) + 1], vec![2u8; 2 << 20]);
        let starts = [main.as_ptr(), later.as_ptr()];
        let mut window = world.window(main)?;
        let region = window.attach(later)?;
        let later = window.detach(region)?;
        assert_eq!([window.local()?.as_ptr(), later.as_ptr()], starts);
        assert_eq!(world.window(vec![1u8; 1 << 20])?.local()?.as_ptr().addr() % 64, 0);
        Ok(())
    };
    threads(2, program).map(drop)
}

#[test]
fn a_dropped_window_frees_all_its_memory() -> Result<()> {
    let program = |world: &Comm| {
        let cycle = || {
            let window = world.window(vec![0u8; 1 << 20])?;
            (0..20).try_for_each(|_| window.attach(vec![0; 1 << 16]).map(drop))?;
            drop(window);
            // The other hosts hear of it meanwhile.
            world.window(vec![0u8])?.lock_all(|epoch| {
                (0..world.size()).try_for_each(|rank| epoch.get(&mut [0], rank, 0))
            })
        };
        let used = measure(|| (0..20).try_for_each(|_| cycle()).and_then(|()| world.barrier()))?;
        Ok(used.bytes)
    };
    assert!(threads(3, program)?.iter().sum::<isize>() < 1 << 20);
    Ok(())
}

#[test]
fn epochs_allocate_nothing_in_a_steady_state() -> Result<()> {
    let program = |world: &Comm| {
        let ((before, after), odd) = (neighbours(world), Selection::strided(1, 500, 2)?);
        let (data, mut seen) = (vec![1u64; 1000], vec![0; 1000]);
        let mut window = world.window(seen.clone())?;
        assert_steady(world, || {
            window.fence(|epoch| {
                epoch.accumulate(&data, after, 0, Sum)?;
                epoch.put(&odd.of(&data), before, &odd)?;
                epoch.get(&mut seen, after, 0)
            })?;
            window.lock_all(|epoch| epoch.accumulate(&odd.of(&data), after, &odd, Sum))?;
            window.post(&[before])?;
            window.start(&[after], |epoch| epoch.get(&mut seen, after, 0))?;
            window.wait()?;
            window.local().map(drop)
        })
    };
    threads(3, program).map(drop)
}

#[test]
fn a_persistent_forest_call_allocates_nothing_in_a_steady_state() -> Result<()> {
    let program = |world: &Comm| {
        for len in [10, 5000] {
            let forest = StarForest::new(world, len, (0..len).map(|at| (neighbours(world).1, at)))?;
            let (mut reduce, mut values) = (forest.reduce_init(Sum)?, vec![0u64; len]);
            assert_steady(world, || reduce.begin(&values).and_then(|()| reduce.end(&mut values)))?;
        }
        Ok(())
    };
    threads(3, program).map(drop)
}

#[test]
fn a_thousand_ranks_share_a_window() -> Result<()> {
    let tickets = threads(1024, |world| {
        let (before, after) = neighbours(world);
        let mut window = world.window(vec![0; 3])?;
        let used = measure(|| {
            window.fence(|epoch| {
                epoch.accumulate(&[1], 0, 0, Sum)?;
                [before, after]
                    .iter()
                    .try_for_each(|&to| epoch.accumulate(&[world.rank()], to, 1, Sum))
            })
        })?;
        assert!(world.rank() < 64 || used.peak_bytes < 16 << 10, "{used:?}");
        assert_eq!(window.local()?[1], before + after);
        assert_eq!(window.lock_all(|epoch| epoch.fetch_and_op(0, 0, 0, NoOp))?, 1024);
        window.lock(Lock::Exclusive, 1, |epoch| epoch.fetch_and_op(1, 1, 2, Sum))
    })?;
    assert_eq!(tickets.iter().sum::<usize>(), 1023 * 512);
    Ok(())
}
