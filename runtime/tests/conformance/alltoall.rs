//! Alltoall, and the sparse exchange.

use reducible::{Comm, Counts, Result, Selection};

use crate::gather::{UNTOUCHED, block_lengths, is_invalid, laid_out, reversed};
use crate::model::token;

cases!(
    even_blocks_are_transposed,
    uneven_blocks_are_transposed,
    selected_places_are_transposed,
    long_selected_blocks_are_swapped_in_chunks,
    a_sparse_exchange_delivers_in_order,
    wrong_arguments_are_refused,
);

/// An element of the block between two ranks.
pub fn between(from: usize, to: usize, index: usize) -> u64 {
    token(from << 12 | to, index)
}

fn even_blocks_are_transposed(world: &Comm) -> Result<()> {
    let rank = world.rank();
    for len in block_lengths(world) {
        let places = || (0..world.size()).flat_map(|peer| (0..len).map(move |index| (peer, index)));
        let send = Vec::from_iter(places().map(|(to, index)| between(rank, to, index)));
        let expected = Vec::from_iter(places().map(|(from, index)| between(from, rank, index)));

        let pending = world.ialltoall((send.clone(), vec![UNTOUCHED; send.len()]))?;
        let mut persistent = world.alltoall_init(send.clone())?;
        let mut got = send.clone();
        match rank % 3 {
            0 => world.alltoall(&send, &mut got)?,
            1 => world.alltoall_in_place(&mut got)?,
            _ => got = world.alltoall_vec(&send)?,
        }
        persistent.run()?;
        assert!(got == expected && pending.wait()?.1 == expected, "length {len}");
        assert!(persistent.buffer()?[..] == expected, "length {len}");
        persistent.run()?;
        assert!(persistent.into_buffer()? == send, "length {len}");
    }
    Ok(())
}

fn uneven_blocks_are_transposed(world: &Comm) -> Result<()> {
    let rank = world.rank();
    let each = |count: &dyn Fn(usize) -> usize| Vec::from_iter((0..world.size()).map(count));
    let (leaving, arriving) =
        (|to, index| between(rank, to, index), |from, index| between(from, rank, index));
    for len in block_lengths(world) {
        let count = |from, to| len * ((from + 2 * to + 1) % 3);
        let (send_lens, recv_lens) = (each(&|to| count(rank, to)), each(&|from| count(from, rank)));
        let (send_counts, recv_counts) = (reversed(&send_lens, 1), reversed(&recv_lens, rank));
        let (send, expected) = (laid_out(&send_counts, leaving), laid_out(&recv_counts, arriving));
        let mut got = vec![UNTOUCHED; expected.len()];
        let pending = world.ialltoallv((send.clone(), got.clone()), &send_counts, &recv_counts)?;
        world.alltoallv(&send, &send_counts, &mut got, &recv_counts)?;
        assert!(got == expected && pending.wait()?.1 == expected, "length {len}");

        let (got, counts) = world.alltoallv_inferred(&send, &send_counts)?;
        assert_eq!(counts, Counts::new(recv_lens));
        assert!(got == laid_out(&counts, arriving)[..counts.extent()], "length {len}");

        let counts = reversed(&each(&|peer| len * ((rank + peer) % 3)), 1);
        let mut buffer = laid_out(&counts, leaving);
        let mut persistent = world.alltoallv_init(buffer.clone(), &Counts::default(), &counts)?;
        persistent.run()?;
        world.alltoallv_in_place(&mut buffer, &counts)?;
        assert!(buffer == laid_out(&counts, arriving) && persistent.into_buffer()? == buffer);
    }
    Ok(())
}

/// Rank 0 sends no column, and the others' columns arrive as rows.
fn selected_places_are_transposed(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    for len in [0, 1, 5].into_iter().chain((size <= 4).then_some(5000)) {
        let count = |from| if from == 0 { 0 } else { len };
        let columns = |len| (0..size).map(move |to| Selection::strided(to, len, size).unwrap());
        let row = |from| Selection::contiguous(from * len, count(from)).unwrap();
        let (sent, rows) = (Vec::from_iter(columns(count(rank))), Vec::from_iter((0..size).map(row)));
        let send = Vec::from_iter((0..size * len).map(|at| between(rank, at % size, at / size)));
        let value = |at| if at < len { UNTOUCHED } else { between(at / len, rank, at % len) };
        let expected = Vec::from_iter((0..size * len).map(value));

        let mut got = vec![UNTOUCHED; size * len];
        let pending = world.ialltoallw((send.clone(), got.clone()), &sent, &rows)?;
        world.alltoallw(&send, &sent, &mut got, &rows)?;
        assert!(got == expected && pending.wait()?.1 == expected, "length {len}");

        let (columns, mut buffer) = (Vec::from_iter(columns(len)), send);
        let mut persistent = world.alltoallw_init(buffer.clone(), &[], &columns)?;
        persistent.run()?;
        world.alltoallw_in_place(&mut buffer, &columns)?;
        let expected = Vec::from_iter((0..size * len).map(|at| between(at % size, rank, at / size)));
        assert!(buffer == expected && persistent.into_buffer()? == expected, "length {len}");
    }
    Ok(())
}

fn a_sparse_exchange_delivers_in_order(world: &Comm) -> Result<()> {
    let size = world.size();
    for round in 0..8 {
        let messages = |from: usize| {
            let mut rng = fastrand::Rng::with_seed((round * size + from) as u64);
            Vec::from_iter((0..rng.usize(..=round)).map(|number| {
                let (to, len) = (rng.usize(..size), [0, 1, 7, 3000][rng.usize(..4)]);
                (to, Vec::from_iter((0..len).map(|index| between(from, number, index))))
            }))
        };
        let for_this_rank = |from| {
            let mine = messages(from).into_iter().filter(|(to, _)| *to == world.rank());
            mine.map(move |(_, data)| (from, data))
        };
        let mine = messages(world.rank());
        let received = world.sparse_exchange(mine.iter().map(|(to, data)| (*to, &data[..])))?;
        assert!(received.into_iter().eq((0..size).flat_map(for_this_rank)), "round {round}");
    }
    Ok(())
}

fn wrong_arguments_are_refused(world: &Comm) -> Result<()> {
    let size = world.size();
    let (send, recv) = (&vec![0_u64; size + 1], &mut vec![0; size + 1]);
    let (ones, zeros) = (Counts::new(vec![1; size]), Counts::new(vec![0; size]));
    assert!(is_invalid(world.alltoall(&send[1..], recv), "the receive buffer has"));
    assert!(size == 1 || is_invalid(world.alltoall(send, recv), "equal blocks"));
    assert!(is_invalid(world.alltoallv(send, &ones, recv, &zeros), "own block"));
    assert!(is_invalid(world.alltoallv(&[], &ones, recv, &ones), "the send buffer has 0"));
    assert!(is_invalid(world.alltoallw_in_place(recv, &[]), "0 selections"));
    let outside = vec![Selection::contiguous(size + 1, 1)?; size];
    assert!(is_invalid(world.alltoallw_in_place(recv, &outside), "the receive buffer"));
    assert!(is_invalid(world.sparse_exchange([(size, &send[..])]), "is not among"));
    world.barrier()
}

fn long_selected_blocks_are_swapped_in_chunks(world: &Comm) -> Result<()> {
    const CHUNK: usize = (256 << 10) / size_of::<u64>();
    let (rank, size) = (world.rank(), world.size());
    if size > 3 {
        return Ok(());
    }
    for (len, in_place) in [(CHUNK, 0), (CHUNK + 1, 1), (2 * CHUNK + 5, 0), (CHUNK + 1, size)] {
        // Rank 0's blocks end where they began, so it sends that place twice.
        let place = |rank, peer, index| peer + size * if rank == 0 { index % (len - 1) } else { index };
        let block = |peer| Selection::indexed(Vec::from_iter((0..len).map(|index| place(rank, peer, index))));
        let blocks = (0..size).map(block).collect::<Result<Vec<_>>>()?;
        let send = Vec::from_iter((0..len * size).map(|at| token(rank, at)));
        let mut got = send.clone();
        if rank == in_place {
            world.alltoallw_in_place(&mut got, &blocks)?;
        } else {
            world.alltoallw(&send, &blocks, &mut got, &blocks)?;
        }
        for (from, index) in (0..size).flat_map(|from| (0..len).map(move |index| (from, index))) {
            let sent = |index| token(from, place(from, rank, index));
            let twin = if rank == 0 && index % (len - 1) == 0 { len - 1 - index } else { index };
            assert!([sent(index), sent(twin)].contains(&got[place(rank, from, index)]), "{len}: {index} from {from}");
        }
    }
    Ok(())
}
