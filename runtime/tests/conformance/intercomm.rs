//! Intercommunicators.

use reducible::{Any, Comm, Intercomm, Likeness, Result, Root, Selection};

use crate::alltoall::between;
use crate::communicators::{listed, members};
use crate::gather::{UNTOUCHED, is_invalid, laid_out, reversed};
use crate::model::{Join, Span, token, tokens};

cases!(
    messages_name_remote_ranks,
    groups_merge_and_split,
    a_root_serves_the_other_group,
    every_rank_gets_the_other_groups_blocks,
    each_group_gets_the_others_reduction,
);

/// Checks three forms of a call that turns `send` and `room` into `expected`.
macro_rules! three_forms {
    (
        $on:ident.[$blocking:ident, $nonblocking:ident, $persistent:ident]
        ($send:expr $(, $early:expr)*; $room:expr $(, $late:expr)*) == $expected:expr
    ) => {{
        let (send, mut got): (Vec<_>, Vec<_>) = ($send.to_vec(), $room.to_vec());
        let pending = $on.$nonblocking((send.clone(), got.clone()) $(, $early)* $(, $late)*)?;
        let mut persistent = $on.$persistent((send.clone(), got.clone()) $(, $early)* $(, $late)*)?;
        $on.$blocking(&send $(, $early)*, &mut got $(, $late)*)?;
        persistent.run()?;
        persistent.run()?;
        assert!(got == $expected, stringify!($blocking));
        assert!(pending.wait()?.1 == got && persistent.into_buffer()?.1 == got);
    }};
}
pub(crate) use three_forms;

/// Every third rank is on side 0, and the rest on side 1, in reverse order.
struct Sides {
    inter: Intercomm,
    side: usize,
    local: Vec<usize>,
    remote: Vec<usize>,
}

fn sides(world: &Comm) -> Result<Option<Sides>> {
    if world.size() == 1 {
        return Ok(None);
    }
    let side = |rank: usize| (rank % 3).min(1);
    let on = |wanted| Vec::from_iter((0..world.size()).rev().filter(|&rank| side(rank) == wanted));
    let side = side(world.rank());
    let half = world.split(side, world.size() - world.rank())?;
    // The leaders are the last of each side: world ranks 0 and 1.
    let inter = half.intercomm(half.size() - 1, world, 1 - side, 9)?;
    Ok(Some(Sides { inter, side, local: on(side), remote: on(1 - side) }))
}

/// Each rank of the world, as this rank names it for a root.
fn roots(Sides { local, remote, .. }: &Sides, world: &Comm) -> Vec<(usize, Root)> {
    let at = |side: &[usize], root| side.iter().position(|&rank| rank == root);
    let name = |root| at(local, root).map(Root::Local).or(at(remote, root).map(Root::Remote));
    (0..world.size()).map(|root| (root, name(root).unwrap())).collect()
}

fn messages_name_remote_ranks(world: &Comm) -> Result<()> {
    let leader = world.intercomm(0, world, world.size() - 1, 0);
    assert!(is_invalid(leader, if world.rank() == 0 { "is in this group" } else { "the leader" }));
    let Some(Sides { inter, local, remote, .. }) = sides(world)? else { return Ok(()) };
    assert_eq!((inter.size(), inter.remote_size()), (local.len(), remote.len()));
    assert_eq!(local[inter.rank()], world.rank());
    assert_eq!([inter.group(), inter.remote_group()].map(|g| listed(world, &g)), [local, remote.clone()]);
    for inter in [inter.dup()?, inter.idup()?.wait()?, inter.clone()] {
        let sends = (0..remote.len()).map(|to| inter.isend([world.rank()], to, 0));
        let sends = sends.collect::<Result<Vec<_>>>()?;
        for _ in &remote {
            let (sender, status) = inter.recv_vec::<usize>(Any, 0)?;
            assert_eq!(sender, [remote[status.source]]);
        }
        inter.wait_all(sends)?;
        inter.barrier()?;
    }
    inter.ibarrier()?.wait()?;
    inter.barrier_init()?.run()?;
    assert_eq!(inter.compare(&inter.clone()), Likeness::Identical);
    assert_eq!(inter.compare(&inter.dup()?), Likeness::Congruent);
    assert!(is_invalid(inter.broadcast(&mut [0], Root::Remote(remote.len())), "is not among"));
    assert!(is_invalid(inter.allreduce(&[Span::POISON], &mut [], Join), "the receive buffer"));
    Ok(())
}

fn groups_merge_and_split(world: &Comm) -> Result<()> {
    let Some(Sides { inter, side, local, remote }) = sides(world)? else { return Ok(()) };
    for first in [0, 1] {
        let order = if side == first { [&local[..], &remote] } else { [&remote[..], &local] };
        assert_eq!(members(world, &inter.merge(side ^ first)?)?, order.concat());
    }
    let like_this = |side: &[usize]| {
        Vec::from_iter(side.iter().rev().copied().filter(|rank| rank % 2 == world.rank() % 2))
    };
    let others = |part: Option<Intercomm>| {
        let gather = |part: Intercomm| {
            let mut others = vec![0; part.remote_size()];
            part.allgather(&[world.rank()], &mut others).map(|()| others)
        };
        part.map(gather).transpose()
    };
    let part = inter.split(Some(world.rank() % 2), world.rank())?;
    assert_eq!(others(part)?, Some(like_this(&remote)).filter(|ranks| !ranks.is_empty()));
    assert!(inter.split(None, 0)?.is_none());
    let firsts = inter.create(&inter.group().include([0])?)?;
    assert_eq!(others(firsts)?, (inter.rank() == 0).then(|| vec![remote[0]]));
    Ok(())
}

fn a_root_serves_the_other_group(world: &Comm) -> Result<()> {
    let Some(sides) = sides(world)? else { return Ok(()) };
    let (Sides { inter, remote, .. }, rank) = (&sides, world.rank());
    for (root, name) in roots(&sides, world) {
        let (len, is_served) = ([1, 0, 1100][root % 3], matches!(name, Root::Remote(_)));
        let mut buffer = tokens(rank, len);
        let pending = inter.ibroadcast(buffer.clone(), name)?;
        let mut persistent = inter.broadcast_init(buffer.clone(), name)?;
        persistent.run()?;
        inter.broadcast(&mut buffer, name)?;
        assert!(buffer == tokens(if is_served { root } else { rank }, len));
        assert!(pending.wait()? == buffer && persistent.into_buffer()? == buffer);

        let owners = if rank == root { &remote[..] } else { &[] };
        let mine = tokens(rank, if is_served { len } else { 0 });
        let all = Vec::from_iter(owners.iter().flat_map(|&owner| tokens(owner, len)));
        let blank = |like: &[u64]| vec![UNTOUCHED; like.len()];
        three_forms!(inter.[gather, igather, gather_init](mine; blank(&all), name) == all);
        three_forms!(inter.[scatter, iscatter, scatter_init](all; blank(&mine), name) == mine);

        let mine = tokens(rank, if is_served { rank % 4 } else { 0 });
        let counts = &reversed(&Vec::from_iter(owners.iter().map(|owner| owner % 4)), 1);
        let all = laid_out(counts, |block, index| token(remote[block], index));
        three_forms!(inter.[gatherv, igatherv, gatherv_init](mine; blank(&all), counts, name) == all);
        three_forms!(inter.[scatterv, iscatterv, scatterv_init](all, counts; blank(&mine), name) == mine);
    }
    Ok(())
}

fn every_rank_gets_the_other_groups_blocks(world: &Comm) -> Result<()> {
    let Some(Sides { inter, side, remote, .. }) = sides(world)? else { return Ok(()) };
    let rank = world.rank();
    let blocks = |len, value: &dyn Fn(usize, usize) -> u64| {
        Vec::from_iter(remote.iter().flat_map(|&peer| (0..len).map(move |index| value(peer, index))))
    };
    let blank = |like: &[u64]| vec![UNTOUCHED; like.len()];
    for lens in [[0, 1], [3, 1100]] {
        let (ours, theirs) = (lens[side], lens[1 - side]);
        let all = blocks(theirs, &token);
        three_forms!(inter.[allgather, iallgather, allgather_init](tokens(rank, ours); blank(&all)) == all);
        let send = blocks(ours, &|to, index| between(rank, to, index));
        let all = blocks(theirs, &|from, index| between(from, rank, index));
        three_forms!(inter.[alltoall, ialltoall, alltoall_init](send; blank(&all)) == all);
    }
    let received = &reversed(&Vec::from_iter(remote.iter().map(|from| from % 4)), 2);
    let all = laid_out(received, |block, index| token(remote[block], index));
    let mine = tokens(rank, rank % 4);
    three_forms!(inter.[allgatherv, iallgatherv, allgatherv_init](mine; blank(&all), received) == all);

    let sent = &reversed(&vec![rank % 4; remote.len()], 1);
    let send = laid_out(sent, |block, index| between(rank, remote[block], index));
    let all = laid_out(received, |block, index| between(remote[block], rank, index));
    three_forms!(inter.[alltoallv, ialltoallv, alltoallv_init](send, sent; blank(&all), received) == all);
    let [sent, received] = &[sent, received].map(backwards);
    three_forms!(inter.[alltoallw, ialltoallw, alltoallw_init](send, sent; blank(&all), received) == all);
    Ok(())
}

/// The places of each block, from its last to its first.
pub fn backwards(counts: &reducible::Counts) -> Vec<Selection> {
    counts.ranges().map(|range| Selection::indexed(Vec::from_iter(range.rev())).unwrap()).collect()
}

fn each_group_gets_the_others_reduction(world: &Comm) -> Result<()> {
    let Some(sides) = sides(world)? else { return Ok(()) };
    let Sides { inter, side, local, remote } = &sides;
    let (rank, whole) = (inter.rank(), local.len() * remote.len());
    let long = (world.size() <= 4).then_some(16385_usize.next_multiple_of(whole));
    for len in [0, whole].into_iter().chain(long) {
        let spans = |ranks: std::ops::RangeInclusive<usize>, side: usize| {
            Vec::from_iter((0..len).map(|index| Span::new(ranks.clone(), 2 * index + side)))
        };
        let (mine, theirs) = (spans(rank..=rank, *side), spans(0..=remote.len() - 1, 1 - side));
        let room = |len| vec![Span::POISON; len];
        three_forms!(inter.[allreduce, iallreduce, allreduce_init](mine; room(len), Join) == theirs);
        for (root, name) in roots(&sides, world) {
            let expected = if root == world.rank() { &theirs[..] } else { &[] };
            three_forms!(inter.[reduce, ireduce, reduce_init](mine; room(expected.len()), Join, name) == expected);
        }
        let share = len / local.len();
        three_forms!(
            inter.[reduce_scatter_block, ireduce_scatter_block, reduce_scatter_block_init]
            (mine; room(share), Join) == theirs[rank * share..][..share]
        );
        let start = |rank: usize| len * rank * rank / (local.len() * local.len());
        let counts = &Vec::from_iter((0..local.len()).map(|rank| start(rank + 1) - start(rank)));
        three_forms!(
            inter.[reduce_scatter, ireduce_scatter, reduce_scatter_init]
            (mine; room(counts[rank]), counts, Join) == theirs[start(rank)..start(rank + 1)]
        );
    }
    Ok(())
}
