//! Groups, and the calls that make communicators.

use reducible::{Comm, Group, Likeness, Result, Sum};

use crate::gather::is_invalid;
use crate::model::{Join, spans};

cases!(
    groups_are_ordered_sets,
    duplicates_keep_their_messages_apart,
    split_orders_by_key_and_then_by_rank,
    groups_become_communicators,
);

/// The members of `comm`, as ranks of `world`, found by communicating.
pub fn members(world: &Comm, comm: &Comm) -> Result<Vec<usize>> {
    let members = comm.allgather_one(world.rank())?;
    assert_eq!((members[comm.rank()], &members), (world.rank(), &listed(world, &comm.group())));
    Ok(members)
}

pub fn listed(world: &Comm, group: &Group) -> Vec<usize> {
    let ranks = group.translate_ranks(0..group.size(), &world.group()).unwrap();
    ranks.into_iter().map(Option::unwrap).collect()
}

fn groups_are_ordered_sets(world: &Comm) -> Result<()> {
    let (all, size) = (world.group(), world.size());
    let mut rng = fastrand::Rng::with_seed(size as u64);
    for _ in 0..10 {
        let [a, b] = [(); 2].map(|()| {
            let mut ranks = Vec::from_iter(0..size);
            rng.shuffle(&mut ranks);
            ranks[..rng.usize(..=size)].to_vec()
        });
        let (first, second) = (all.include(a.clone())?, all.include(b.clone())?);
        let without = |from: &[usize], these: &[usize]| {
            Vec::from_iter(from.iter().copied().filter(|rank| !these.contains(rank)))
        };
        let shared = Vec::from_iter(a.iter().copied().filter(|rank| b.contains(rank)));
        assert_eq!(first.rank(), a.iter().position(|&rank| rank == world.rank()));
        assert_eq!(listed(world, &first.union(&second)), [a.clone(), without(&b, &a)].concat());
        assert_eq!(listed(world, &first.intersection(&second)), shared);
        assert_eq!(listed(world, &first.difference(&second)), without(&a, &b));
        assert_eq!(listed(world, &all.exclude(a.clone())?), without(&listed(world, &all), &a));
        let in_b = a.iter().map(|rank| b.iter().position(|other| other == rank));
        assert_eq!(first.translate_ranks(0..a.len(), &second)?, Vec::from_iter(in_b));
        let likeness = match shared.len() == a.len().max(b.len()) {
            _ if a == b => Likeness::Identical,
            true => Likeness::Similar,
            false => Likeness::Unequal,
        };
        assert_eq!(first.compare(&second), likeness);
    }
    assert!(is_invalid(all.include([0, 0]), "named twice"));
    assert!(is_invalid(all.exclude(0..), "is not among"));
    assert!(is_invalid(all.translate_ranks([size], &all), "is not among"));
    Ok(())
}

fn duplicates_keep_their_messages_apart(world: &Comm) -> Result<()> {
    // Ranks that have used different numbers of contexts, with nonblocking calls under way.
    let alone: Vec<_> = (0..world.rank() % 3).map(|_| world.alone()).collect::<Result<_>>()?;
    let first = world.dup()?;
    let mut pending = vec![world.idup()?, first.idup()?, world.idup()?];
    let mut comms = vec![world.clone(), first, world.dup()?];
    pending.reverse();
    comms.extend(world.wait_all(pending)?);

    let next = (world.rank() + 1) % world.size();
    let previous = (world.rank() + world.size() - 1) % world.size();
    let send = |(index, comm): (usize, &Comm)| comm.isend([index], next, 0);
    let sends: Vec<_> = comms.iter().enumerate().map(send).collect::<Result<_>>()?;
    for (index, comm) in comms.iter().enumerate().rev() {
        assert_eq!(comm.recv_vec::<usize>(previous, 0)?.0, [index]);
        let likeness = if index == 0 { Likeness::Identical } else { Likeness::Congruent };
        assert_eq!(comm.compare(world), likeness);
        assert_eq!(comm.allreduce_one(1, Sum)?, world.size());
    }
    world.wait_all(sends)?;
    alone.iter().try_for_each(|comm| members(world, comm).map(|all| assert_eq!(all.len(), 1)))
}

fn split_orders_by_key_and_then_by_rank(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (colour, key) = (|rank: usize| usize::MAX - rank % 3, |rank: usize| (size - rank) / 5);
    let part = world.split(colour(rank), key(rank))?;
    let mut expected = Vec::from_iter((0..size).filter(|&other| colour(other) == colour(rank)));
    expected.sort_by_key(|&other| (key(other), other));
    assert_eq!(members(world, &part)?, expected);
    let mut joined = spans(part.rank()..=part.rank(), 3);
    part.allreduce_in_place(&mut joined, Join)?;
    assert_eq!(joined, spans(0..=part.size() - 1, 3));

    let odd = world.split_some((rank % 2 == 1).then_some(0), 0)?;
    let got = odd.map(|odd| members(world, &odd)).transpose()?;
    assert_eq!(got, (rank % 2 == 1).then(|| (1..size).step_by(2).collect()));
    if size > 1 {
        assert_eq!(world.split(0, size - rank)?.compare(world), Likeness::Similar);
        assert_eq!(part.compare(world), Likeness::Unequal);
    }

    let host = members(world, &world.split_by_host(size - rank)?)?;
    let hosts = world.allgather_one(host[0])?;
    assert_eq!(host, Vec::from_iter((0..size).rev().filter(|&other| hosts[other] == host[0])));
    Ok(())
}

fn groups_become_communicators(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let thirds = |third| Vec::from_iter((0..size).rev().filter(|rank| rank % 3 == third));
    // The last third pass a group that they are not in.
    let group = world.group().include(thirds(rank % 3 % 2))?;
    let expected = (rank % 3 < 2).then(|| thirds(rank % 3));
    let found = |comm: Option<Comm>| comm.map(|comm| members(world, &comm)).transpose();
    assert_eq!(found(world.create(&group)?)?, expected);
    assert_eq!(found(world.create_group(&group)?)?, expected);

    // Overlapping groups, while the other ranks go on to a collective of the parent.
    for first in (0..size - 1).filter(|first| (*first..first + 2).contains(&rank)) {
        let pair = world.create_group(&world.group().include([first + 1, first])?)?;
        assert_eq!(found(pair)?, Some(vec![first + 1, first]));
    }
    assert!(world.create(&world.group().include([])?)?.is_none());
    assert!(size == 1 || is_invalid(world.alone()?.create(&world.group()), "not in the communicator"));
    Ok(())
}
