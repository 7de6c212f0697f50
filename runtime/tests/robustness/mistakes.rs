//! Wrong programs, by the classes of the MPI Bugs Initiative. Those that do not compile are in
//! `ui-tests/tests/requests`.

use reducible::{Comm, Error, Hosts, Job, Result};

/// Runs a wrong program, and checks its error's variant and that its message has all `parts`. A
/// deadlock must have the same report on two hosts.
#[track_caller]
pub fn fails(
    job: &Job,
    ranks: usize,
    variant: &str,
    parts: &[&str],
    program: impl Fn(&Comm) -> Result<()> + Sync,
) -> String {
    let text = fails_as_placed(job, ranks, variant, parts, &program);
    if variant == "Deadlock" {
        let spread = job.clone().pretend_hosts(Hosts::RoundRobin(2));
        assert_eq!(fails_as_placed(&spread, ranks, variant, parts, &program), text);
    }
    text
}

/// As [`fails`], only on the hosts that `job` has. A put to another host does not wait where one on the
/// same host does.
#[track_caller]
pub fn fails_as_placed(
    job: &Job,
    ranks: usize,
    variant: &str,
    parts: &[&str],
    program: impl Fn(&Comm) -> Result<()> + Sync,
) -> String {
    let error = job.threads(ranks, program).expect_err("the program is wrong");
    let found = match error {
        Error::InvalidArgument(_) => "InvalidArgument",
        Error::WrongMessage(_) => "WrongMessage",
        Error::Mismatch(_) => "Mismatch",
        Error::Deadlock(_) => "Deadlock",
        Error::Unfinished(_) => "Unfinished",
        Error::Panicked(_) => "Panicked",
        Error::User(_) => "User",
        _ => "another",
    };
    let text = error.to_string();
    assert!(variant.split(" or ").any(|it| it == found), "{found} on {ranks} ranks: {text}");
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in: {text}"));
    text
}

/// As [`fails`], on two ranks.
#[track_caller]
fn pair_fails(variant: &str, parts: &[&str], first: Half, second: Half) {
    fails(&Job::new(), 2, variant, parts, |world| [first, second][world.rank()](world));
}

type Half = fn(&Comm) -> Result<()>;

const IDLE: Half = |_| Ok(());

mod invalid_parameter {
    use reducible::{Counts, Sum, threads};

    use super::*;

    #[test]
    fn is_refused_by_name_and_value_and_the_job_goes_on() -> Result<()> {
        threads(2, |world| {
            let mut buffer = [7; 3];
            let counts = Counts::new([1, 1, 1]);
            for (outcome, call, values) in [
                (world.send(&[1], 2, 0), "send", "rank 2 is not among the 2 ranks"),
                (world.recv(&mut buffer, 9, 0).map(drop), "recv", "rank 9"),
                (world.probe(usize::MAX, 0).map(drop), "probe", "rank 18446744073709551615"),
                (world.sendrecv(&[1], 0, 0, &mut buffer, 2, 0).map(drop), "sendrecv", "rank 2"),
                (world.broadcast(&mut buffer, 2), "broadcast", "root 2"),
                (world.reduce(&[1; 3], &mut buffer, Sum, 5), "reduce", "root 5"),
                (
                    world.allreduce(&[1; 2], &mut buffer, Sum),
                    "allreduce",
                    "3 elements, but needs 2",
                ),
                (world.scan(&[1; 4], &mut buffer, Sum), "scan", "3 elements, but needs 4"),
                (world.allgather(&[1], &mut buffer), "allgather", "3"),
                (world.alltoall_in_place(&mut buffer), "alltoall", "3"),
                (world.allgatherv(&[1], &mut buffer, &counts), "allgatherv", "3"),
                (world.reduce_scatter(&[1; 6], &mut buffer, &[3, 2], Sum), "reduce_scatter", "6"),
            ] {
                let Err(Error::InvalidArgument(report)) = outcome else { panic!("{call} ran") };
                let (site, problem) = report.as_str().split_once(": ").unwrap();
                assert!(site.starts_with(call) && site.contains(file!()), "{report}");
                assert!(problem.contains(values), "{report}");
            }
            assert_eq!(buffer, [7; 3]);
            let mut error = world.ibroadcast(vec![1, 2], 2).unwrap_err();
            assert_eq!(error.take_buffer(), Some(vec![1, 2]));
            assert_eq!(world.allreduce_one(1, Sum)?, 2);
            Ok(())
        })
        .map(drop)
    }

    #[test]
    fn on_one_rank_ends_the_job_with_that_error() {
        let (right, wrong): (Half, Half) =
            (|world| world.broadcast(&mut [0], 1), |world| world.broadcast(&mut [0], 2));
        pair_fails("InvalidArgument", &["root 2 is not among the 2 ranks"], right, wrong);
    }
}

mod resource_leak {
    use std::mem::forget;

    use super::*;

    #[test]
    fn a_message_that_is_never_received() {
        let parts = ["rank 1 never received", "rank 0 called send of u8 at", "count 2, tag 5"];
        pair_fails("Unfinished", &parts, |world| world.send(&[1u8, 2], 1, 5), IDLE);
        let parts = ["rank 0 waits in the end", "receive by rank 1, count 99999, tag 5 (isend of"];
        let long: Half = |world| world.isend(vec![0u8; 99_999], 1, 5).map(drop);
        pair_fails("Deadlock", &parts, long, IDLE);
    }

    #[test]
    fn a_message_that_is_set_aside_and_dropped() {
        let probe: Half = |world| world.mprobe(0, 0).map(drop);
        pair_fails("Unfinished", &["called send of i32"], |world| world.send(&[1], 1, 0), probe);
    }

    #[test]
    fn requests_and_communicators_need_no_freeing() -> Result<()> {
        let program = |world: &Comm| {
            forget(world.clone());
            forget(world.irecv(vec![0], 0, 0)?);
            forget(world.barrier_init()?);
            world.ibarrier().map(forget)
        };
        reducible::threads(3, program).map(drop)
    }
}

mod request_lifecycle {
    use super::*;

    #[test]
    fn a_collective_that_only_one_rank_starts() {
        let start: Half = |world| world.barrier_init()?.run().map(drop);
        let parts = ["rank 0 waits in barrier_init at", "rank 1 waits in the end of the job"];
        pair_fails("Deadlock", &parts, start, |world| world.barrier_init().map(drop));
    }

    #[test]
    fn a_receive_that_is_dropped_before_its_message() {
        let receive: Half = |world| world.irecv([0], 0, 0).map(drop).and_then(|()| world.barrier());
        let send: Half = |world| world.barrier().and_then(|()| world.send(&[1], 1, 0));
        pair_fails("Unfinished", &["rank 0 called send of i32"], send, receive);
    }

    #[test]
    fn a_second_start_waits_for_the_first() -> Result<()> {
        let program = |world: &Comm| {
            let mut sum = world.allreduce_init([1], reducible::Sum)?;
            sum.start().map(drop)?;
            sum.start().map(drop)?;
            sum.into_buffer()
        };
        assert_eq!(reducible::threads(3, program)?, [[9]; 3]);
        Ok(())
    }
}

mod parameter_matching {
    use reducible::{Max, Ordered, Reducible, Sum};

    use super::*;

    /// Each rank in turn is the odd one, at several sizes and in each mode.
    #[track_caller]
    fn odd_one_out(variant: &str, parts: &[&str], usual: Half, odd: Half) {
        let modes = [Job::new(), Job::new().as_if_on_own_cores(), Job::new().synchronous_sends()];
        for (ranks, job) in [2, 3, 4, 9].into_iter().flat_map(|n| modes.iter().map(move |j| (n, j)))
        {
            for culprit in [0, ranks / 2, ranks - 1] {
                let program =
                    |world: &Comm| [usual, odd][usize::from(world.rank() == culprit)](world);
                let text = fails(job, ranks, variant, parts, program);
                assert!(text.contains(&format!("rank {culprit} ")), "{text}");
            }
        }
    }

    fn sum(world: &Comm, len: usize) -> Result<()> {
        world.allreduce_in_place(&mut vec![1u64; len], Sum)?;
        panic!("a mismatched allreduce gave a value");
    }

    #[test]
    fn types_and_ops() {
        let parts = ["allreduce_one of f64 with Sum at", "allreduce_one of i64 with Max at"];
        let float_sum: Half = |world| world.allreduce_one(1.0, Sum).map(|_| panic!("a value"));
        odd_one_out("Mismatch", &parts, float_sum, |world| {
            world.allreduce_one(1i64, Max).map(drop)
        });
        let folded: Half = |world| world.allreduce_one(1.0, Ordered(Sum)).map(drop);
        odd_one_out("Mismatch or Deadlock", &["with Sum", "with Ordered<Sum>"], float_sum, folded);
        let unsigned: Half = |world| world.broadcast(&mut [0u32], 0);
        odd_one_out("Mismatch", &["of u32", "of i32"], unsigned, |w| w.broadcast(&mut [0i32], 0));
    }

    #[test]
    fn counts_also_when_one_is_zero() {
        odd_one_out("Mismatch", &["count 3", "count 4"], |w| sum(w, 3), |w| sum(w, 4));
        odd_one_out("Mismatch", &["count 3", "count 0"], |w| sum(w, 3), |w| sum(w, 0));
        odd_one_out("Mismatch", &["count 3", "count 0"], |w| sum(w, 0), |w| sum(w, 3));
    }

    /// Three `u64` are also the length of the addresses that two ranks swap for a long buffer.
    #[test]
    fn counts_that_choose_different_algorithms() {
        odd_one_out("Mismatch", &["count 3", "count 50000"], |w| sum(w, 3), |w| sum(w, 50_000));
        odd_one_out("Mismatch", &["count 3", "count 50000"], |w| sum(w, 50_000), |w| sum(w, 3));
    }

    #[test]
    fn roots() {
        let (first, second): (Half, Half) =
            (|world| world.broadcast(&mut [0], 0), |world| world.broadcast(&mut [0], 1));
        odd_one_out("Mismatch or Deadlock", &["count 1, root 0", "count 1, root 1"], first, second);
        pair_fails("Mismatch", &["root 0", "root 1"], first, second);
        // Both only wait.
        pair_fails("Deadlock", &["root 0", "root 1"], second, first);
        let (first, second): (Half, Half) =
            (|w| w.reduce_one(1, Sum, 0).map(drop), |w| w.reduce_one(1, Sum, 1).map(drop));
        odd_one_out("Mismatch or Deadlock", &["root 0", "root 1"], first, second);
    }

    #[test]
    fn lists_of_counts() {
        let first: Half = |world| world.reduce_scatter_in_place(&mut [0; 3], &[1, 2], Sum);
        let second: Half = |world| world.reduce_scatter_in_place(&mut [0; 3], &[2, 1], Sum);
        pair_fails("Mismatch", &["a list of counts"], first, second);
    }

    #[test]
    fn a_message_of_another_type_or_a_greater_length() {
        let send: Half = |world| world.send(&[1.0f32; 4], 1, 3);
        let parts = ["another type", "rank 0 called send of f32", "rank 1 called recv of u32"];
        pair_fails("WrongMessage", &parts, send, |w| w.recv(&mut [0u32; 4], 0, 3).map(drop));
        let parts = ["longer than its buffer", "count 4, tag 3", "with room for 3"];
        pair_fails("WrongMessage", &parts, send, |w| w.recv(&mut [0f32; 3], 0, 3).map(drop));
    }

    #[test]
    fn two_definitions_of_one_name() {
        let first: Half = |world| {
            #[derive(Clone, Copy, Reducible)]
            struct Cell(u32, f32);
            world.broadcast(&mut [Cell(0, 0.0)], 0)
        };
        let second: Half = |world| {
            #[derive(Clone, Copy, Reducible)]
            struct Cell(f32, u32);
            world.broadcast(&mut [Cell(0.0, 0)], 0)
        };
        pair_fails("Mismatch", &["the definitions of the type or the op differ"], first, second);
    }

    #[test]
    fn tags() {
        let send: Half = |world| world.send(&[1u8], 1, 3);
        let parts = ["from rank 0, tag 4", "not received: rank 0 called send of u8", "tag 3"];
        pair_fails("Deadlock", &parts, send, |world| world.recv_one::<u8>(0, 4).map(drop));
        pair_fails("Deadlock", &parts, send, |world| world.recv_vec::<u8>(0, 4).map(drop));
    }
}

mod call_ordering {
    use reducible::Sum;

    use super::*;

    #[test]
    fn collectives_in_different_orders() {
        let first: Half = |w| w.barrier().and_then(|()| w.allreduce_one(1, Sum).map(drop));
        let second: Half = |w| w.allreduce_one(1, Sum).and_then(|_| w.barrier());
        let parts = ["rank 0 called barrier at", "rank 1 called allreduce_one of i32 with Sum at"];
        pair_fails("Mismatch", &parts, first, second);
    }

    #[test]
    fn blocking_and_nonblocking_forms_never_match() {
        let parts = ["called barrier", "called ibarrier"];
        pair_fails("Mismatch", &parts, |world| world.barrier(), |world| world.ibarrier()?.wait());
    }

    #[test]
    fn a_rank_that_leaves_early() {
        let parts = ["rank 0 called the end of the job", "rank 1 called barrier at"];
        pair_fails("Mismatch", &parts, IDLE, |world| world.barrier());
        let parts = ["rank 0 waits in the end of the job", "rank 1 waits in recv_one of u8 at"];
        pair_fails("Deadlock", &parts, IDLE, |world| world.recv_one::<u8>(0, 0).map(drop));
    }

    #[test]
    fn a_collective_that_only_sends_and_is_never_matched() {
        let many: Half = |world| (0..100).try_for_each(|_| world.broadcast(&mut [1], 0));
        pair_fails("Mismatch", &["called broadcast of i32", "the end of the job"], many, IDLE);
    }

    #[test]
    fn both_receive_first() {
        let half: Half = |world| world.recv_one::<u8>(1 - world.rank(), 0).map(drop);
        pair_fails("Deadlock", &["from rank 1, tag 0", "from rank 0, tag 0"], half, half);
    }

    #[test]
    fn a_message_against_a_collective() {
        let parts = ["rank 0 waits in ssend of i32", "rank 1 waits in barrier"];
        pair_fails("Deadlock", &parts, |world| world.ssend(&[1], 1, 0), |world| world.barrier());
    }
}

mod message_race {
    use std::collections::HashSet;

    use reducible::Any;

    use super::*;

    /// Rank 2 sends only after rank 1 has, so without the mode rank 1 is nearly always first.
    #[test]
    fn shuffling_shows_both_orders() -> Result<()> {
        let program = |world: &Comm| match world.rank() {
            0 => Ok([world.recv_one(Any, 0)?, world.recv_one(Any, 0)?][0]),
            1 => world.send(&[1], 0, 0).and_then(|()| world.send(&[0], 2, 0)).map(|()| 0),
            _ => world.recv_one(1, 0).and_then(|zero| world.send(&[2], 0, 0).map(|()| zero)),
        };
        let mut winners = HashSet::new();
        for seed in 0..2000 {
            winners.insert(Job::new().shuffled(seed).threads(3, program)?[0]);
            if winners.len() == 2 {
                break;
            }
        }
        assert_eq!(winners, HashSet::from([1, 2]));
        Ok(())
    }
}

mod buffering_hazard {
    use super::*;

    fn send_first(world: &Comm, len: usize) -> Result<()> {
        let (before, after) = crate::model::neighbours(world);
        world.send(&vec![0u8; len], after, 0)?;
        world.recv_vec::<u8>(before, 0).map(drop)
    }

    #[test]
    fn everyone_sends_first() -> Result<()> {
        let parts = ["rank 2 waits in send of u8", "for a receive by rank 0"];
        reducible::threads(3, |world| send_first(world, 1))?;
        fails(&Job::new().synchronous_sends(), 3, "Deadlock", &parts, |world| send_first(world, 1));
        fails(&Job::new(), 3, "Deadlock", &parts, |world| send_first(world, 1 << 20));
        Ok(())
    }

    #[test]
    fn a_root_that_counts_on_not_waiting() -> Result<()> {
        let program = |world: &Comm| match world.rank() {
            0 => world.broadcast(&mut [1], 0).and_then(|()| world.bsend(&[1], 1, 0)),
            _ => world.recv_one::<i32>(0, 0).and_then(|_| world.broadcast(&mut [0], 0)),
        };
        reducible::threads(2, program)?;
        let parts = ["rank 0 waits in broadcast", "count 1, root 0"];
        fails(&Job::new().synchronous_sends(), 2, "Deadlock", &parts, program);
        Ok(())
    }
}

mod global_concurrency {
    use reducible::{Lock, Sum, threads};

    use super::*;

    #[test]
    fn conflicting_accesses_in_a_fence_go_in_rank_order() -> Result<()> {
        let program = |world: &Comm| {
            let (mut window, mut seen) = (world.window(vec![9])?, [0]);
            window.fence(|epoch| {
                epoch.put(&[world.rank()], 0, 0)?;
                epoch.get(&mut seen, 0, 0)
            })?;
            Ok((seen[0], window.local()?[0]))
        };
        for seed in 0..20 {
            assert_eq!(Job::new().shuffled(seed).threads(3, program)?, [(9, 2), (9, 9), (9, 9)]);
        }
        Ok(())
    }

    #[test]
    fn conflicting_passive_accesses_never_tear_an_element() -> Result<()> {
        let program = |world: &Comm| {
            let mut window = world.window(vec![[0u64; 300]])?;
            window.lock_all(|epoch| {
                for turn in 0..200 {
                    match world.rank() {
                        0 => epoch.put(&[[turn; 300]], 0, 0)?,
                        _ => epoch.accumulate(&[[1; 300]], 0, 0, Sum)?,
                    }
                    let mut seen = [[0; 300]];
                    epoch.get(&mut seen, 0, 0)?;
                    assert_eq!(seen[0], [seen[0][0]; 300]);
                }
                Ok(())
            })
        };
        threads(3, program).map(drop)
    }

    #[test]
    fn locks_taken_in_opposite_orders() {
        let half: Half = |world| {
            let (own, other) = (world.rank(), 1 - world.rank());
            world.window(vec![0])?.lock(Lock::Exclusive, own, |epoch| {
                world.barrier()?;
                epoch.lock(Lock::Exclusive, other, |_| Ok(()))
            })
        };
        let parts = ["rank 0 waits in lock", "holding lock", ", on rank 0", ", on rank 1"];
        pair_fails("Deadlock", &parts, half, half);
    }

    #[test]
    fn a_guard_held_across_a_wait_for_its_writer() {
        let parts = ["rank 0 waits in recv_one", "holding local", "rank 1 waits in put of i32"];
        let program = |world: &Comm| {
            let mut window = world.window(vec![0])?;
            if world.rank() == 0 {
                let _guard = window.local()?;
                world.barrier()?;
                return world.recv_one::<u8>(1, 0).map(drop);
            }
            world.barrier()?;
            window.lock_all(|epoch| epoch.put(&[1], 0, 0))?;
            world.send(&[0u8], 0, 0)
        };
        fails_as_placed(&Job::new(), 2, "Deadlock", &parts, program);
        let parts = [parts[0], parts[1], "rank 1 waits in lock_all of i32"];
        fails_as_placed(
            &Job::new().pretend_hosts(Hosts::Blocks(2)),
            2,
            "Deadlock",
            &parts,
            program,
        );
    }

    #[test]
    fn a_fence_that_one_rank_leaves_out() {
        let fence: Half = |world| world.window(vec![0])?.fence(|_| Ok(()));
        let parts = ["fence", "the end of the job"];
        pair_fails("Mismatch or Deadlock", &parts, fence, |world| world.window(vec![0]).map(drop));
    }
}
