//! Gather, scatter, allgather, alltoall and the communicator constructors: disagreements, many ranks,
//! memory, and several hosts.

use reducible::{Comm, Counts, Error, Hosts, Job, Likeness, Result, Root, Selection, Sum, threads};

use crate::heap::measure;
use crate::mistakes::fails;
use crate::resources::assert_steady;

/// Runs a program whose last rank gets 1, and the others 0, on rank counts that cover each algorithm.
#[track_caller]
fn disagrees(part: &str, program: impl Fn(&Comm, usize) -> Result<()> + Sync) {
    for ranks in [2, 3, 9, 17] {
        let odd_one_out = |world: &Comm| program(world, (world.rank() == ranks - 1).into());
        fails(&Job::new(), ranks, "Mismatch", &[part], odd_one_out);
    }
}

#[test]
fn lengths_that_differ_are_errors_even_across_a_threshold() {
    for len in [0, 32, 128, 1024] {
        let block = |odd| vec![0u64; len + odd];
        let all = |world: &Comm, odd| block(odd).repeat(world.size());
        disagrees("gather", |world, odd| world.gather_vec(&block(odd), 0).map(drop));
        disagrees("scatter", |world, odd| world.scatter(&all(world, 0), &mut block(odd), 0));
        disagrees("allgather", |world, odd| world.allgather_vec(&block(odd)).map(drop));
        disagrees("alltoall", |world, odd| world.alltoall_in_place(&mut all(world, odd)));
    }
    // Two roots may each wait for the other, and send nothing to compare.
    fails(&Job::new(), 2, "Mismatch or Deadlock", &["root 0", "root 1"], |world| {
        world.gather_one(0, world.rank()).map(drop)
    });
}

#[test]
fn counts_that_differ_are_errors() {
    // One whole chunk is the length that is easiest to mistake for the start of a longer block.
    for len in [0, 5, 256 << 10] {
        let first_only = move |world: &Comm, len| {
            Counts::new((0..world.size()).map(|peer| if peer == 0 { len } else { 0 }))
        };
        disagrees("expects", |world, odd| {
            let expected = Counts::new(vec![if world.rank() == 0 { len } else { 0 }; world.size()]);
            let (send, mut recv) = (vec![0u8; 2 * len + 1], vec![0; expected.extent()]);
            world.alltoallv(&send, &first_only(world, len + odd * len.max(1)), &mut recv, &expected)
        });
    }
    disagrees("expects 1 elements", |world, odd| {
        let ones = Counts::new(vec![1; world.size()]);
        world.gatherv(&[7][odd..], &mut vec![0; world.size()], &ones, 0)
    });
    disagrees("checksum", |world, odd| {
        let swapped = Counts::new([odd, 1 - odd].into_iter().chain(vec![1; world.size() - 2]));
        world.allgatherv_in_place(&mut vec![0; world.size()], &swapped)
    });
}

#[test]
fn constructors_that_differ_are_errors() {
    disagrees("cartesian", |world, odd| world.cartesian(&[2], &[odd == 1]).map(drop));
    disagrees("gave the sources []", |world, odd| world.graph_adjacent(&[], &[0][..odd]).map(drop));
    disagrees("not all its members did", |world, odd| {
        world.create(&world.group().include([0, world.size() - 1].into_iter().skip(odd))?).map(drop)
    });
    disagrees("split", |world, odd| {
        if odd == 1 { world.dup() } else { world.split(0, 0) }.map(drop)
    });
    let bridge = |world: &Comm| {
        world.split(world.rank() / 2, 0)?.intercomm(0, world, 2 - world.rank() / 2 * 2, 0)
    };
    fails(&Job::new(), 4, "Mismatch", &["root 0", "root 2"], |world| {
        let bridge = bridge(world)?;
        bridge.broadcast(&mut [0], Root::Local(0))?;
        bridge.barrier()
    });
    fails(&Job::new(), 4, "Mismatch", &["different counts"], |world| {
        let counts = if world.rank() == 1 { [2, 0] } else { [1, 1] };
        let mut recv = vec![0; counts[world.rank() % 2]];
        bridge(world)?.reduce_scatter(&[1, 2], &mut recv, &counts, Sum)
    });
}

#[test]
fn a_group_serves_every_rank_of_its_job_and_no_other_job() -> Result<()> {
    let foreign = threads(2, |world| Ok(world.group()))?.remove(0);
    let first = std::sync::OnceLock::new();
    let program = |world: &Comm| {
        assert_eq!(world.group().compare(&foreign), Likeness::Unequal);
        assert!(world.create_group(&foreign).unwrap_err().to_string().contains("another job"));
        let shared = first.get_or_init(|| world.group());
        Ok([world.create(shared)?, world.create_group(shared)?]
            .map(|comm| comm.map(|it| it.rank())))
    };
    assert_eq!(threads(2, program)?, [[Some(0); 2], [Some(1); 2]]);
    Ok(())
}

#[test]
fn a_thousand_ranks_move_short_blocks_in_logarithmic_steps() -> Result<()> {
    const RANKS: usize = 1024;
    let program = |world: &Comm| {
        let (rank, next) = (world.rank(), (world.rank() + 1) % RANKS);
        let within = |steps, call: &dyn Fn() -> Result<bool>| {
            let before = world.traffic();
            assert!(call()?);
            let after = world.traffic();
            let sent = after.messages_sent - before.messages_sent;
            assert!(sent.max(after.messages_received - before.messages_received) <= steps);
            Ok::<_, reducible::Error>(())
        };
        let all = Vec::from_iter(0..RANKS);
        within(10, &|| Ok(world.gather_one(rank, 5)? == (rank == 5).then(|| all.clone())))?;
        within(10, &|| Ok(world.scatter_one(&all, 5)? == rank))?;
        within(10, &|| Ok(world.allgather_one(rank)? == all))?;
        within(10, &|| {
            let send = Vec::from_iter(rank * RANKS..(rank + 1) * RANKS);
            Ok(world.alltoall_vec(&send)?.into_iter().eq((rank..RANKS * RANKS).step_by(RANKS)))
        })?;
        within(11, &|| {
            let only = |one| Counts::new((0..RANKS).map(|peer| (peer == one).into()));
            let (previous, mut got) = ((rank + RANKS - 1) % RANKS, [0]);
            world.alltoallv(&[rank], &only(next), &mut got, &only(previous))?;
            Ok(got == [previous])
        })?;
        within(24, &|| {
            Ok(world.sparse_exchange([(rank ^ 1, &[rank][..])])? == [(rank ^ 1, vec![rank ^ 1])])
        })
    };
    threads(RANKS, program).map(drop)
}

#[test]
fn no_move_allocates_in_a_steady_state() -> Result<()> {
    let program = |world: &Comm| {
        let ring = world.cartesian(&[world.size()], &[true])?.unwrap();
        for len in [1, 1100] {
            let (mut mine, mut all) = (vec![1u64; len], vec![0; len * world.size()]);
            let (counts, mut around) = (Counts::new(vec![len; world.size()]), vec![0; 2 * len]);
            let column = |peer| Selection::strided(peer, len, world.size());
            let columns = (0..world.size()).map(column).collect::<Result<Vec<_>>>()?;
            let mut persistent =
                world.alltoallv_init((all.clone(), all.clone()), &counts, &counts)?;
            assert_steady(world, || {
                world.gather(&mine, &mut all, 1)?;
                world.scatter(&all, &mut mine, 1)?;
                world.allgatherv(&mine, &mut all, &counts)?;
                world.alltoall_in_place(&mut all)?;
                world.alltoallw_in_place(&mut all, &columns)?;
                ring.neighbor_allgather(&mine, &mut around)?;
                persistent.run().map(drop)
            })?;
        }
        Ok(())
    };
    [2, 3, 9].into_iter().try_for_each(|ranks| threads(ranks, program).map(drop))
}

#[test]
fn long_moves_need_one_chunk_of_scratch_memory() -> Result<()> {
    let program = |world: &Comm| {
        let mut all = vec![0u8; world.size() << 20];
        let used = measure(|| {
            world.alltoall_in_place(&mut all)?;
            world.allgather_in_place(&mut all)?;
            let len = if world.rank() == 0 { all.len() } else { 1 << 20 };
            world.gather_in_place(&mut all[..len], 0)?;
            world.scatter_in_place(&mut all[..len], 0)
        })?;
        assert!(used.peak_bytes < 512 << 10, "{used:?}");
        Ok(())
    };
    [2, 9].into_iter().try_for_each(|ranks| threads(ranks, program).map(drop))
}

#[test]
fn ranks_split_by_the_hosts_that_they_are_on() -> Result<()> {
    let mates = |world: &Comm| world.split_by_host(0)?.allgather_one(world.rank());
    let mates = Job::new().pretend_hosts(Hosts::RoundRobin(2)).threads(3, mates)?;
    assert_eq!(mates, [vec![0, 2], vec![1], vec![0, 2]]);
    Ok(())
}

#[test]
fn short_and_long_blocks_reach_every_host() -> Result<()> {
    let program = |world: &Comm| {
        for len in [1, 2000] {
            let block = |rank| vec![rank; len * (rank % 3)];
            let all = Vec::from_iter((0..world.size()).flat_map(block));
            assert!(world.allgatherv_inferred(&block(world.rank()))?.0 == all);
            let all = Vec::from_iter((0..world.size()).flat_map(|rank| vec![rank; len]));
            let gathered = world.gather_vec(&vec![world.rank(); len], 1)?;
            assert!(gathered == (world.rank() == 1).then_some(all));
        }
        Ok(())
    };
    for (ranks, hosts) in [(3, Hosts::Blocks(2)), (10, Hosts::RoundRobin(3))] {
        Job::new().pretend_hosts(hosts).threads(ranks, program)?;
    }
    Ok(())
}

#[test]
fn long_selected_blocks_of_different_lengths_are_a_mismatch() {
    const CHUNK: usize = 256 << 10;
    for lengths in [[2 * CHUNK, 3 * CHUNK], [2 * CHUNK, 16]] {
        let outcome = threads(2, |world| {
            let len = lengths[world.rank()];
            let blocks = [Selection::strided(0, len, 2)?, Selection::strided(1, len, 2)?];
            let outcome = world.alltoallw_in_place(&mut vec![0u8; 2 * len], &blocks);
            assert!(outcome.is_err(), "rank {} returned", world.rank());
            outcome
        });
        assert!(matches!(outcome, Err(Error::Mismatch(_))), "{outcome:?}");
    }
}
