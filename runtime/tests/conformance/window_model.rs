//! Seeded programs of one-sided calls, in each kind of epoch, against a sequential model.

use std::ops::Range;

use fastrand::Rng;
use reducible::{Comm, Epoch, Fence, Lock, Op, Region, Result, Selection, View, Window};

use crate::model::{Grouping, same, token, tokens};

cases!(
    a_fence_reads_first_and_then_writes_in_rank_order,
    lock_all_keeps_program_order,
    locks_keep_program_order,
    post_and_start_keep_program_order,
);

/// The elements of a lock's block, of a step on a view, and of a message between hosts.
const THRESHOLDS: [usize; 3] = [8192, 2048, 7648];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Get,
    Put,
    Accumulate,
    GetAccumulate,
    FetchAndOp,
    CompareAndSwap,
}

struct Call {
    kind: Kind,
    target: usize,
    in_region: bool,
    places: Selection,
    /// Which elements of `data`, and of a result buffer like it, take part.
    view: Selection,
    data: Vec<u64>,
    /// The lent form in a fence, and the request form elsewhere.
    other_form: bool,
}

fn selection(rng: &mut Rng, count: usize, within: Range<usize>) -> Selection {
    let (start, room) = (within.start, within.len());
    let stride = rng.usize(0..=(room - 1) / count.max(1));
    let selection = match rng.u8(..5) {
        0 => Selection::strided(start, count, stride),
        1 => Selection::indexed(Vec::from_iter((0..count).map(|_| rng.usize(within.clone())))),
        2 if count.is_multiple_of(2) => Selection::blocks(start, count / 2, 2, 2 * stride),
        _ => Selection::contiguous(start + rng.usize(0..=room - count), count),
    };
    selection.unwrap()
}

/// One run of the model: the ranks' memory, and their programs.
struct Plan {
    size: usize,
    /// The elements that one origin may use, on a target with the fewest.
    lane: usize,
    /// Whether origins overlap.
    shared: bool,
    seed: u64,
}

impl Plan {
    fn all(world: &Comm, shared: bool) -> impl Iterator<Item = Self> {
        let size = world.size();
        let lanes: &[usize] = if matches!(size, 2 | 3) { &[5, 40, 27_000] } else { &[9] };
        lanes.iter().map(move |&lane| Self { size, lane, shared, seed: (size * lane) as u64 })
    }

    fn memory(&self, rank: usize, in_region: bool) -> Vec<u64> {
        let lanes = if self.shared { 1 } else { self.size };
        tokens(rank + 100 * usize::from(in_region), self.lane * lanes + rank)
    }

    fn program(&self, origin: usize, round: u64) -> Vec<Call> {
        use Kind::*;
        let rng = &mut Rng::with_seed(self.seed << 20 | round << 10 | origin as u64);
        let first = if self.shared { 0 } else { origin * self.lane };
        let call = |_| {
            let kinds = [Get, Put, Accumulate, GetAccumulate, FetchAndOp, CompareAndSwap];
            let (kind, target) = (kinds[rng.usize(..6)], rng.usize(..self.size));
            let count = match kind {
                FetchAndOp | CompareAndSwap => 1,
                _ if self.lane > 100 => THRESHOLDS[rng.usize(..3)] + rng.usize(..3) - 1,
                _ => rng.usize(0..=self.lane / 2),
            };
            let (in_region, other_form) = (rng.u8(..4) == 0, rng.bool());
            let places = selection(rng, count, first..first + self.lane);
            let view = Selection::strided(0, count, rng.usize(1..=2)).unwrap();
            let mut data = Vec::from_iter((0..2 * count).map(|_| rng.u64(..)));
            if kind == CompareAndSwap {
                // It matches unless the element has changed.
                data[1] = token(target + 100 * usize::from(in_region), places.extent().start);
            }
            Call { kind, target, in_region, places, view, data, other_form }
        };
        (0..if self.lane > 100 { 6 } else { 10 }).map(call).collect()
    }

    /// Runs rounds of `epoch`, which gives each call's result buffer.
    fn check(
        &self,
        world: &Comm,
        epoch: impl Fn(&mut Window<u64>, &[Call], &[Region]) -> Result<Vec<Vec<u64>>>,
    ) -> Result<()> {
        let me = world.rank();
        let mut model = Vec::from_iter((0..self.size).map(|at| [false, true].map(|r| self.memory(at, r))));
        let mut window = world.window(self.memory(me, false))?;
        let mut regions = vec![Region::default(); self.size];
        world.allgather(&[window.attach(self.memory(me, true))?], &mut regions)?;
        for round in 0..if self.lane > 100 { 1 } else { 3 } {
            let programs = Vec::from_iter((0..self.size).map(|rank| self.program(rank, round)));
            let (found, mut expected) = (model.clone(), Vec::new());
            for (origin, call) in programs.iter().enumerate().flat_map(|(origin, calls)| calls.iter().map(move |call| (origin, call))) {
                let (target, region) = (call.target, usize::from(call.in_region));
                let results = match call.kind {
                    Kind::Get if self.shared => call.apply(&mut found[target][region].clone()),
                    _ => call.apply(&mut model[target][region]),
                };
                expected.extend((origin == me).then_some(results));
            }
            let results = epoch(&mut window, &programs[me], &regions)?;
            assert_eq!(results.len(), expected.len());
            results.iter().zip(&expected).for_each(|(a, b)| same(a, b, "fetched values"));
            same(&window.local()?, &model[me][0], "the window");
            same(&window.local_region(regions[me])?, &model[me][1], "the region");
            if !self.shared {
                world.barrier()?;
            }
        }
        same(&window.detach(regions[me])?, &model[me][1], "the detached region");
        Ok(())
    }
}

/// Evaluates `$body` with `$at` as each type of place.
macro_rules! at_its_place {
    ($call:ident, $regions:ident, |$at:ident| $body:expr) => {{
        let (region, places) = ($regions[$call.target], &$call.places);
        let is_run = places.places().eq(places.extent());
        match ($call.in_region, is_run) {
            (false, true) => { let $at = places.extent().start; $body }
            (false, false) => { let $at = places; $body }
            (true, true) => { let $at = (region, places.extent().start); $body }
            (true, false) => { let $at = (region, places); $body }
        }
    }};
}

impl Call {
    fn blank(&self) -> View<Vec<u64>> {
        self.view.of(vec![0; self.data.len()])
    }

    fn apply(&self, memory: &mut [u64]) -> Vec<u64> {
        let mut results = self.blank().buffer;
        for (place, at) in self.places.places().zip(self.view.places()) {
            let (old, new) = (memory[place], self.data[at]);
            memory[place] = match self.kind {
                Kind::Get => old,
                Kind::Put => new,
                Kind::CompareAndSwap if old == self.data[1] => new,
                Kind::CompareAndSwap => old,
                _ => Grouping.combine(old, new),
            };
            if !matches!(self.kind, Kind::Put | Kind::Accumulate) {
                results[at] = old;
            }
        }
        results
    }

    fn stage<'env>(
        &self,
        epoch: &Fence<'_, 'env, u64>,
        regions: &[Region],
        data: &'env View<&[u64]>,
        out: &'env mut View<Vec<u64>>,
    ) -> Result<()> {
        let (to, lent) = (self.target, self.other_form);
        at_its_place!(self, regions, |at| match self.kind {
            Kind::Get => epoch.get(out, to, at),
            Kind::Put if lent => epoch.put_lent(data, to, at),
            Kind::Put => epoch.put(data, to, at),
            Kind::Accumulate if lent => epoch.accumulate_lent(data, to, at, Grouping),
            Kind::Accumulate => epoch.accumulate(data, to, at, Grouping),
            Kind::GetAccumulate => epoch.get_accumulate(data, out, to, at, Grouping),
            Kind::FetchAndOp => epoch.fetch_and_op(self.data[0], &mut out.buffer[0], to, at, Grouping),
            Kind::CompareAndSwap => epoch.compare_and_swap(self.data[0], self.data[1], &mut out.buffer[0], to, at),
        })
    }

    fn make(&self, epoch: &Epoch<'_, u64>, regions: &[Region]) -> Result<Vec<u64>> {
        let (to, request) = (self.target, self.other_form);
        let (data, mut out) = (&self.view.of(&self.data), self.blank());
        at_its_place!(self, regions, |at| match self.kind {
            Kind::Get if request => out = epoch.rget(out, to, at)?.wait()?,
            Kind::Get => epoch.get(&mut out, to, at)?,
            Kind::Put if request => epoch.rput(data, to, at)?.wait()?,
            Kind::Put => epoch.put(data, to, at)?,
            Kind::Accumulate if request => epoch.raccumulate(data, to, at, Grouping)?.wait()?,
            Kind::Accumulate => epoch.accumulate(data, to, at, Grouping)?,
            Kind::GetAccumulate if request => {
                epoch.rget_accumulate(data, &mut out, to, at, Grouping)?.wait()?;
            }
            Kind::GetAccumulate => epoch.get_accumulate(data, &mut out, to, at, Grouping)?,
            Kind::FetchAndOp => out.buffer[0] = epoch.fetch_and_op(self.data[0], to, at, Grouping)?,
            Kind::CompareAndSwap => out.buffer[0] = epoch.compare_and_swap(self.data[0], self.data[1], to, at)?,
        });
        Ok(out.buffer)
    }
}

fn a_fence_reads_first_and_then_writes_in_rank_order(world: &Comm) -> Result<()> {
    Plan::all(world, true).try_for_each(|plan| {
        plan.check(world, |window, calls, regions| {
            let data = Vec::from_iter(calls.iter().map(|call| call.view.of(&call.data[..])));
            let mut results = Vec::from_iter(calls.iter().map(Call::blank));
            window.fence(|epoch| {
                let mut parts = calls.iter().zip(&data).zip(&mut results);
                parts.try_for_each(|((call, data), out)| call.stage(epoch, regions, data, out))
            })?;
            Ok(results.into_iter().map(|view| view.buffer).collect())
        })
    })
}

fn lock_all_keeps_program_order(world: &Comm) -> Result<()> {
    Plan::all(world, false).try_for_each(|plan| {
        plan.check(world, |window, calls, regions| {
            window.lock_all(|epoch| {
                let results = calls.iter().map(|call| call.make(epoch, regions)).collect();
                epoch.flush_local_all()?;
                epoch.flush_all()?;
                world.barrier()?;
                results
            })
        })
    })
}

fn locks_keep_program_order(world: &Comm) -> Result<()> {
    Plan::all(world, false).try_for_each(|plan| {
        plan.check(world, |window, calls, regions| {
            let locked = |call: &Call| {
                let lock = if call.data.len().is_multiple_of(4) { Lock::Shared } else { Lock::Exclusive };
                window.lock(lock, call.target, |epoch| call.make(epoch, regions))
            };
            let results = calls.iter().map(locked).collect();
            world.barrier()?;
            results
        })
    })
}

fn post_and_start_keep_program_order(world: &Comm) -> Result<()> {
    let everyone = Vec::from_iter(0..world.size());
    Plan::all(world, false).try_for_each(|plan| {
        plan.check(world, |window, calls, regions| {
            window.post(&everyone)?;
            let results = window.start(&everyone, |epoch| {
                calls.iter().map(|call| call.make(epoch, regions)).collect()
            })?;
            if world.rank().is_multiple_of(2) {
                window.wait()?;
            } else {
                while !window.test()? {}
            }
            Ok(results)
        })
    })
}
