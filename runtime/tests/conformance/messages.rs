//! Point to point: the modes, matching, probes and mistakes that a job survives.

use reducible::{Any, Comm, Error, Result, Status};

use crate::model::{Join, Span, lengths, neighbours, same, spans, token, tokens};

cases!(
    a_refused_or_dropped_claim_leaves_its_message,
    every_mode_and_form_delivers,
    a_shorter_message_leaves_the_rest_of_the_buffer,
    a_longer_or_mistyped_message_writes_nothing,
    a_small_message_does_not_overtake_a_large_one,
    receives_match_in_the_order_posted,
    wildcards_keep_each_senders_order,
    the_null_rank_does_nothing,
    a_synchronous_send_ends_with_the_match,
    a_buffered_send_never_waits,
    a_probe_leaves_the_message,
    a_matched_probe_removes_it,
    sendrecv_in_every_form,
    recv_reduce_in_every_form,
);

fn parts(status: Status) -> (usize, u32, usize) {
    (status.source, status.tag, status.count)
}

fn every_mode_and_form_delivers(world: &Comm) -> Result<()> {
    let (rank, (before, after)) = (world.rank(), neighbours(world));
    // Beyond a few ranks only the rings' size changes, so the sends take turns.
    let step = if world.size() <= 3 { 1 } else { 5 };
    let calls = lengths::<u64>(world).into_iter().flat_map(|len| (0..12).map(move |tag| (len, tag)));
    for (len, tag) in calls.step_by(step) {
        let mine = tokens(rank, len);
        let pending = world.irecv(vec![0u64; len], before, tag)?;
        match tag {
            0 => world.send(&mine, after, tag)?,
            1 => world.ssend(&mine, after, tag)?,
            2 => world.bsend(&mine, after, tag)?,
            3 => world.rsend(&mine, after, tag)?,
            4 => drop(world.isend(mine, after, tag)?.wait()?),
            5 => drop(world.issend(mine, after, tag)?.wait()?),
            6 => drop(world.ibsend(mine, after, tag)?.wait()?),
            7 => drop(world.irsend(mine, after, tag)?.wait()?),
            8 => drop(world.send_init(mine, after, tag)?.run()?),
            9 => drop(world.ssend_init(mine, after, tag)?.run()?),
            10 => drop(world.bsend_init(mine, after, tag)?.run()?),
            _ => drop(world.rsend_init(mine, after, tag)?.run()?),
        }
        let (received, status) = pending.wait_with_status()?;
        assert_eq!(parts(status), (before, tag, len));
        same(&received, &tokens(before, len), format_args!("send {tag}"));
    }
    Ok(())
}

fn a_shorter_message_leaves_the_rest_of_the_buffer(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    for len in lengths::<u64>(world) {
        let send = world.isend(tokens(world.rank(), len), after, u32::MAX)?;
        let mut buffer = vec![7; len + 3];
        assert_eq!(parts(world.recv(&mut buffer, before, u32::MAX)?), (before, u32::MAX, len));
        same(&buffer, &[tokens(before, len), vec![7; 3]].concat(), "recv");
        send.wait()?;
    }
    Ok(())
}

fn a_longer_or_mistyped_message_writes_nothing(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    for len in [1, 100, 20_000] {
        let sends = (0..4).map(|_| world.isend(vec![1u64; len], after, 0));
        let sends = sends.collect::<Result<Vec<_>>>()?;
        let (mut short, mut signed) = (vec![0u64; len], vec![0i64; len]);
        assert!(matches!(world.recv(&mut short[1..], before, 0), Err(Error::WrongMessage(_))));
        assert!(matches!(world.recv(&mut signed, before, 0), Err(Error::WrongMessage(_))));
        let mut error = world.irecv(vec![0u8; 8 * len], before, 0)?.wait().unwrap_err();
        assert_eq!(error.take_buffer(), Some(vec![0u8; 8 * len]));
        assert!(short == vec![0; len] && signed == vec![0; len]);
        world.recv(&mut short, before, 0)?;
        assert!(short == vec![1; len]);
        world.wait_all(sends)?;
    }
    Ok(())
}

fn a_small_message_does_not_overtake_a_large_one(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    // More than a ring holds, so that some wait in the outbox.
    let lengths = || (0..600).map(|index| if index % 97 == 0 { 9000 } else { index % 7 });
    let send = |(index, len)| match index % 3 {
        0 => world.isend(vec![index; len], after, 0),
        1 => world.ibsend(vec![index; len], after, 0),
        _ => world.issend(vec![index; len], after, 0),
    };
    let sends = lengths().enumerate().map(send).collect::<Result<Vec<_>>>()?;
    for (index, len) in lengths().enumerate() {
        same(&world.recv_vec::<usize>(before, Any)?.0, &vec![index; len], "recv_vec");
    }
    world.wait_all(sends).map(drop)
}

fn receives_match_in_the_order_posted(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let post = |index| match index % 5 {
        0 => world.irecv([0usize], before, 3),
        1 => world.irecv([0usize], Any, Any),
        2 => world.irecv([0usize], Any, 3),
        _ => world.irecv([0usize], before, Any),
    };
    let send = |index: usize| world.isend([index], after, 3);
    for early in [0, 5, 13] {
        let mut sends = (0..early).map(send).collect::<Result<Vec<_>>>()?;
        world.barrier()?;
        let receives = (0..12).map(post).collect::<Result<Vec<_>>>()?;
        world.barrier()?;
        sends.extend((early..13).map(send).collect::<Result<Vec<_>>>()?);
        assert_eq!(world.recv_one::<usize>(before, 3)?, 12);
        assert!(world.wait_all(receives)?.concat().into_iter().eq(0..12));
        world.wait_all(sends)?;
    }
    Ok(())
}

fn wildcards_keep_each_senders_order(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let send = |index| world.isend([token(rank, index / size)], index % size, (index / size) as u32);
    let sends = (0..4 * size).map(send).collect::<Result<Vec<_>>>()?;
    let mut seen = vec![0; size];
    for _ in 0..4 * size {
        let mut value = [0];
        let Status { source, tag, .. } = world.recv(&mut value, Any, Any)?;
        assert_eq!((value, tag as usize), ([token(source, seen[source])], seen[source]));
        seen[source] += 1;
    }
    world.wait_all(sends).map(drop)
}

fn the_null_rank_does_nothing(world: &Comm) -> Result<()> {
    let (nothing, mut buffer) = ((usize::MAX, 0, 0), [5]);
    world.send(&[1], None, 0)?;
    world.ssend(&[1], None, 0)?;
    world.bsend(&[1], None, 0)?;
    assert_eq!(parts(world.recv(&mut buffer, None, 0)?), nothing);
    assert_eq!(parts(world.probe(None, Any)?), nothing);
    assert_eq!(parts(world.mprobe(None, 0)?.recv(&mut buffer)?), nothing);
    assert_eq!(parts(world.recv_init([0], None, 0)?.run()?), nothing);
    assert!(world.irecv([0], None, 0)?.test()? && world.issend([0], None, 0)?.test()?);

    // A shift along a line, whose ends have no neighbour.
    let (rank, size) = (world.rank(), world.size());
    let next = Some(rank + 1).filter(|&next| next < size);
    world.sendrecv(&[rank], next, 0, &mut buffer, rank.checked_sub(1), 0)?;
    assert_eq!(buffer, [rank.checked_sub(1).unwrap_or(5)]);
    Ok(())
}

fn a_synchronous_send_ends_with_the_match(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    for len in [0, 1, 20_000] {
        let send = world.issend(vec![1u64; len], after, 0)?;
        world.probe(before, 0)?;
        world.barrier()?;
        assert!(!send.test()?);
        world.barrier()?;
        // The receive is waited for only after every rank's send has ended.
        let receive = world.irecv(vec![0u64; len], before, 0)?;
        send.wait()?;
        world.barrier()?;
        assert!(receive.wait()? == vec![1; len]);
    }
    Ok(())
}

fn a_buffered_send_never_waits(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let mut data = tokens(world.rank(), 40_000);
    world.bsend(&data, after, 0)?;
    data.fill(0);
    world.barrier()?;
    world.recv(&mut data, before, 0)?;
    same(&data, &tokens(before, 40_000), "bsend");
    Ok(())
}

fn a_probe_leaves_the_message(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    assert_eq!(world.iprobe(Any, Any)?, None);
    world.barrier()?;
    let sends = [world.isend(vec![1u16; 40_000], after, 1)?, world.isend(vec![2; 3], after, 2)?];
    while world.iprobe(before, 2)?.is_none() {}
    for _ in 0..2 {
        assert_eq!(parts(world.probe(Any, Any)?), (before, 1, 40_000));
        assert_eq!(parts(world.probe(Any, 2)?), (before, 2, 3));
    }
    assert_eq!(world.recv_vec::<u16>(before, 2)?.0, [2; 3]);
    assert!(world.recv_vec::<u16>(Any, Any)?.0 == [1; 40_000]);
    assert_eq!(world.iprobe(Any, Any)?, None);
    world.wait_all(sends).map(drop)
}

fn a_matched_probe_removes_it(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    for len in [2, 5000] {
        let send = |turn| world.isend(spans(turn..=turn, len), after, 0);
        let sends = (1..=5).map(send).collect::<Result<Vec<_>>>()?;
        let mut messages = (0..3).map(|_| world.mprobe(Any, 0)).collect::<Result<Vec<_>>>()?;
        while messages.len() < 4 {
            messages.extend(world.improbe(before, Any)?);
        }
        same(&world.recv_vec(before, 0)?.0, &spans(5..=5, len), "the one not set aside");
        let mut next = || messages.pop().unwrap();
        let mut buffer = vec![Span::POISON; len];
        same(&next().irecv(buffer.clone())?.wait()?, &spans(4..=4, len), "irecv");
        same(&next().recv_vec()?, &spans(3..=3, len), "recv_vec");
        let (second, first) = (next(), next());
        assert_eq!(parts(first.status()), (before, 0, len));
        first.recv(&mut buffer)?;
        second.recv_reduce(&mut buffer, Join)?;
        same(&buffer, &spans(1..=2, len), "recv_reduce");
        world.wait_all(sends)?;
    }
    Ok(())
}

fn sendrecv_in_every_form(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    for len in lengths::<u64>(world) {
        let mine = tokens(world.rank(), len);
        let apart = world.isendrecv(mine.clone(), after, 2, vec![0; len], before, 2)?;
        let replaced = world.isendrecv_replace(mine.clone(), after, 3, before, 3)?;
        let (mut first, mut second) = (vec![0; len], mine.clone());
        assert_eq!(parts(world.sendrecv(&mine, after, 0, &mut first, Any, 0)?), (before, 0, len));
        world.sendrecv_replace(&mut second, after, 1, before, 1)?;
        for result in [first, second, apart.wait()?.1, replaced.wait()?] {
            same(&result, &tokens(before, len), "sendrecv");
        }
    }
    Ok(())
}

fn recv_reduce_in_every_form(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    for len in lengths::<Span>(world) {
        let send = |turn| world.isend(spans(turn..=turn, len), after, 0);
        let sends = (1..=4).map(send).collect::<Result<Vec<_>>>()?;
        let mut buffer = spans(0..=0, len + 1);
        assert_eq!(parts(world.recv_reduce(&mut buffer, before, 0, Join)?), (before, 0, len));
        let buffer = world.irecv_reduce(buffer, Any, 0, Join)?.wait()?;
        let mut persistent = world.recv_reduce_init(buffer, before, Any, Join)?;
        persistent.run()?;
        persistent.run()?;
        let expected = [spans(0..=4, len), vec![Span::new(0..=0, len)]].concat();
        same(persistent.buffer()?, &expected, "recv_reduce");
        world.wait_all(sends)?;
    }
    Ok(())
}

fn a_refused_or_dropped_claim_leaves_its_message(world: &Comm) -> Result<()> {
    let (before, after) = neighbours(world);
    let sends = [1, 2, 3].map(|value| world.isend([value], after, 0));
    let outside = reducible::Selection::contiguous(5, 1)?;
    let (first, second) = (world.mprobe(before, 0)?, world.mprobe(before, 0)?);
    assert!(matches!(first.recv(&mut outside.of(&mut [0])), Err(Error::InvalidArgument(_))));
    assert_eq!([world.recv_one::<i32>(before, 0)?, world.recv_one(before, 0)?], [1, 3]);
    let posted = world.irecv([0], before, 0)?;
    drop(second);
    assert_eq!(posted.wait()?, [2]);
    sends.into_iter().try_for_each(|send| send?.wait().map(drop))
}
