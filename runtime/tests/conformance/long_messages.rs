//! Messages around the sizes at which they change route between hosts, and buffers in shared memory.
//! The first rank sends to the last, which is on another host in most layouts.

use reducible::{Cancellation, Comm, Error, Reducible, Result, Selection, Sum};

use crate::model::same;

cases!(
    lengths_around_frames_and_pieces_arrive,
    padded_checked_and_strided_elements_arrive,
    a_refused_message_leaves_the_next_intact,
    a_cancel_or_the_transfer_succeeds,
    many_messages_of_a_few_pieces_are_received_in_any_order,
    shared_buffers_work_in_every_role,
    two_ranks_reduce_around_the_swapped_lengths,
    two_ranks_swap_blocks_of_a_whole_piece,
    repeated_exchanges_arrive_whichever_way_they_are_copied,
);

/// The `u64`s in the longest frame between hosts, in one over MPICH, in one otherwise, and in a piece of a longer
/// message.
const FRAME: usize = 8 << 10;
const SHORT: usize = 2 << 10;
const EAGER: usize = 7680;
const PIECE: usize = 512 << 10;

/// Repeats a pattern of prime length, which is quick without optimisation.
fn cycle<T: Copy>(len: usize, value: impl Fn(u64) -> T) -> Vec<T> {
    let mut values = (0..251).map(value).collect::<Vec<_>>().repeat(len.div_ceil(251));
    values.truncate(len);
    values
}

/// Runs the two sides, if there are two ranks and few enough that long messages stay quick.
fn between_ends(
    world: &Comm,
    sender: impl FnOnce(usize) -> Result<()>,
    receiver: impl FnOnce() -> Result<()>,
) -> Result<()> {
    match (world.rank(), world.size() - 1) {
        (_, 0 | 4..) => Ok(()),
        (0, last) => sender(last),
        (rank, last) if rank == last => receiver(),
        _ => Ok(()),
    }
}

fn lengths_around_frames_and_pieces_arrive(world: &Comm) -> Result<()> {
    [SHORT, SHORT + 1, EAGER, EAGER + 1, FRAME, FRAME + 1, 2 * EAGER, 2 * EAGER + 1, 5 * EAGER, 5 * EAGER + 1, PIECE, PIECE + 1, 2 * PIECE + 3].into_iter().try_for_each(|len| {
        between_ends(
            world,
            |last| {
                let data = cycle(len, |at| at + 1);
                world.send(&data, last, 0)?;
                world.ssend(&data, last, 0)
            },
            || {
                let mut buffer = vec![0u64; len + 1];
                assert_eq!(world.recv(&mut buffer, 0, 0)?.count, len);
                assert!(buffer[..len] == cycle(len, |at| at + 1) && buffer[len] == 0, "{len} copied");
                world.recv_reduce(&mut buffer, 0, 0, Sum)?;
                assert!(buffer[..len] == cycle(len, |at| 2 * at + 2) && buffer[len] == 0, "{len} reduced");
                Ok(())
            },
        )
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Padded {
    values: [u64; 63],
    flag: bool,
}

fn padded_checked_and_strided_elements_arrive(world: &Comm) -> Result<()> {
    let padded = || cycle(PIECE / 64 + 5, |at| Padded { values: [at; 63], flag: at % 3 == 0 });
    let every_other = Selection::strided(0, FRAME + 7, 2)?;
    between_ends(
        world,
        |last| {
            world.send(&padded(), last, 0)?;
            world.send(&every_other.of(&cycle(2 * FRAME + 14, |at| at)), last, 0)
        },
        || {
            same(&world.recv_vec::<Padded>(0, 0)?.0, &padded(), "padded elements");
            let mut buffer = vec![999u64; 2 * FRAME + 14];
            world.recv(&mut every_other.of(&mut buffer), 0, 0)?;
            let expected = (0..buffer.len() as u64).map(|at| if at % 2 == 0 { at % 251 } else { 999 });
            same(&buffer, &expected.collect::<Vec<_>>(), "a strided view");
            Ok(())
        },
    )
}

fn a_refused_message_leaves_the_next_intact(world: &Comm) -> Result<()> {
    between_ends(
        world,
        |last| {
            world.send(&vec![1u64; 2 * PIECE + 1], last, 0)?;
            world.send(&vec![2.0f32; 4 * FRAME], last, 0)?;
            world.send(&vec![3u64; 4 * FRAME], last, 0)
        },
        || {
            let mut buffer = vec![0u64; 4 * FRAME];
            for _ in 0..2 {
                assert!(matches!(world.recv(&mut buffer, 0, 0), Err(Error::WrongMessage(_))));
                assert!(buffer == vec![0; 4 * FRAME]);
            }
            world.recv(&mut buffer, 0, 0)?;
            assert!(buffer == vec![3; 4 * FRAME]);
            Ok(())
        },
    )
}

fn a_cancel_or_the_transfer_succeeds(world: &Comm) -> Result<()> {
    between_ends(
        world,
        |last| {
            let unmatched = world.isend(vec![1u64; 2 * PIECE + 1], last, 0)?;
            assert!(matches!(unmatched.cancel()?, Cancellation::Cancelled(_)));
            let matched = world.isend(vec![2u64; 2 * PIECE + 1], last, 0)?;
            world.send(&[true], last, 1)?;
            world.recv(&mut [false], last, 1)?;
            assert!(matches!(matched.cancel()?, Cancellation::Completed(..)));
            Ok(())
        },
        || {
            world.recv(&mut [false], 0, 1)?;
            let message = world.mprobe(0, 0)?;
            world.send(&[true], 0, 1)?;
            assert!(message.recv_vec::<u64>()? == vec![2; 2 * PIECE + 1]);
            Ok(())
        },
    )
}

/// There are more than the spare channels, and each round needs those that the last one gave back.
fn many_messages_of_a_few_pieces_are_received_in_any_order(world: &Comm) -> Result<()> {
    const MESSAGES: u32 = 20;
    let message = |tag: u32| vec![u64::from(tag); FRAME + 1 + tag as usize];
    (0..3).try_for_each(|_| {
        between_ends(
            world,
            |last| {
                let sends = (0..MESSAGES).map(|tag| world.isend(message(tag), last, tag));
                let sends = sends.collect::<Result<Vec<_>>>()?;
                // It looks like the first, whose send may have ended.
                let twin = world.isend(message(MESSAGES), last, 0)?.cancel()?;
                world.send(&[matches!(twin, Cancellation::Completed(..))], last, MESSAGES)?;
                world.wait_all(sends).map(drop)
            },
            || {
                let mut has_twin = [false];
                world.recv(&mut has_twin, 0, MESSAGES)?;
                for tag in (0..MESSAGES).rev() {
                    assert!(world.recv_vec::<u64>(0, tag)?.0 == message(tag), "message {tag}");
                }
                assert!(!has_twin[0] || world.recv_vec::<u64>(0, 0)?.0 == message(MESSAGES));
                Ok(())
            },
        )?;
        world.barrier()
    })
}

fn shared_buffers_work_in_every_role(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    for len in [0, 1, FRAME + 1] {
        let of = |rank: usize| cycle(len, |at| at + rank as u64);
        let total = cycle(len, |at| (0..size as u64).map(|rank| at + rank).sum::<u64>());
        let (input, mut output) = (world.shared_copy(&of(rank))?, world.shared_vec(len, 7u64)?);
        assert!(output[..] == vec![7; len]);
        world.allreduce(&input, &mut output, Sum)?;
        assert!(output[..] == total, "{len} reduced");

        // Only some ranks' buffers are shared.
        let mut plain = of(rank);
        output.copy_from_slice(&plain);
        let mixed = if rank % 2 == 0 { &mut output[..] } else { &mut plain[..] };
        world.allreduce_in_place(mixed, Sum)?;
        assert!(mixed == total, "{len} reduced with plain buffers");

        let (receive, send) = (world.irecv(output, previous, 0)?, world.isend(input, next, 0)?);
        assert!(receive.wait()?[..] == of(previous), "{len} received");
        assert!(world.iallreduce(send.wait()?, Sum)?.wait()?[..] == total, "{len} owned");
    }
    for len in [1 << 55, usize::MAX] {
        assert!(matches!(world.shared_vec(len, 0u64), Err(Error::Limit(_))));
    }
    Ok(())
}

fn two_ranks_reduce_around_the_swapped_lengths(world: &Comm) -> Result<()> {
    let is_an_end = world.rank() == 0 || world.rank() == world.size() - 1;
    let Some(ends) = world.split_some(is_an_end.then_some(0), 0)? else { return Ok(()) };
    for len in [2 * EAGER, 2 * FRAME + 1, 64 << 10, (64 << 10) + 1] {
        let mut values = cycle(len, |at| at + ends.rank() as u64);
        ends.allreduce_in_place(&mut values, Sum)?;
        assert!(values == cycle(len, |at| (0..ends.size() as u64).map(|rank| at + rank).sum()), "{len}");
    }
    Ok(())
}

/// Between hosts such a block goes whole, unless either rank works in place.
fn two_ranks_swap_blocks_of_a_whole_piece(world: &Comm) -> Result<()> {
    if world.size() != 2 {
        return Ok(());
    }
    let rank = world.rank();
    for (len, rank_in_place) in [(PIECE - 1, None), (PIECE, None), (PIECE + 1, Some(1))] {
        let block = |from: usize, to: usize| cycle(len, |at| at << 2 | (2 * from + to) as u64);
        let mut blocks = [block(rank, 0), block(rank, 1)].concat();
        if rank_in_place == Some(rank) {
            world.alltoall_in_place(&mut blocks)?;
        } else {
            blocks = world.alltoall_vec(&blocks)?;
        }
        assert!(blocks == [block(0, rank), block(1, rank)].concat(), "{len}");
    }
    Ok(())
}

/// Between processes, some messages of an exchange are read through the kernel. The views have runs on both
/// sides of the length from which it writes them, and more than one call's worth.
fn repeated_exchanges_arrive_whichever_way_they_are_copied(world: &Comm) -> Result<()> {
    if world.size() > 4 {
        return Ok(());
    }
    let (previous, next) = crate::model::neighbours(world);
    for (runs, run) in [(1, 9000), (270, 64), (520, 63)] {
        let places = Selection::blocks(1, runs, run, run + 2)?;
        let message = |rank: usize, round: u64| cycle(runs * run - 5, |at| at << 16 | round << 8 | rank as u64);
        for round in 0..8 {
            let mut room = vec![u64::MAX; places.extent().end];
            let mut wanted = room.clone();
            places.places().zip(message(previous, round)).for_each(|(at, value)| wanted[at] = value);
            world.sendrecv(&message(world.rank(), round), next, 0, &mut places.of(&mut room), previous, 0)?;
            assert!(room == wanted, "{runs} runs of {run}, round {round}");
        }
    }
    Ok(())
}
