//! Allreduce, reduce, reduce_scatter, scan and exscan: every form, root and length.

use std::fmt::Debug;

use reducible::{Comm, Fieldwise, Op, Ordered, Reducible, Result};

use crate::model::{CommutingGrouping, Grouping, Hosts, Join, Span, WideSpan};
use crate::model::{lengths, same, short_lengths, token, tree_or_fold};

cases!(
    allreduce,
    reduce,
    reduce_scatter,
    scans,
    single_values,
    every_call_groups_as_documented,
    an_op_with_no_laws_is_folded_from_the_left,
    costly_ops_have_their_own_thresholds,
    buffers_of_several_chunks,
    long_blocks_and_lanes_group_as_documented,
);

/// An op, each rank's input, and the result that the model gives for the ranks `0..n`.
struct Problem<'a, T, O> {
    world: &'a Comm,
    op: O,
    input: &'a dyn Fn(usize, usize) -> T,
    prefix: &'a dyn Fn(usize, usize) -> T,
    total: &'a dyn Fn(usize) -> T,
    /// What a receive buffer holds beforehand.
    blank: T,
}

impl<T: Reducible + PartialEq + Debug, O: Op<T>> Problem<'_, T, O> {
    fn mine(&self, len: usize) -> Vec<T> {
        (0..len).map(|index| (self.input)(self.world.rank(), index)).collect()
    }

    fn allreduce(&self, len: usize) -> Result<()> {
        let (world, op, mine, blank) = (self.world, self.op, self.mine(len), vec![self.blank; len]);
        let expected: Vec<T> = (0..len).map(self.total).collect();
        let pending = world.iallreduce(mine.clone(), op)?;
        let mut persistent = world.allreduce_init((mine.clone(), blank.clone()), op)?;
        let started = persistent.start()?;
        let (mut apart, mut in_place) = (blank, mine.clone());
        world.allreduce(&mine, &mut apart, op)?;
        world.allreduce_in_place(&mut in_place, op)?;
        started.wait()?;
        let (input, output) = persistent.into_buffer()?;
        same(&input, &mine, "the input");
        for result in [apart, in_place, pending.wait()?, output] {
            same(&result, &expected, "allreduce");
        }
        Ok(())
    }

    fn reduce(&self, len: usize, root: usize) -> Result<()> {
        let (world, op, mine) = (self.world, self.op, self.mine(len));
        let is_root = world.rank() == root;
        let blank = vec![self.blank; if is_root { len } else { 0 }];
        let pending = world.ireduce(mine.clone(), op, root)?;
        let mut persistent = world.reduce_init((mine.clone(), blank.clone()), op, root)?;
        let started = persistent.start()?;
        let (mut apart, mut in_place) = (blank, mine.clone());
        world.reduce(&mine, &mut apart, op, root)?;
        world.reduce_in_place(&mut in_place, op, root)?;
        started.wait()?;
        let results = [in_place, pending.wait()?, apart, persistent.into_buffer()?.1];
        let expected = if is_root { (0..len).map(self.total).collect() } else { mine };
        for result in &results[..if is_root { 4 } else { 2 }] {
            same(result, &expected, format_args!("reduce to {root}"));
        }
        Ok(())
    }

    fn reduce_scatter(&self, counts: &[usize]) -> Result<()> {
        let (world, op, mine) = (self.world, self.op, self.mine(counts.iter().sum()));
        let (start, len) = (counts[..world.rank()].iter().sum::<usize>(), counts[world.rank()]);
        let blank = vec![self.blank; len];
        let (mut apart, mut in_place) = (blank.clone(), mine.clone());
        let (pending, mut persistent);
        if counts.iter().all(|&count| count == len) {
            pending = world.ireduce_scatter_block(mine.clone(), op)?;
            persistent = world.reduce_scatter_block_init((mine.clone(), blank), op)?;
            world.reduce_scatter_block(&mine, &mut apart, op)?;
            world.reduce_scatter_block_in_place(&mut in_place, op)?;
        } else {
            pending = world.ireduce_scatter(mine.clone(), counts, op)?;
            persistent = world.reduce_scatter_init((mine.clone(), blank), counts, op)?;
            world.reduce_scatter(&mine, &mut apart, counts, op)?;
            world.reduce_scatter_in_place(&mut in_place, counts, op)?;
        }
        persistent.run()?;
        let expected: Vec<T> = (start..start + len).map(self.total).collect();
        for result in [apart, in_place, pending.wait()?, persistent.into_buffer()?.1] {
            same(&result[..len], &expected, format_args!("reduce_scatter of {counts:?}"));
        }
        Ok(())
    }

    fn scans(&self, len: usize) -> Result<()> {
        let (world, op, mine, blank) = (self.world, self.op, self.mine(len), vec![self.blank; len]);
        let prefix = |ranks| (0..len).map(|index| (self.prefix)(ranks, index)).collect::<Vec<T>>();
        let pending = [world.iscan(mine.clone(), op)?, world.iexscan(mine.clone(), op)?];
        let pair = || (mine.clone(), blank.clone());
        let mut persistent = [world.scan_init(pair(), op)?, world.exscan_init(pair(), op)?];
        let started = world.start_all(&mut persistent)?;
        let (mut apart, mut in_place) = ([0, 1].map(|_| blank.clone()), [0, 1].map(|_| mine.clone()));
        world.scan(&mine, &mut apart[0], op)?;
        world.exscan(&mine, &mut apart[1], op)?;
        world.scan_in_place(&mut in_place[0], op)?;
        world.exscan_in_place(&mut in_place[1], op)?;
        world.wait_all(started)?;
        let pending = world.wait_all(pending)?;
        for (form, name) in ["scan", "exscan"].into_iter().enumerate() {
            let (if_apart, if_in_place) = match world.rank() + 1 - form {
                0 => (blank.clone(), mine.clone()),
                ranks => (prefix(ranks), prefix(ranks)),
            };
            same(&apart[form], &if_apart, name);
            same(&persistent[form].buffer()?.1, &if_apart, name);
            same(&in_place[form], &if_in_place, name);
            same(&pending[form], &if_in_place, name);
        }
        Ok(())
    }

    fn every_call(&self, len: usize) -> Result<()> {
        let size = self.world.size();
        self.allreduce(len)?;
        self.reduce(len, len % size)?;
        self.reduce_scatter(&uneven(len, size))?;
        self.scans(len)
    }
}

/// Counts that add up to `len`. Every third rank gets nothing.
fn uneven(len: usize, ranks: usize) -> Vec<usize> {
    let mut counts: Vec<_> = (0..ranks).map(|rank| len / ranks * (rank % 3)).collect();
    counts[ranks / 2] += len - counts.iter().sum::<usize>();
    counts
}

fn joining<O: Op<Span>>(
    world: &Comm,
    op: O,
    body: impl Fn(&Problem<'_, Span, O>) -> Result<()>,
) -> Result<()> {
    body(&Problem {
        world,
        op,
        input: &|rank, index| Span::new(rank..=rank, index),
        prefix: &|ranks, index| Span::new(0..=ranks - 1, index),
        total: &|index| Span::new(0..=world.size() - 1, index),
        blank: Span::POISON,
    })
}

fn allreduce(world: &Comm) -> Result<()> {
    joining(world, Join, |it| lengths::<Span>(world).into_iter().try_for_each(|n| it.allreduce(n)))
}

fn reduce(world: &Comm) -> Result<()> {
    for root in 0..world.size() {
        let len = short_lengths(world)[root % 4];
        joining(world, Join, |it| it.reduce(len, root).and_then(|()| it.reduce(2, root)))?;
        joining(world, Ordered(Join), |it| it.reduce(len + 1, root))?;
    }
    let mut lengths = lengths::<Span>(world).into_iter().enumerate();
    lengths.try_for_each(|(turn, len)| joining(world, Join, |it| it.reduce(len, turn % world.size())))
}

fn reduce_scatter(world: &Comm) -> Result<()> {
    let size = world.size();
    joining(world, Join, |it| {
        short_lengths(world).into_iter().try_for_each(|len| it.reduce_scatter(&vec![len; size]))?;
        lengths::<Span>(world).into_iter().try_for_each(|len| it.reduce_scatter(&uneven(len, size)))
    })
}

fn scans(world: &Comm) -> Result<()> {
    joining(world, Join, |it| lengths::<Span>(world).into_iter().try_for_each(|len| it.scans(len)))
}

fn single_values(world: &Comm) -> Result<()> {
    let (rank, last) = (world.rank(), world.size() - 1);
    let (mine, up_to) = (Span::new(rank..=rank, 7), |last| Span::new(0..=last, 7));
    assert_eq!(world.allreduce_one(mine, Join)?, up_to(last));
    assert_eq!(world.scan_one(mine, Join)?, up_to(rank));
    assert_eq!(world.exscan_one(mine, Join)?, rank.checked_sub(1).map(up_to));
    for root in 0..=last {
        assert_eq!(world.reduce_one(mine, Join, root)?, (rank == root).then(|| up_to(last)));
    }
    Ok(())
}

/// Checks an op whose result spells out how its operands were grouped.
fn grouping(world: &Comm, op: impl Op<u64>, lengths: &[usize]) -> Result<()> {
    with_grouping(world, op, |problem| lengths.iter().try_for_each(|&len| problem.every_call(len)))
}

fn with_grouping<O: Op<u64>>(world: &Comm, op: O, check: impl FnOnce(&Problem<'_, u64, O>) -> Result<()>) -> Result<()> {
    // Few distinct columns keep the model cheap; `Join` checks that elements stay in place.
    const COLUMNS: usize = 5;
    let (hosts, input) = (Hosts::of(world)?, |rank, index| token(rank, index % COLUMNS));
    let column = |ranks, index| (0..ranks).map(|rank| input(rank, index)).collect::<Vec<_>>();
    let columns = |of: &dyn Fn(usize) -> u64| (0..COLUMNS).map(of).collect::<Vec<_>>();
    let totals = columns(&|index| hosts.reduce(&column(world.size(), index), op));
    let prefixes: Vec<_> = (1..=world.size())
        .map(|ranks| columns(&|index| tree_or_fold(&column(ranks, index), op)))
        .collect();
    let problem = Problem {
        world,
        op,
        input: &input,
        prefix: &|ranks, index| prefixes[ranks - 1][index % COLUMNS],
        total: &|index| totals[index % COLUMNS],
        blank: 0, };
 check(&problem)
}

/// One length for each method.
fn lengths_by_method(world: &Comm) -> Vec<usize> {
    let longest = if world.size() <= 4 { 33_000 } else { 8_200 };
    vec![0, 1, world.size() + 1, 513, 1025, longest]
}

fn every_call_groups_as_documented(world: &Comm) -> Result<()> {
    grouping(world, Grouping, &lengths_by_method(world))?;
    grouping(world, CommutingGrouping, &[1, 1025])
}

fn an_op_with_no_laws_is_folded_from_the_left(world: &Comm) -> Result<()> {
    grouping(world, Ordered(Grouping), &lengths_by_method(world))
}

fn costly_ops_have_their_own_thresholds(world: &Comm) -> Result<()> {
    let wide = |ranks, index| WideSpan { span: Span::new(ranks, index), weight: 1u8.into() };
    let problem = Problem {
        world,
        op: Fieldwise,
        input: &|rank, index| wide(rank..=rank, index),
        prefix: &|ranks, index| wide(0..=ranks - 1, index),
        total: &|index| wide(0..=world.size() - 1, index),
        blank: WideSpan { span: Span::POISON, weight: 0u8.into() },
    };
    const { assert!(<Fieldwise as Op<WideSpan>>::COSTLY) };
    [8, 9, 17, 300].into_iter().try_for_each(|len| problem.allreduce(len))
}

fn buffers_of_several_chunks(world: &Comm) -> Result<()> {
    if !matches!(world.size(), 2 | 3 | 6) {
        return Ok(());
    }
    let len = (512 << 10) / size_of::<Span>() + 3;
    joining(world, Join, |it| it.every_call(len))?;
    joining(world, Ordered(Join), |it| it.every_call(len))
}

fn long_blocks_and_lanes_group_as_documented(world: &Comm) -> Result<()> {
    fn check<O: Op<u64>>(it: &Problem<'_, u64, O>) -> Result<()> {
        let size = it.world.size();
        [1024, 1025].into_iter().try_for_each(|len| it.reduce_scatter(&vec![len; size]))?;
        // Blocks of two pieces, of one and of none.
        let counts = (0..size).map(|rank| if rank == 1 { 33_000 } else { rank % 2 * 900 });
        it.reduce_scatter(&Vec::from_iter(counts))?;
        [4095, 4096, 8192].into_iter().try_for_each(|len| it.allreduce(len))
    }
    if !matches!(world.size(), 3..=5 | 7 | 9) {
        return Ok(());
    }
    with_grouping(world, Grouping, check)?;
    with_grouping(world, CommutingGrouping, check)?;
    with_grouping(world, Ordered(Grouping), check)
}
