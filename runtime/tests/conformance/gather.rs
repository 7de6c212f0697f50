//! Gather, scatter and allgather.

use reducible::{Comm, Counts, Error, Result};

use crate::model::{token, tokens};

cases!(
    even_blocks_reach_and_leave_every_root,
    uneven_blocks_reach_and_leave_every_root,
    allgather_gives_every_rank_every_block,
    allgatherv_follows_each_ranks_displacements,
    a_persistent_gather_reads_its_buffer_at_each_start,
    wrong_arguments_are_refused_before_anything_is_sent,
);

pub const UNTOUCHED: u64 = 7;

/// Block lengths of `u64` around each threshold; the longest only for a few rank counts.
pub fn block_lengths(world: &Comm) -> Vec<usize> {
    let mut lengths = vec![0, 1, world.size() - 1, world.size() + 1, 32, 33, 128, 129];
    if matches!(world.size(), 1..=3 | 9) {
        lengths.extend([1024, 1025]);
    }
    if world.size() <= 3 {
        lengths.extend([32767, 32768, 32769]);
    }
    lengths
}

/// Blocks in reverse order, with a gap of `gap` after each.
pub fn reversed(lens: &[usize], gap: usize) -> Counts {
    let starts = (0..lens.len()).map(|block| lens[block + 1..].iter().map(|len| len + gap).sum());
    Counts::with_displacements(lens.iter().copied(), starts).unwrap()
}

/// A buffer with `value(block, index)` in its blocks, and untouched elsewhere.
pub fn laid_out(counts: &Counts, value: impl Fn(usize, usize) -> u64) -> Vec<u64> {
    let mut buffer = vec![UNTOUCHED; counts.extent() + 1];
    for (block, range) in counts.ranges().enumerate() {
        range.enumerate().for_each(|(index, place)| buffer[place] = value(block, index));
    }
    buffer
}

pub fn is_invalid<T>(outcome: Result<T>, words: &str) -> bool {
    matches!(outcome, Err(Error::InvalidArgument(report)) if report.as_str().contains(words))
}

fn uneven(world: &Comm, len: usize) -> Vec<usize> {
    (0..world.size()).map(|rank| len * ((rank + 1) % 3)).collect()
}

/// Every root for single elements, and a few for other lengths.
fn roots(world: &Comm, len: usize) -> Vec<usize> {
    if len == 1 { (0..world.size()).collect() } else { vec![len % world.size()] }
}

fn even_blocks_reach_and_leave_every_root(world: &Comm) -> Result<()> {
    let rank = world.rank();
    for len in block_lengths(world) {
        for root in roots(world, len) {
            let (mine, blank) = (tokens(rank, len), vec![UNTOUCHED; len]);
            let owners = 0..if rank == root { world.size() } else { 0 };
            let all: Vec<_> = owners.flat_map(|owner| tokens(owner, len)).collect();
            let room = vec![UNTOUCHED; all.len()];

            let mut got = room.clone();
            world.gather(&mine, &mut got, root)?;
            assert!(got == all);
            assert!(world.gather_vec(&mine, root)? == (rank == root).then(|| all.clone()));
            let mut got = blank.clone();
            world.scatter(&all, &mut got, root)?;
            assert!(got == mine);

            let gathering = world.igather((mine.clone(), room.clone()), root)?;
            let mut scattering = world.scatter_init((all.clone(), blank.clone()), root)?;
            scattering.run()?;
            assert!(gathering.wait()?.1 == all && scattering.into_buffer()?.1 == mine);

            if rank == root {
                let mut buffer = room;
                buffer[root * len..][..len].copy_from_slice(&mine);
                world.gather_in_place(&mut buffer, root)?;
                world.scatter_in_place(&mut buffer, root)?;
                assert!(world.iscatter(buffer, root)?.wait()? == all);
            } else {
                let mut buffer = blank.clone();
                if rank.is_multiple_of(2) {
                    world.gather(&mine, &mut [], root)?;
                    world.scatter(&[], &mut buffer, root)?;
                } else {
                    world.gather_in_place(&mut mine.clone(), root)?;
                    world.scatter_in_place(&mut buffer, root)?;
                }
                assert!(buffer == mine && world.iscatter(blank, root)?.wait()? == mine);
            }
        }
    }
    let ranks = world.gather_one(rank, 0)?;
    assert_eq!(ranks, (rank == 0).then(|| (0..world.size()).collect()));
    assert_eq!(world.scatter_one(&ranks.unwrap_or_default(), 0)?, rank);
    Ok(())
}

fn uneven_blocks_reach_and_leave_every_root(world: &Comm) -> Result<()> {
    let rank = world.rank();
    for len in block_lengths(world) {
        for root in roots(world, len) {
            let lens = uneven(world, len);
            let (mine, blank) = (tokens(rank, lens[rank]), vec![UNTOUCHED; lens[rank]]);
            let counts = if rank == root { reversed(&lens, 2) } else { Counts::default() };
            let (all, room) = (laid_out(&counts, token), laid_out(&counts, |_, _| UNTOUCHED));

            let (mut gathered, mut scattered) = (room.clone(), blank.clone());
            world.gatherv(&mine, &mut gathered, &counts, root)?;
            world.scatterv(&all, &counts, &mut scattered, root)?;
            assert!(gathered == all && scattered == mine);

            let mut gathering = world.gatherv_init((mine.clone(), room), &counts, root)?;
            let scattering = world.iscatterv((all.clone(), blank.clone()), &counts, root)?;
            gathering.run()?;
            assert!(gathering.into_buffer()?.1 == all && scattering.wait()?.1 == mine);

            let own = |owner, index| if owner == root { token(owner, index) } else { UNTOUCHED };
            let mut buffer = if rank == root { laid_out(&counts, own) } else { mine.clone() };
            world.gatherv_in_place(&mut buffer, &counts, root)?;
            let mut buffer = if rank == root { buffer } else { blank };
            world.scatterv_in_place(&mut buffer, &counts, root)?;
            assert!(buffer == *if rank == root { &all } else { &mine });

            let packed = (0..world.size()).flat_map(|owner| tokens(owner, lens[owner]));
            let expected = (rank == root).then(|| (packed.collect(), Counts::new(lens.clone())));
            assert!(world.gatherv_inferred(&mine, root)? == expected);
            assert!(world.scatterv_inferred(&all, &counts, root)? == mine);
        }
    }
    Ok(())
}

fn allgather_gives_every_rank_every_block(world: &Comm) -> Result<()> {
    let rank = world.rank();
    for len in block_lengths(world) {
        let all: Vec<_> = (0..world.size()).flat_map(|owner| tokens(owner, len)).collect();
        let (mine, mut buffer) = (tokens(rank, len), vec![UNTOUCHED; all.len()]);
        let pending = world.iallgather((mine.clone(), buffer.clone()))?;
        buffer[rank * len..][..len].copy_from_slice(&mine);
        let mut persistent = world.allgather_init(buffer.clone())?;
        match rank % 3 {
            0 => world.allgather(&mine, &mut buffer)?,
            1 => world.allgather_in_place(&mut buffer)?,
            _ => buffer = world.allgather_vec(&mine)?,
        }
        persistent.run()?;
        assert!(buffer == all && pending.wait()?.1 == all && persistent.into_buffer()? == all);
    }
    let odd = world.allgather_one(rank % 2 == 1)?;
    assert!(odd.into_iter().eq((0..world.size()).map(|rank| rank % 2 == 1)));
    Ok(())
}

fn allgatherv_follows_each_ranks_displacements(world: &Comm) -> Result<()> {
    let rank = world.rank();
    for len in block_lengths(world) {
        let lens = uneven(world, len);
        let counts = if rank.is_multiple_of(2) { reversed(&lens, rank) } else { Counts::new(lens.clone()) };
        let (mine, all) = (tokens(rank, lens[rank]), laid_out(&counts, token));
        let own = |owner, index| if owner == rank { token(owner, index) } else { UNTOUCHED };
        let (mut room, mut buffer) = (vec![UNTOUCHED; all.len()], laid_out(&counts, own));

        let pending = world.iallgatherv(buffer.clone(), &counts)?;
        let mut persistent = world.allgatherv_init((mine.clone(), room.clone()), &counts)?;
        world.allgatherv(&mine, &mut room, &counts)?;
        world.allgatherv_in_place(&mut buffer, &counts)?;
        persistent.run()?;
        assert!(room == all && buffer == all, "length {len}");
        assert!(pending.wait()? == all && persistent.into_buffer()?.1 == all, "length {len}");

        let packed = (0..world.size()).flat_map(|owner| tokens(owner, lens[owner])).collect();
        assert!(world.allgatherv_inferred(&mine)? == (packed, Counts::new(lens)));
    }
    Ok(())
}

fn a_persistent_gather_reads_its_buffer_at_each_start(world: &Comm) -> Result<()> {
    let mut gather = world.gather_init(([UNTOUCHED], vec![UNTOUCHED; world.size()]), 0)?;
    for round in 0..3 {
        gather.buffer()?.0[0] = token(world.rank(), round);
        gather.run()?;
        let value = |owner| if world.rank() == 0 { token(owner, round) } else { UNTOUCHED };
        assert_eq!(gather.buffer()?.1[..], Vec::from_iter((0..world.size()).map(value)));
    }
    Ok(())
}

fn wrong_arguments_are_refused_before_anything_is_sent(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (ones, room) = (Counts::new(vec![1; size]), &mut vec![0_u64; size + 1]);
    assert!(is_invalid(world.gather(&[1], room, size), "is not among"));
    assert!(is_invalid(world.gather(&[1], room, rank), "the receive buffer has"));
    assert!(is_invalid(world.scatter(room, &mut [1], rank), "the send buffer has"));
    assert!(is_invalid(world.gatherv(&[1, 2], room, &ones, rank), "has 2 elements, but needs 1"));
    assert!(is_invalid(world.scatterv(room, &Counts::default(), &mut [], rank), "has 0 counts"));
    assert!(is_invalid(world.allgather(&[1], room), "the receive buffer has"));
    assert!(is_invalid(world.allgatherv(&[1], &mut room[2..], &ones), "the receive buffer has"));
    assert!(is_invalid(world.allgatherv(&[], room, &ones), "the send buffer has 0"));
    let endless = Counts::new(vec![usize::MAX; size]);
    assert!(is_invalid(world.allgatherv_in_place(room, &endless), "but needs"));
    assert!(size == 1 || is_invalid(world.allgather_in_place(room), "equal blocks"));
    assert!(size == 1 || is_invalid(world.gather_in_place(room, rank), "equal blocks"));
    let mut error = world.iallgather((vec![5_u64], room.clone())).unwrap_err();
    assert_eq!(error.take_buffer(), Some(vec![5_u64]));

    assert!(is_invalid(Counts::with_displacements([2, 0, 2], [3, 3, 2]), "overlaps"));
    assert!(is_invalid(Counts::with_displacements([2], [3, 3]), "2 displacements"));
    assert!(matches!(Counts::with_displacements([2], [usize::MAX]), Err(Error::Limit(_))));
    assert_eq!(world.allgather_one(1)?, vec![1; size]);
    Ok(())
}
