//! Wrong one-sided calls: each is an error that names the call and the values, and changes nothing.

use std::fmt::Debug;

use reducible::{Comm, Error, Lock, Region, Result, Selection, Sum};

use crate::model::neighbours;

cases!(
    wrong_places,
    wrong_epochs,
    wrong_guards,
    wrong_regions,
    a_request_that_nobody_waits_for_still_reports_its_error,
    a_part_that_does_not_fit_fails_every_rank,
    a_failed_body_closes_its_epoch,
);

#[track_caller]
fn refused(outcome: Result<impl Debug>, call: &str, reason: &str) {
    let Err(Error::InvalidArgument(report)) = &outcome else { panic!("{call} gave {outcome:?}") };
    let text = report.as_str();
    assert!(text.starts_with(&format!("{call} of u64")) && text.contains(file!()), "{text}");
    assert!(text.ends_with(reason), "{text}");
}

fn wrong_places(world: &Comm) -> Result<()> {
    let (size, to) = (world.size(), neighbours(world).1);
    let (len, mut window) = (to + 2, world.window(vec![7u64; world.rank() + 2])?);
    assert_eq!((window.len(), window.len_of(to)?), (world.rank() + 2, len));
    let (beyond, pair) = (Selection::indexed([0, len, 1])?, Selection::strided(0, 2, 1)?);
    let no_rank = format!("rank {size} is not among the {size} ranks");
    let no_fit = |count, at| format!("{count} elements at offset {at} do not fit the window of rank {to}, which has {len}");
    let outside = format!("reaches index {len}, but the window of rank {to} has {len} elements");
    let [mut a, mut b, mut c] = [[9u64; 3]; 3];
    macro_rules! in_any_epoch {
        ($epoch:ident) => {
            refused($epoch.put(&[1], size, 0), "put", &no_rank);
            refused($epoch.put(&[1, 1], to, len - 1), "put", &no_fit(2, len - 1));
            refused($epoch.put(&[], to, len + 1), "put", &no_fit(0, len + 1));
            refused($epoch.accumulate(&[1, 1], to, usize::MAX, Sum), "accumulate", &no_fit(2, usize::MAX));
            refused($epoch.accumulate(&[1; 3], to, &beyond, Sum), "accumulate", &outside);
            refused($epoch.put(&beyond.of(&[1, 1]), to, 0), "put", "the data has 2 elements");
            refused($epoch.get(&mut a, to, len - 2), "get", &no_fit(3, len - 2));
            refused($epoch.get(&mut b, to, &pair), "get", "has 3 elements, but 2 places are selected");
            let uneven = $epoch.get_accumulate(&[1], &mut c, to, 0, Sum);
            refused(uneven, "get_accumulate", "has 1 elements, but the result buffer has 3");
            $epoch.put(&[], to, len)?;
        };
    }
    window.fence(|epoch| {
        in_any_epoch!(epoch);
        Ok(())
    })?;
    window.lock_all(|epoch| {
        epoch.accumulate(&[0], to, 0, Sum)?;
        in_any_epoch!(epoch);
        refused(epoch.fetch_and_op(1, to, len, Sum), "fetch_and_op", &no_fit(1, len));
        refused(epoch.compare_and_swap(1, 7, size, 0), "compare_and_swap", &no_rank);
        refused(epoch.rget([0], to, len), "rget", &no_fit(1, len));
        refused(epoch.flush(size), "flush", &no_rank);
        Ok(())
    })?;
    refused(window.lock(Lock::Shared, size, |_| Ok(())), "lock", &no_rank);
    refused(window.len_of(size), "len_of", &no_rank);
    world.barrier()?;
    assert!(window.local()?.iter().all(|&value| value == 7) && [a, b, c] == [[9; 3]; 3]);
    Ok(())
}

fn wrong_epochs(world: &Comm) -> Result<()> {
    let (rank, to, mut window) = (world.rank(), neighbours(world).1, world.window(vec![7u64])?);
    window.lock(Lock::Shared, rank, |epoch| {
        let again = epoch.lock(Lock::Shared, rank, |_| Ok(()));
        refused(again, "lock", &format!("has already locked rank {rank}"));
        if to != rank {
            epoch.lock(Lock::Shared, to, |epoch| epoch.accumulate(&[0], to, 0, Sum))?;
            refused(epoch.put(&[1], to, 0), "put", &format!("has not locked rank {to}"));
            refused(epoch.flush(to), "flush", &format!("has not locked rank {to}"));
        }
        Ok(())
    })?;
    let nested = window.lock_all(|epoch| epoch.lock(Lock::Exclusive, to, |_| Ok(())));
    refused(nested, "lock", "only an epoch of `lock` can lock more ranks");
    let unstarted = window.start(&[], |epoch| epoch.put(&[1], to, 0));
    refused(unstarted, "put", &format!("has not started on rank {to}"));
    refused(window.wait(), "wait", "no `post` is open on this window");
    refused(window.test(), "test", "no `post` is open on this window");
    refused(window.post(&[to, to]), "post", &format!("rank {to} is named twice"));
    refused(window.start(&[world.size()], |_| Ok(())), "start", "ranks");
    window.post(&[])?;
    refused(window.post(&[]), "post", "the last post has had no `wait`");
    window.wait()?;
    world.barrier()?;
    assert_eq!(window.local()?[0], 7);
    Ok(())
}

fn wrong_guards(world: &Comm) -> Result<()> {
    let (rank, mut window) = (world.rank(), world.window(vec![7u64; 4])?);
    refused(window.local_range(3..5), "local_range", "which has 4");
    refused(window.local_range(window.len()..2), "local_range", "the range 4..2 runs backwards");
    window.lock_all(|epoch| {
        let (line, guard) = (line!(), epoch.local_range_mut(1..3)?);
        let held = format!("on those elements, from local_range_mut of u64 at {}:{line}", file!());
        refused(epoch.local(), "local", &held);
        refused(epoch.read(&mut [0], 2), "read", &held);
        refused(epoch.put(&guard, rank, 0), "put", &held);
        epoch.accumulate(&guard, rank, &Selection::indexed([3, 0])?, Sum)
    })?;
    let guards = (0..16).map(|_| window.local()).collect::<Result<Vec<_>>>()?;
    assert!(matches!(window.local(), Err(Error::Limit(_))));
    assert_eq!(guards[15][..], [14, 7, 7, 14]);
    Ok(())
}

fn wrong_regions(world: &Comm) -> Result<()> {
    let (rank, (before, to)) = (world.rank(), neighbours(world));
    let (mut window, other) = (world.window(vec![7u64])?, world.window(vec![7u64])?);
    let (mine, foreign) = (window.attach(vec![7; 2])?, other.attach(vec![7; 2])?);
    let mut theirs = [mine];
    world.sendrecv(&[mine], before, 0, &mut theirs, to, 0)?;
    let (theirs, mut buffer) = (theirs[0], [9]);
    let put = window.lock_all(|epoch| epoch.put(&[1], to, (theirs, 2)));
    refused(put, "put", &format!("do not fit the region of rank {to}, which has 2"));
    for region in [foreign, Region::default()] {
        let reason = format!("not one that rank {rank} attached to this window");
        refused(window.read(&mut buffer, (region, 0)), "read", &reason);
        refused(window.detach(region), "detach", &reason);
    }
    assert_eq!(window.detach(mine)?, [7, 7]);
    let gone = |rank| format!("a region of rank {rank} was used, but is not attached");
    refused(window.detach(mine), "detach", &gone(rank));
    refused(window.local_region(mine), "local_region", &gone(rank));
    world.barrier()?;
    refused(window.lock_all(|epoch| epoch.get(&mut buffer, to, (theirs, 0))), "get", &gone(to));
    refused(window.fence(|epoch| epoch.get(&mut buffer, to, (theirs, 0))), "get", &gone(to));
    // Another host tells of a put only at the end of the epoch.
    let passive = window.lock_all(|epoch| epoch.put(&[1], to, (theirs, 0)));
    for put in [passive, window.fence(|epoch| epoch.put(&[1], to, (theirs, 0)))] {
        assert!(put.is_err_and(|error| error.to_string().ends_with(&gone(to))));
    }
    assert_eq!((window.local()?[0], buffer), (7, [9]));
    Ok(())
}

#[test]
fn a_region_is_refused_by_the_windows_of_other_leaders_and_other_jobs() -> Result<()> {
    let attach = |world: &Comm| world.window(vec![0u64])?.attach(vec![7]);
    let earlier = reducible::threads(1, attach)?[0];
    reducible::threads(1, |world| {
        let window = world.window(vec![0u64])?;
        window.attach(vec![7])?;
        refused(window.read(&mut [0], (earlier, 0)), "read", "attached to this window");
        Ok(())
    })?;
    // Rank 2 is rank 1 of both pairs, and each pair's leader makes its first window.
    let program = |world: &Comm| {
        let pairs = [0, 1].map(|leader| world.group().include([leader, 2]));
        let mut windows = Vec::new();
        for pair in pairs {
            windows.extend(world.create(&pair?)?.map(|pair| pair.window(vec![0u64])).transpose()?);
        }
        let [first, second] = &mut windows[..] else { return Ok(()) };
        let (foreign, own) = (first.attach(vec![7])?, second.attach(vec![7])?);
        refused(second.lock_all(|epoch| epoch.put(&[1], 1, (foreign, 0))), "put", "attached to this window");
        assert_eq!(second.detach(own)?, [7]);
        Ok(())
    };
    reducible::threads(3, program).map(drop)
}

fn a_request_that_nobody_waits_for_still_reports_its_error(world: &Comm) -> Result<()> {
    let mut window = world.window(vec![7u64])?;
    let mine = window.attach(vec![7; 40_000])?;
    window.detach(mine)?;
    let (gone, buffer) = (world.broadcast_one(mine, 0)?, || vec![0; 40_000]);
    let outcomes = [
        window.lock_all(|epoch| epoch.rget(buffer(), 0, (gone, 0)).map(drop)),
        window.lock_all(|epoch| epoch.rget(buffer(), 0, (gone, 0)).map(std::mem::forget)),
        window.lock_all(|epoch| epoch.rget_accumulate(&[1], [0], 0, (gone, 0), Sum).map(drop)),
        window.lock_all(|epoch| epoch.raccumulate(&[1], 0, (gone, 0), Sum).map(drop)),
    ];
    for outcome in outcomes {
        assert!(outcome.is_err_and(|error| error.to_string().ends_with("but is not attached")));
    }
    // An error that was handled is not reported again.
    window.lock_all(|epoch| {
        assert!(epoch.rget(buffer(), 0, (gone, 0)).and_then(|request| request.wait()).is_err());
        Ok(())
    })
}

fn a_part_that_does_not_fit_fails_every_rank(world: &Comm) -> Result<()> {
    for (culprit, len) in [(0, usize::MAX), (world.size() - 1, 1 << 55)] {
        let outcome = world.allocate_window(if world.rank() == culprit { len } else { 5 }, 0u64);
        let Err(Error::Limit(report)) = &outcome else { panic!("{outcome:?}") };
        assert!(report.as_str().contains(&format!("rank {culprit} has no room for {len} elements")), "{report}");
    }
    let mut window = world.window(vec![0])?;
    window.fence(|epoch| epoch.accumulate(&[1], 0, 0, Sum))?;
    assert!(world.rank() != 0 || window.local()?[0] == world.size());
    Ok(())
}

fn a_failed_body_closes_its_epoch(world: &Comm) -> Result<()> {
    let mut window = world.window(vec![0])?;
    let fenced = window.fence(|epoch| {
        epoch.accumulate(&[1], 0, 0, Sum)?;
        if world.rank() == 0 { Err(Error::user("stop")) } else { Ok(()) }
    });
    assert_eq!(fenced.is_err(), world.rank() == 0);
    let locked = window.lock(Lock::Exclusive, 0, |epoch| {
        epoch.accumulate(&[100], 0, 0, Sum)?;
        Err::<(), _>(Error::user("stop"))
    });
    assert!(matches!(locked, Err(Error::User(_))));
    let unwind = |_: &reducible::Epoch<'_, usize>| -> Result<()> { std::panic::resume_unwind(Box::new(())) };
    let unwinding = std::panic::AssertUnwindSafe(|| window.lock(Lock::Exclusive, 0, unwind));
    assert!(std::panic::catch_unwind(unwinding).is_err());
    world.barrier()?;
    let total = window.lock(Lock::Exclusive, 0, |epoch| epoch.fetch_and_op(0, 0, 0, Sum))?;
    assert_eq!(total, 101 * world.size() - 1);
    Ok(())
}
