//! What windows promise between ranks: order, atomicity, exclusion and progress.

use std::fmt::Debug;

use reducible::{Comm, Loc, Lock, Max, MinLoc, NoOp, Op, Ordered, Quad, Reducible, Replace};
use reducible::{Result, Selection, Sum, reduce_op};

use crate::model::{Grouping, neighbours, same, token, tokens};

cases!(
    accumulating_in_a_fence_equals_ordered_allreduce,
    a_lock_after_a_fence_sees_the_fence,
    whatever_follows_a_fence_sees_it,
    elements_are_atomic_across_ops_puts_and_gets,
    an_exclusive_lock_keeps_other_locks_out,
    shared_locks_overlap,
    polling_sharers_let_an_exclusive_lock_in,
    a_waiting_exclusive_lock_does_not_keep_sharers_apart,
    a_dropped_request_fills_its_buffer,
    elements_of_no_size_take_no_time,
    the_null_rank_does_nothing,
    nested_locks_move_values_atomically,
    compare_and_swap_counts_without_losing_any,
    start_waits_for_post,
    a_polling_owner_does_not_starve_an_origin,
    a_guard_keeps_out_only_its_own_elements,
    forgotten_guards_and_requests_are_harmless,
    requests_overlap,
    many_short_calls_arrive_whole,
    long_runs_stay_atomic,
    memory_outlives_its_owners_window,
    regions_come_and_go,
    every_kind_of_element,
    reported_faults_give_the_right_values,
);

reduce_op! {
    op AddEach<const N: usize>(a: [u64; N], b: [u64; N]) {
        let mut sums = a;
        for i in 0..N {
            sums[i] = a[i] + b[i];
        }
        sums
    }
}

fn accumulating_in_a_fence_equals_ordered_allreduce(world: &Comm) -> Result<()> {
    let terms = [1e16, 1.0, -1e16, 1.0, 0.1];
    let mine = Vec::from_iter((0..9).map(|index| terms[(world.rank() + index) % 5]));
    let mut folded = mine.clone();
    world.allreduce_in_place(&mut folded, Ordered(Sum))?;
    let mut window = world.allocate_window(9, -0.0f64)?;
    let mut everyone = (0..world.size()).rev();
    window.fence(|epoch| everyone.try_for_each(|to| epoch.accumulate_lent(&mine, to, 0, Sum)))?;
    same(&window.local()?, &folded, "accumulating");
    Ok(())
}

fn a_lock_after_a_fence_sees_the_fence(world: &Comm) -> Result<()> {
    let (last, mut window) = (world.size() - 1, world.window(vec![0u64; 3000])?);
    for round in 1..6 {
        let writes = world.rank() == last;
        window.fence(|epoch| if writes { epoch.put(&[round; 3000], 0, 0) } else { Ok(()) })?;
        assert_eq!(window.lock_all(|epoch| epoch.fetch_and_op(0, 0, 2999, NoOp))?, round);
    }
    Ok(())
}

/// The owner has no call of its own to make, so it is the first to leave each fence.
fn whatever_follows_a_fence_sees_it(world: &Comm) -> Result<()> {
    const LEN: usize = 20_000;
    let (rank, last, mut window) = (world.rank(), world.size() - 1, world.window(vec![0u64; LEN])?);
    for round in 1..=5 {
        let region = world.broadcast_one(window.attach(vec![0; LEN])?, 0)?;
        window.fence(|epoch| {
            if rank == last {
                epoch.put(&vec![round; LEN], 0, 0)?;
                epoch.put(&vec![round; LEN], 0, (region, 0))?;
            }
            Ok(())
        })?;
        let mut seen = [round];
        match (round, rank) {
            (1, 0) => seen = [window.local()?[LEN - 1]],
            (2, 0) => window.read(&mut seen, (region, LEN - 1))?,
            (3, 0) => seen = [window.detach(region)?[LEN - 1]],
            (4, 0) => {
                window.post(&[0])?;
                window.start(&[0], |epoch| epoch.get(&mut seen, 0, (region, LEN - 1)))?;
                window.wait()?;
            }
            (5, _) => window.fence(|epoch| epoch.get(&mut seen, 0, (region, LEN - 1)))?,
            _ => {}
        }
        assert_eq!(seen, [round]);
    }
    Ok(())
}

/// Every call keeps the words of an element equal, so a torn one shows.
fn elements_are_atomic_across_ops_puts_and_gets(world: &Comm) -> Result<()> {
    let mut window = world.window(vec![[0u64; 512]; 40])?;
    let (counted, mut seen) = (Selection::indexed([33, 15, 16, 33])?, vec![[0; 512]; 2]);
    window.lock_all(|epoch| {
        for round in 0..10 {
            epoch.accumulate(&[[1; 512]; 4], 0, &counted, AddEach)?;
            epoch.accumulate(&[[2; 512]; 2], 0, 15, Sum)?;
            epoch.put(&[[token(world.rank(), round); 512]], 0, 31)?;
            epoch.accumulate(&[[round as u64; 512]; 2], 0, 31, Max)?;
            epoch.get(&mut seen, 0, 31)?;
            assert!(seen.iter().all(|words| words == &[words[0]; 512]));
        }
        Ok(())
    })?;
    world.barrier()?;
    if world.rank() == 0 {
        let (totals, rounds) = (window.local()?, 10 * world.size() as u64);
        assert!([15, 16, 33].map(|at| totals[at]) == [3, 3, 2].map(|each| [each * rounds; 512]));
    }
    Ok(())
}

fn an_exclusive_lock_keeps_other_locks_out(world: &Comm) -> Result<()> {
    let mut window = world.window(vec![0usize; 2])?;
    for _ in 0..5 {
        window.lock(Lock::Exclusive, 0, |epoch| {
            let count = epoch.fetch_and_op(0, 0, 0, NoOp)? + 1;
            epoch.put(&[count], 0, 0)?;
            epoch.flush(0)?;
            std::thread::yield_now();
            epoch.put(&[count], 0, 1)
        })?;
        window.lock_all(|epoch| {
            assert_eq!(epoch.fetch_and_op(0, 0, 0, NoOp)?, epoch.fetch_and_op(0, 0, 1, NoOp)?);
            Ok(())
        })?;
    }
    world.barrier()?;
    assert!(world.rank() != 0 || window.local()?[..] == [5 * world.size(); 2]);
    Ok(())
}

fn shared_locks_overlap(world: &Comm) -> Result<()> {
    let mut window = world.window(vec![0])?;
    let count = window.lock(Lock::Shared, 0, |epoch| {
        epoch.accumulate(&[1], 0, 0, Sum)?;
        epoch.flush(0)?;
        world.barrier()?;
        epoch.fetch_and_op(0, 0, 0, NoOp)
    })?;
    assert_eq!(count, world.size());
    Ok(())
}

/// The sharers hand over: each keeps its lock until the next has taken one, or a while has passed.
fn polling_sharers_let_an_exclusive_lock_in(world: &Comm) -> Result<()> {
    let (mut window, start) = (world.window(vec![0u64; 2])?, std::time::Instant::now());
    let poll = |window: &mut reducible::Window<u64>| {
        window.lock(Lock::Shared, 0, |epoch| {
            let ticket = epoch.fetch_and_op(1, 0, 1, Sum)?;
            for _ in 0..5 {
                if epoch.fetch_and_op(0, 0, 1, NoOp)? == ticket + 1 {
                    std::thread::sleep(std::time::Duration::from_micros(100));
                }
            }
            epoch.fetch_and_op(0, 0, 0, NoOp)
        })
    };
    if world.rank() == world.size() - 1 {
        (0..5).try_for_each(|_| poll(&mut window).map(drop))?;
        return window.lock(Lock::Exclusive, 0, |epoch| epoch.put(&[1], 0, 0));
    }
    while poll(&mut window)? == 0 {
        assert!(start.elapsed().as_secs() < 60, "the exclusive lock is not granted");
    }
    Ok(())
}

/// Rank 0 keeps its shared lock until rank 1 has had one too, which asks while rank 2 waits.
fn a_waiting_exclusive_lock_does_not_keep_sharers_apart(world: &Comm) -> Result<()> {
    let mut window = world.window(vec![0])?;
    let pause = || std::thread::sleep(std::time::Duration::from_millis(2));
    match world.rank() {
        _ if world.size() < 3 => Ok(()),
        0 => window.lock(Lock::Shared, 0, |_| {
            world.send(&[0], 2, 0)?;
            world.recv(&mut [0], 1, 0).map(drop)
        }),
        1 => {
            world.recv(&mut [0], 2, 0)?;
            for _ in 0..4 {
                window.lock(Lock::Shared, 0, |epoch| epoch.fetch_and_op(0, 0, 0, NoOp)).map(|seen| assert_eq!(seen, 0))?;
                pause();
            }
            world.send(&[0], 0, 0)
        }
        2 => {
            world.recv(&mut [0], 0, 0)?;
            world.send(&[0], 1, 0)?;
            window.lock(Lock::Exclusive, 0, |epoch| epoch.put(&[1], 0, 0))
        }
        _ => Ok(()),
    }
}

fn a_dropped_request_fills_its_buffer(world: &Comm) -> Result<()> {
    let (after, mut seen) = (neighbours(world).1, [0; 2]);
    world.window(tokens(world.rank(), 2))?.lock_all(|epoch| epoch.rget(&mut seen, after, 0).map(drop))?;
    same(&seen, &tokens(after, 2), "rget");
    Ok(())
}

fn elements_of_no_size_take_no_time(world: &Comm) -> Result<()> {
    const ALL: usize = usize::MAX;
    let (to, data, mut seen) = (neighbours(world).1, [[0u8; 0]; ALL], [[0u8; 0]; ALL]);
    let (mut window, repeats) = (world.allocate_window(ALL, [0u8; 0])?, Selection::strided(3, ALL, 0)?);
    window.lock_all(|epoch| {
        let _guard = epoch.local_range(..2)?;
        epoch.put(&data, to, 0)?;
        epoch.accumulate(&data, to, &repeats, Sum)?;
        epoch.get_accumulate(&data, &mut seen, to, 0, Sum)?;
        assert!(epoch.put(&data, to, 1).is_err());
        epoch.rget(&mut seen, to, 0)?.wait().map(drop)
    })?;
    window.fence(|epoch| {
        epoch.put(&data, to, 0)?;
        epoch.accumulate(&data, to, 0, Sum)?;
        epoch.get(&mut seen, to, &repeats)
    })?;
    assert_eq!(window.local()?.len(), ALL);
    Ok(())
}

fn the_null_rank_does_nothing(world: &Comm) -> Result<()> {
    let (rank, mut window) = (world.rank(), world.window(vec![5u64])?);
    let right = (rank + 1 < world.size()).then_some(rank + 1);
    let ([mut got, mut met], [mut fetched, mut swapped]) = ([[9]; 2], [9; 2]);
    window.fence(|epoch| {
        epoch.get(&mut got, right, 0)?;
        epoch.put(&[10], right, 0)?;
        epoch.accumulate(&[1], right, 0, Sum)?;
        epoch.get_accumulate(&[1], &mut met, right, 0, Sum)?;
        epoch.fetch_and_op(1, &mut fetched, right, 0, Sum)?;
        epoch.compare_and_swap(20, 13, &mut swapped, right, 0)
    })?;
    assert_eq!([got[0], met[0], fetched, swapped], if right.is_some() { [5, 11, 12, 13] } else { [9; 4] });
    window.lock(Lock::Exclusive, right, |epoch| {
        assert_eq!(epoch.fetch_and_op(1, right, 0, Sum)?, right.map(|_| 20));
        assert_eq!(epoch.compare_and_swap(30, 21, right, 0)?, right.map(|_| 21));
        assert_eq!(epoch.rget([9], right, 0)?.wait()?, [right.map_or(9, |_| 30)]);
        epoch.rput(&[40], right, 0)?.wait()?;
        epoch.accumulate(&[2], right, 0, Sum)?;
        epoch.flush_local(right).and(epoch.flush(right))
    })?;
    world.barrier()?;
    assert_eq!(window.local()?[0], if rank == 0 { 5 } else { 42 });
    Ok(())
}

fn nested_locks_move_values_atomically(world: &Comm) -> Result<()> {
    let (rank, next) = (world.rank(), neighbours(world).1);
    let mut window = world.window(vec![1u64 << rank])?;
    for _ in 0..if rank == next { 0 } else { 4 } {
        window.lock(Lock::Exclusive, rank.min(next), |epoch| {
            epoch.lock(Lock::Exclusive, rank.max(next), |epoch| {
                let theirs = epoch.fetch_and_op(epoch.local()?[0], next, 0, Replace)?;
                epoch.local_mut()?[0] = theirs;
                Ok(())
            })
        })?;
    }
    world.barrier()?;
    assert_eq!(world.allreduce_one(window.local()?[0], Sum)?, (1 << world.size()) - 1);
    Ok(())
}

fn compare_and_swap_counts_without_losing_any(world: &Comm) -> Result<()> {
    // Its padding must not take part.
    let counter = |value: u8| Loc { value, index: 1u64 };
    let mut window = world.window(vec![counter(0)])?;
    window.lock_all(|epoch| {
        let (mut guess, mut left) = (0, 3);
        while left > 0 {
            let found = epoch.compare_and_swap(counter(guess + 1), counter(guess), 0, 0)?.value;
            left -= usize::from(found == guess);
            guess = found + u8::from(found == guess);
        }
        Ok(())
    })?;
    world.barrier()?;
    assert!(world.rank() != 0 || window.local()?[0] == counter(3 * world.size() as u8));
    Ok(())
}

fn start_waits_for_post(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let mut window = world.window(vec![0])?;
    for round in 0..6 {
        window.local_mut()?[0] = token(world.rank(), round);
        window.post(&[before])?;
        let met = window.start(&[after], |epoch| epoch.fetch_and_op(1 << 20, after, 0, Sum))?;
        window.wait()?;
        assert_eq!(met, token(after, round));
        assert_eq!(window.local()?[0], token(world.rank(), round) + (1 << 20));
    }
    Ok(())
}

fn a_polling_owner_does_not_starve_an_origin(world: &Comm) -> Result<()> {
    type Poll = fn(&mut reducible::Window<usize>) -> Result<usize>;
    let polls: [Poll; 5] = [
        |window| Ok(window.local()?[0]),
        |window| Ok(window.local_mut()?[0]),
        |window| window.local_range(1..).and_then(|_other| Ok(window.local_range_mut(..1)?[0])),
        |window| window.lock(Lock::Exclusive, 0, |epoch| epoch.fetch_and_op(0, 0, 0, NoOp)),
        |window| {
            let mut count = [0];
            window.read(&mut count, 0).map(|()| count[0])
        },
    ];
    for poll in polls {
        let mut window = world.window(vec![0, 0])?;
        if world.rank() == 0 {
            while poll(&mut window)? < world.size() - 1 {}
        } else {
            window.lock_all(|epoch| epoch.accumulate(&[1], 0, 0, Sum).and_then(|()| epoch.flush(0)))?;
        }
    }
    Ok(())
}

fn a_guard_keeps_out_only_its_own_elements(world: &Comm) -> Result<()> {
    let mut window = world.window(vec![0; 6])?;
    if world.rank() == 0 {
        let (mut changing, reading) = (window.local_range_mut(1..3)?, window.local_range(4..=4)?);
        world.barrier()?;
        world.barrier()?;
        std::thread::sleep(std::time::Duration::from_millis(1));
        assert_eq!((&changing[..], &reading[..]), (&[0, 0][..], &[0][..]));
        changing[1] = 1000;
    } else {
        world.barrier()?;
        window.lock_all(|epoch| {
            epoch.accumulate(&[1; 3], 0, &Selection::indexed([5, 0, 3])?, Sum)?;
            assert_eq!(epoch.fetch_and_op(0, 0, 5, NoOp)?.min(1), 1);
            epoch.get(&mut [0], 0, 4)?;
            world.barrier()?;
            epoch.accumulate(&[1], 0, 2 + 2 * (world.rank() % 2), Sum)
        })?;
    }
    world.barrier()?;
    let (others, odd) = (world.size() - 1, world.size() / 2);
    assert!(world.rank() != 0 || window.local()?[..] == [others, 0, 1000 + others - odd, others, odd, others]);
    Ok(())
}

fn forgotten_guards_and_requests_are_harmless(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let mut window = world.window(tokens(world.rank(), 2))?;
    std::mem::forget(window.local_mut()?);
    window.fence(|epoch| {
        std::mem::forget(epoch.local()?);
        epoch.accumulate(&[1], after, 0, Sum)
    })?;
    std::mem::forget(window.local()?);
    let mut lent = vec![0; 2];
    window.lock_all(|epoch| {
        let _forgotten = std::mem::ManuallyDrop::new(epoch.rget(&mut lent, after, 0)?);
        drop(epoch.rget_accumulate(&[1], vec![0], before, 1, Sum)?);
        Ok(())
    })?;
    drop(lent);
    world.barrier()?;
    assert_eq!(window.local()?[..], [token(world.rank(), 1), token(world.rank(), 2)]);
    std::mem::forget(window.local_mut()?);
    Ok(())
}

fn requests_overlap(world: &Comm) -> Result<()> {
    let mut window = world.window(tokens(world.rank(), 3))?;
    window.lock_all(|epoch| {
        let get = |rank| epoch.rget(vec![0; 3], rank, 0).map(Some);
        let mut pending = (0..world.size()).map(get).collect::<Result<Vec<_>>>()?;
        while !pending[0].as_ref().unwrap().test()? {}
        while let Some((index, values)) = world.wait_any(&mut pending)? {
            assert_eq!(values, tokens(index, 3));
        }
        Ok(())
    })
}

/// Adjacent calls to another host share a command, unless they differ in kind.
fn many_short_calls_arrive_whole(world: &Comm) -> Result<()> {
    let (after, len) = (neighbours(world).1, if world.size() == 2 { 12_000 } else { 200 });
    let (mut window, mut expected) = (world.window(vec![[9u8; 3]; len])?, vec![[9; 3]; len]);
    window.lock_all(|epoch| {
        for (at, element) in expected.iter_mut().enumerate().filter(|(at, _)| at % 170 != 169) {
            let value = [at as u8, 1, 200];
            *element = match at / 7 {
                1 => epoch.put(&[value], after, at).map(|()| value)?,
                2 => epoch.accumulate(&[value], after, at, Max).map(|()| Max.combine([9; 3], value))?,
                _ => epoch.accumulate(&[value], after, at, Sum).map(|()| Sum.combine([9; 3], value))?,
            };
        }
        Ok(())
    })?;
    world.barrier()?;
    same(&window.local()?, &expected, "the window");
    Ok(())
}

/// Every call keeps the words of an element equal. The lengths lie around those at which another host
/// gets a run with no copy, and in pieces.
fn long_runs_stay_atomic(world: &Comm) -> Result<()> {
    let lens: &[usize] = match world.size() {
        2 => &[31, 32, 33, 1024, 1025, 4097],
        3..=5 => &[32, 70],
        _ => return Ok(()),
    };
    for &len in lens {
        let (mut window, mut seen) = (world.allocate_window(2 * len + 1, [0u64; 512])?, vec![[9; 512]; len]);
        let mine = Vec::from_iter((0..len).map(|at| [token(world.rank(), at); 512]));
        let region = world.broadcast_one(window.attach(vec![[0; 512]; len + 1])?, 0)?;
        window.lock_all(|epoch| {
            epoch.accumulate(&mine, 0, 1, Sum)?;
            epoch.put(&mine, 0, len + 1)?;
            epoch.put(&mine, 0, (region, 1))?;
            epoch.accumulate(&[[1; 512]], 0, len, Sum)?;
            for at in [1, len + 1] {
                epoch.get(&mut seen, 0, at)?;
                assert!(seen.iter().all(|words| words == &[words[0]; 512]));
            }
            epoch.get(&mut seen, 0, (region, 1))?;
            let was_put = |at: usize| (0..world.size()).any(|rank| seen[at] == [token(rank, at); 512]);
            assert!((0..len).all(was_put));
            Ok(())
        })?;
        world.barrier()?;
        if world.rank() == 0 {
            let total = |at| (0..world.size()).map(|rank| token(rank, at) + u64::from(at == len - 1)).fold(0, u64::wrapping_add);
            let memory = window.local()?;
            assert!(memory[0] == [0; 512] && (0..len).all(|at| memory[1 + at] == [total(at); 512]));
            drop(memory);
            window.detach(region)?;
        }
        world.barrier()?;
        assert!(window.lock_all(|epoch| epoch.put(&mine, 0, (region, 0))).is_err());
        assert!(window.lock_all(|epoch| epoch.get(&mut seen, 0, (region, 0))).is_err());
    }
    Ok(())
}

fn memory_outlives_its_owners_window(world: &Comm) -> Result<()> {
    let (rank, last) = (world.rank(), world.size() - 1);
    let window = world.window(tokens(rank, 1000))?;
    let window = (rank == last).then_some(window);
    world.barrier()?;
    // It would take the memory, if that had been freed.
    let _other = world.window(vec![0u64; 1000])?;
    let Some(mut window) = window else { return Ok(()) };
    window.lock_all(|epoch| {
        for owner in 0..=last {
            same(&epoch.rget(vec![0; 1000], owner, 0)?.wait()?, &tokens(owner, 1000), "get");
        }
        Ok(())
    })
}

fn regions_come_and_go(world: &Comm) -> Result<()> {
    let ((before, after), mut window) = (neighbours(world), world.window(Vec::new())?);
    let attach = |len| window.attach(tokens(len, len));
    let mut mine = (0..20).map(attach).collect::<Result<Vec<_>>>()?;
    for len in [19, 7, 0] {
        assert_eq!(window.detach(mine.remove(len))?, tokens(len, len));
    }
    let mut theirs = mine.clone();
    world.sendrecv(&mine, before, 0, &mut theirs, after, 0)?;
    window.lock(Lock::Shared, after, |epoch| {
        theirs.iter().try_for_each(|&it| epoch.accumulate(&[5], after, (it, it.len() - 1), Grouping))
    })?;
    world.barrier()?;
    for region in mine {
        let (len, mut expected) = (region.len(), tokens(region.len(), region.len()));
        expected[len - 1] = Grouping.combine(expected[len - 1], 5);
        assert_eq!(window.local_region_mut(region)?[..], expected);
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[repr(align(256))]
struct Aligned(u32, bool);

fn every_kind_of_element(world: &Comm) -> Result<()> {
    /// `make` gives a greater value for a greater number.
    fn check<T: Reducible + PartialEq + Debug>(world: &Comm, make: fn(usize) -> T) -> Result<()>
    where
        Max: Op<T>,
    {
        let (rank, size, (before, after)) = (world.rank(), world.size(), neighbours(world));
        let (mut window, mut seen) = (world.allocate_window(3, make(0))?, vec![make(0); 3]);
        let (mine, odd) = (vec![make(rank + 1); 2], Selection::indexed([2, 0])?);
        window.fence(|epoch| (0..size).try_for_each(|to| epoch.accumulate(&mine, to, &odd, Max)))?;
        window.lock(Lock::Exclusive, after, |epoch| {
            assert_eq!(epoch.compare_and_swap(mine[0], make(0), after, 1)?, make(0));
            epoch.get(&mut seen, after, 0)
        })?;
        same(&seen, &[size, rank + 1, size].map(make), "get");
        world.barrier()?;
        same(&window.local()?, &[size, before + 1, size].map(make), "the window");
        Ok(())
    }
    check(world, |number| number > 1)?;
    check(world, |number| Aligned(number as u32, true))?;
    check(world, |_| [0u32; 0])?;
    check(world, |number| [number as u8; 3])?;
    if world.size() <= 3 { check(world, |number| [number as u64; 2100]) } else { Ok(()) }
}

fn reported_faults_give_the_right_values(world: &Comm) -> Result<()> {
    /// Each rank accumulates into the next, in a fence and then in a passive epoch.
    fn check<T: Reducible + PartialEq + Debug>(world: &Comm, [old, new, right]: [T; 3], op: impl Op<T>) -> Result<()> {
        let (after, data) = (neighbours(world).1, [new; 100]);
        let mut window = world.window(vec![old; 200])?;
        window.fence(|epoch| epoch.accumulate(&data, after, 0, op))?;
        window.lock_all(|epoch| epoch.accumulate(&data, after, 100, op))?;
        world.barrier()?;
        same(&window.local()?, &[right; 200], "accumulating");
        Ok(())
    }
    let (one, tiny) = (Quad::from(1.0), Quad::from(2f64.powi(-100)));
    check(world, [one, tiny, Quad::from_bits(one.to_bits() | 1 << 12)], Sum)?;
    check(world, [1.5, 1.5, 3.0].map(Quad::from), Sum)?;
    check(world, [-1.0, -2.0, -1.0].map(Quad::from), Max)?;
    check(world, [200u8, 200, 144], Sum)?;
    check(world, [1 << 63, 1, 1u64 << 63], Max)?;
    check(world, [(9i16, 0), (4, 1), (4, 1)].map(|(value, index)| Loc { value, index }), MinLoc)
}
