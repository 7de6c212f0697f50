//! How a job ends, and exactly what it says.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use reducible::{Comm, Error, Job, Max, Result, Sum, threads};

use crate::mistakes::fails;
use crate::model::neighbours;

#[test]
fn a_mismatch_shows_both_calls_with_their_lines() {
    let line = line!();
    let text = fails(&Job::new(), 2, "Mismatch", &[], |world| match world.rank() {
        0 => world.allreduce(&[1.0; 3], &mut [0.0; 3], Sum),
        _ => world.reduce(&[1i64; 2], &mut [], Max, 0),
    });
    let (file, first, second) = (file!(), line + 2, line + 3);
    let expected = format!(
        "ranks disagree about a collective call:
  rank 0 called allreduce of f64 with Sum at {file}:{first}, count 3
  rank 1 called reduce of i64 with Max at {file}:{second}, count 2, root 0"
    );
    assert_eq!(text, expected);
}

#[test]
fn a_deadlock_shows_every_wait_with_its_line() {
    let line = line!();
    let text = fails(&Job::new(), 4, "Deadlock", &[], |world| match world.rank() {
        0 => world.ssend(&[1u8], 1, 3),
        1 => world.irecv([0u8], 0, 4)?.wait().map(drop),
        _ => world.probe(reducible::Any, reducible::Any).map(drop),
    });
    let [send, receive, probe] = [2, 3, 4].map(|offset| format!("{}:{}", file!(), line + offset));
    let expected = format!(
        "deadlock: every rank is waiting
  rank 0 waits in ssend of u8 at {send}
    for a receive by rank 1, count 1, tag 3
  rank 1 waits in irecv of u8 at {receive}
    for a message from rank 0, tag 4
    not received: rank 0 called ssend of u8 at {send}, count 1, tag 3
  each of ranks 2 to 3 waits in probe at {probe}
    for a message from any rank, any tag"
    );
    assert_eq!(text, expected);
}

#[test]
fn a_deadlock_of_many_ranks_shows_the_odd_one() {
    let parts = ["rank 50 waits in probe", "rank 0 waits in recv_one", "and 52 more ranks"];
    fails(&Job::new(), 64, "Deadlock", &parts, |world| match world.rank() {
        50 => world.probe(0, 0).map(drop),
        _ => world.recv_one::<u8>(neighbours(world).0, 0).map(drop),
    });
}

/// The others are stuck many times over, and each is woken just as it may be declaring a deadlock.
#[test]
fn a_slow_rank_is_no_deadlock() -> Result<()> {
    for ranks in [2, 5] {
        threads(ranks, |world| {
            for round in 0..24 {
                if round % ranks == world.rank() {
                    sleep(Duration::from_micros(if round == 0 {
                        200_000
                    } else {
                        9500 + 150 * round as u64
                    }));
                }
                world.barrier()?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Ranks 0, 1, 3 and 4 are each in another kind of wait when rank 2 does `harm`.
fn interrupted(variant: &str, harm: fn() -> Result<()>) -> String {
    let woken = AtomicUsize::new(0);
    let text = fails(&Job::new(), 5, variant, &[], |world| {
        let lent = vec![0u8; 1 << 20];
        let outcome = match world.rank() {
            0 => world.barrier(),
            1 => world.scope(|scope| world.isend(scope.lend(&lent), 2, 0).map(std::mem::forget)),
            2 => return world.probe(1, 0).and_then(|_| harm()),
            3 => world.probe(2, 0).map(drop),
            _ => std::iter::repeat_with(|| world.iprobe(2, 0)).try_for_each(|it| it.map(drop)),
        };
        let Err(Error::PeerFailed(report)) = &outcome else { panic!("{outcome:?}") };
        assert!(report.as_str().starts_with("rank 2 ") && report.as_str().ends_with("no mesh"));
        assert!(world.allreduce_one(1, Sum).is_err() && world.irecv([0], 0, 0).is_err());
        woken.fetch_add(1, Relaxed);
        outcome
    });
    assert_eq!(woken.into_inner(), 4);
    text
}

#[test]
fn an_error_or_a_panic_wakes_the_others_and_is_the_jobs_error() {
    assert_eq!(interrupted("User", || Err("no mesh".into())), "no mesh");
    assert_eq!(interrupted("Panicked", || panic!("no mesh")), "rank 2 panicked: no mesh");
}

/// Long transfers are in flight, in both directions, when their buffers go away.
#[test]
fn leaving_a_scope_by_a_panic_or_an_error_takes_the_buffers_back() {
    for round in 0..24 {
        let variant = ["User", "Panicked"][round % 2];
        fails(&Job::new(), 2 + round % 3, variant, &["gave up"], |world| {
            let mut data = vec![1u64; 40_000];
            let outcome = world.scope(|scope| {
                let sum = world.iallreduce(scope.lend_mut(&mut data), Sum)?;
                (0..round / 2).try_for_each(|_| sum.test().map(drop))?;
                match (world.rank(), variant) {
                    (0, "User") => Err("gave up".into()),
                    (0, _) => std::panic::resume_unwind(Box::new("gave up")),
                    _ => sum.wait().map(drop),
                }
            });
            data.fill(0);
            sleep(Duration::from_micros(200));
            assert!(data == vec![0; data.len()], "a peer wrote after the scope");
            outcome
        });
    }
}

/// Runs this test again as a process of its own, with `program` as its job, and gives its errors.
fn in_a_process(name: &str, program: fn(&Comm) -> Result<()>) -> Result<Option<(bool, String)>> {
    if std::env::var_os("IS_CHILD").is_some() {
        return reducible::run(program).map(|()| None);
    }
    let output = Command::new(std::env::current_exe()?)
        .args(["--exact", &format!("reports::{name}"), "--nocapture"])
        .envs([("IS_CHILD", "1"), ("REDUCIBLE_RANKS", "3"), ("REDUCIBLE_STATS", "1")])
        .output()?;
    Ok(Some((output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())))
}

#[test]
fn the_first_cause_is_printed_once() -> Result<()> {
    let program =
        |world: &Comm| if world.rank() == 1 { Err("no mesh".into()) } else { world.barrier() };
    if let Some((succeeded, errors)) = in_a_process("the_first_cause_is_printed_once", program)? {
        assert!(!succeeded && errors.contains("Error: no mesh\n"), "{errors}");
        assert_eq!(errors.matches("no mesh").count(), 1, "{errors}");
    }
    Ok(())
}

#[test]
fn statistics_show_who_waited() -> Result<()> {
    let program = |world: &Comm| {
        world.barrier()?;
        if world.rank() > 0 {
            return (0..5).try_for_each(|_| world.recv(&mut [0u64; 4], 0, 0).map(drop));
        }
        world.recv_init([0], None, 0)?.run()?;
        sleep(Duration::from_millis(500));
        (0..10).try_for_each(|turn| world.send(&[0u64; 4], 1 + turn % 2, 0))
    };
    let Some((succeeded, errors)) = in_a_process("statistics_show_who_waited", program)? else {
        return Ok(());
    };
    assert!(succeeded, "{errors}");
    let rows = |call: &str| -> Vec<Vec<f64>> {
        let call = format!("  {call} at {}:", file!());
        let numbers = |row: &str| row.split_whitespace().map_while(|it| it.parse().ok()).collect();
        errors.lines().filter(|row| row.contains(&call)).map(numbers).collect()
    };
    assert_eq!(rows("recv_init of i32")[0][..3], [0.0, 1.0, 0.0], "{errors}");
    assert_eq!(rows("send of u64")[0][..3], [0.0, 10.0, 320.0], "{errors}");
    let receives = rows("recv of u64");
    assert_eq!(receives.len(), 2, "{errors}");
    for (row, rank) in receives.iter().zip([1.0, 2.0]) {
        assert_eq!(row[..3], [rank, 5.0, 160.0], "{errors}");
        assert!(row[3] >= row[4] && row[4] > row[3] / 2.0, "{errors}");
    }
    Ok(())
}
