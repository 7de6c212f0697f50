//! What each call costs a rank as the job grows. The book's table is this test's output.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use reducible::{Comm, Counts, Hosts, Job, Result, Selection, StarForest, Sum, Traffic};

use crate::heap::{measure, peak};

/// A long buffer, in bytes.
const LONG: usize = 256 << 10;

/// The messages and the bytes that a rank sends or receives, whichever is more, and its peak of memory.
type Cost = [u64; 3];

fn between(before: Traffic, after: Traffic, memory: isize) -> Cost {
    let messages = (after.messages_sent - before.messages_sent)
        .max(after.messages_received - before.messages_received);
    let bytes =
        (after.bytes_sent - before.bytes_sent).max(after.bytes_received - before.bytes_received);
    [messages, bytes, memory as u64]
}

#[derive(Clone, Copy, PartialEq)]
enum Data {
    Fixed,
    Long,
    /// The call has something from or for each rank.
    PerRank,
}

type Row = (&'static str, Data, Cost);

fn calls(world: &Comm) -> Result<Vec<Row>> {
    use Data::*;
    let start_up = between(Traffic::default(), world.traffic(), peak());
    let mut rows = Vec::with_capacity(64);
    rows.push(("Start-up", Fixed, start_up));
    let mut row = |name, data, call: &mut dyn FnMut() -> Result<()>| {
        // No message of another call may arrive meanwhile.
        world.barrier()?;
        let before = world.traffic();
        let memory = measure(call)?.peak_bytes;
        rows.push((name, data, between(before, world.traffic(), memory)));
        Result::<()>::Ok(())
    };
    let (rank, size) = (world.rank(), world.size());
    let (next, previous, root) = ((rank + 1) % size, (rank + size - 1) % size, size / 3);
    let (mut one, mut long) = ([1u64], vec![1u128; LONG / 16]);
    let (mine, mut all, counts) = (vec![1u8; size], vec![0u8; size], Counts::new(vec![1; size]));
    let places =
        (0..size).map(|peer| Selection::blocks(peer, 1, 1, 1)).collect::<Result<Vec<_>>>()?;

    row("`barrier`", Fixed, &mut || world.barrier())?;
    row("`broadcast`", Fixed, &mut || world.broadcast(&mut one, root))?;
    row("`reduce`", Fixed, &mut || world.reduce_in_place(&mut one, Sum, root))?;
    row("`allreduce`", Fixed, &mut || world.allreduce_in_place(&mut one, Sum))?;
    row("`scan`", Fixed, &mut || world.scan_in_place(&mut one, Sum))?;
    row("`exscan`", Fixed, &mut || world.exscan_in_place(&mut one, Sum))?;
    row("`broadcast`, long", Long, &mut || world.broadcast(&mut long, root))?;
    row("`reduce`, long", Long, &mut || world.reduce_in_place(&mut long, Sum, root))?;
    row("`allreduce`, long", Long, &mut || world.allreduce_in_place(&mut long, Sum))?;
    row("`gather`", PerRank, &mut || world.gather(&[1], &mut all, root))?;
    row("`scatter`", PerRank, &mut || world.scatter(&mine, &mut [0], root))?;
    row("`gatherv`", PerRank, &mut || world.gatherv(&[1], &mut all, &counts, root))?;
    row("`scatterv`", PerRank, &mut || world.scatterv(&mine, &counts, &mut [0], root))?;
    row("`allgather`", PerRank, &mut || world.allgather(&[1], &mut all))?;
    row("`allgatherv`", PerRank, &mut || world.allgatherv(&[1], &mut all, &counts))?;
    row("`alltoall`", PerRank, &mut || world.alltoall(&mine, &mut all))?;
    row("`alltoallv`", PerRank, &mut || world.alltoallv(&mine, &counts, &mut all, &counts))?;
    row("`alltoallw`", PerRank, &mut || world.alltoallw(&mine, &places, &mut all, &places))?;
    row("`reduce_scatter_block`", PerRank, &mut || {
        world.reduce_scatter_block(&mine, &mut [0], Sum)
    })?;
    row("`sparse_exchange`", Fixed, &mut || world.sparse_exchange([(next, &one[..])]).map(drop))?;
    row("`dup`", Fixed, &mut || world.dup().map(drop))?;
    row("`split_by_host`", PerRank, &mut || world.split_by_host(0).map(drop))?;
    row("`split`", PerRank, &mut || world.split(rank % 2, 0).map(drop))?;
    row("`cartesian`, and a neighbour's `allgather`", Fixed, &mut || {
        world
            .cartesian(&[size], &[true])?
            .expect("all take part")
            .neighbor_allgather(&one, &mut [0; 2])
    })?;
    row("`graph_adjacent`", Fixed, &mut || world.graph_adjacent(&[previous], &[next]).map(drop))?;
    row("`window`, whose first rank allocates for its host", PerRank, &mut || {
        world.window(vec![0u64]).map(drop)
    })?;
    row("`StarForest::new`", Fixed, &mut || StarForest::new(world, 1, [(next, 0)]).map(drop))?;
    Ok(rows)
}

/// Reads a rank's counts once its job has ended, as its thread exits.
struct AtExit(Comm, Traffic, Arc<Mutex<Cost>>);

impl Drop for AtExit {
    fn drop(&mut self) {
        let cost = between(self.1, self.0.traffic(), peak());
        raise(&mut self.2.lock().unwrap(), cost);
    }
}

thread_local!(static AT_EXIT: RefCell<Option<AtExit>> = const { RefCell::new(None) });

fn raise(most: &mut Cost, cost: Cost) {
    *most = std::array::from_fn(|kind| most[kind].max(cost[kind]));
}

/// The greatest cost of each row on any rank.
fn table(job: &Job, ranks: usize) -> Result<Vec<Row>> {
    let mut all = job.threads(ranks, calls)?.into_iter();
    let mut rows = all.next().expect("there is a rank");
    all.for_each(|other| {
        rows.iter_mut().zip(other).for_each(|(row, other)| raise(&mut row.2, other.2))
    });
    for (name, fails) in [("Shutdown", false), ("Failure", true)] {
        let most = Arc::<Mutex<Cost>>::default();
        let outcome = job.threads(ranks, |world| {
            measure(|| Ok(()))?;
            AT_EXIT.set(Some(AtExit(world.clone(), world.traffic(), most.clone())));
            match (fails, world.rank()) {
                (false, _) => Ok(()),
                (true, 1) => Err("no mesh".into()),
                (true, _) => world.probe(1, 0).map(drop),
            }
        });
        assert_eq!(outcome.is_err(), fails);
        rows.push((name, Data::Fixed, *most.lock().unwrap()));
    }
    Ok(rows)
}

fn check_growth(sizes: &[usize]) -> Result<()> {
    for (title, per_host) in [("hosts of 16", 16), ("one host", usize::MAX)] {
        let job = |ranks: usize| {
            Job::new().as_if_on_own_cores().pretend_hosts(Hosts::Blocks(ranks.div_ceil(per_host)))
        };
        let tables =
            sizes.iter().map(|&ranks| table(&job(ranks), ranks)).collect::<Result<Vec<_>>>()?;
        println!(
            "\n| On {title}, at {sizes:?} ranks | Messages | Bytes | Memory, KiB |\n|---|---|---|---|"
        );
        let mut faults = Vec::new();
        for (index, &(name, data, first)) in tables[0].iter().enumerate() {
            let column = |kind: usize, unit: u64| {
                Vec::from_iter(
                    tables.iter().map(|rows| rows[index].2[kind].div_ceil(unit).to_string()),
                )
                .join(", ")
            };
            println!("| {name} | {} | {} | {} |", column(0, 1), column(1, 1), column(2, 1024));
            for (&ranks, rows) in sizes.iter().zip(&tables) {
                let (cost, levels) = (rows[index].2, u64::from(ranks.ilog2()));
                // Hosts of 16 have log2 P - 4 levels between them, which grows faster than log2 P does.
                let mut growth = (levels - 4).div_ceil(u64::from(sizes[0].ilog2()) - 4);
                growth *= if data == Data::PerRank { (ranks / sizes[0]) as u64 } else { 1 };
                let slack = [2, 16, 16 << 10];
                if (0..3).any(|kind| cost[kind] > growth * (first[kind] + slack[kind]))
                    || data == Data::Long && cost[1] > 2 * LONG as u64 + 1024
                {
                    faults.push((name, ranks, cost));
                }
            }
        }
        assert!(faults.is_empty(), "{faults:?}");
    }
    Ok(())
}

#[test]
#[ignore = "slow; `.ci/deep` runs it"]
fn costs_up_to_512_ranks() -> Result<()> {
    check_growth(&[64, 512])
}

#[test]
#[ignore = "it needs an optimised build, and gigabytes"]
fn costs_up_to_4096_ranks() -> Result<()> {
    check_growth(&[64, 512, 4096])
}

#[test]
fn no_rank_moves_much_more_than_twice_a_long_buffer() -> Result<()> {
    let layouts = [(7, 1), (16, 1), (17, 1), (5, 3), (9, 2), (11, 4), (17, 3)];
    for (job, (ranks, hosts)) in
        [Job::new(), Job::new().as_if_on_own_cores()].iter().cycle().zip(layouts)
    {
        job.clone().pretend_hosts(Hosts::RoundRobin(hosts)).threads(ranks, |world| {
            // Where a host's size is no power of two, its largest block takes in the others' segments.
            let here = world.split_by_host(0)?.size();
            let surplus =
                if hosts == 1 || here.is_power_of_two() { 0 } else { LONG >> here.ilog2() };
            for root in [0, 3, ranks - 1] {
                let check = |call: &dyn Fn(&mut [u128]) -> Result<()>, expected: Option<usize>| {
                    let mut buffer = Vec::from_iter(
                        (0..LONG as u128 / 16).map(|at| at * (world.rank() as u128 + 1)),
                    );
                    let before = world.traffic();
                    call(&mut buffer)?;
                    let [_, bytes, _] = between(before, world.traffic(), 0);
                    assert!(
                        bytes as usize <= 2 * LONG + surplus + 1024,
                        "{bytes} bytes on {ranks} ranks and {hosts} hosts"
                    );
                    let is_right = |factor| {
                        (0..).zip(&buffer).all(|(at, &value)| value == at * factor as u128)
                    };
                    assert!(expected.is_none_or(is_right));
                    world.barrier()
                };
                let total = ranks * (ranks + 1) / 2;
                check(&|buffer| world.broadcast(buffer, root), Some(root + 1))?;
                check(
                    &|buffer| world.reduce_in_place(buffer, Sum, root),
                    (world.rank() == root).then_some(total),
                )?;
                check(&|buffer| world.allreduce_in_place(buffer, Sum), Some(total))?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn blocks_of_every_route_reach_their_places_on_many_ranks() -> Result<()> {
    for (ranks, hosts) in [
        (35, Hosts::Blocks(1)),
        (36, Hosts::RoundRobin(3)),
        (20, Hosts::Blocks(10)),
        (34, Hosts::RoundRobin(4)),
    ] {
        Job::new().pretend_hosts(hosts).threads(ranks, |world| {
            let rank = world.rank();
            let lengths: [fn(usize) -> usize; 4] =
                [|_| 1, |_| 65, |_| 513, |sum| [0, 1, 64, 65, 3][sum % 5]];
            for (case, len) in lengths.into_iter().enumerate() {
                let block = |from: usize, to: usize| {
                    (0..len(from + to)).map(move |at| (from << 24 | to << 16 | at) as u32)
                };
                let sent = Vec::from_iter((0..ranks).flat_map(|to| block(rank, to)));
                let counts = Counts::new((0..ranks).map(|peer| len(rank + peer)));
                let mut got = sent.clone();
                match (case, rank % 3) {
                    (3, 0) => world.alltoallv_in_place(&mut got, &counts),
                    (3, _) => world.alltoallv(&sent, &counts, &mut got, &counts),
                    (_, 0) => world.alltoall_in_place(&mut got),
                    _ => world.alltoall(&sent, &mut got),
                }?;
                assert!(got.into_iter().eq((0..ranks).flat_map(|from| block(from, rank))));
            }
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
#[ignore = "it measures the whole process, so `.ci/deep` runs it alone"]
fn a_byte_for_each_pair_of_a_thousand_ranks_takes_under_a_gigabyte() -> Result<()> {
    reducible::threads(1024, |world| {
        let (counts, mut got) = (Counts::new([1; 1024]), [0; 1024]);
        world.alltoallv(&[world.rank() as u8; 1024], &counts, &mut got, &counts)?;
        assert!(got.into_iter().eq((0..1024).map(|rank| rank as u8)));
        Ok(())
    })?;
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next());
    let megabytes = peak.unwrap_or_default().parse::<usize>()? * 1024 / 1_000_000;
    println!("{megabytes} MB at the peak");
    assert!(megabytes < 1000);
    Ok(())
}
