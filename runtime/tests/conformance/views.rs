//! Messages from and into views.

use std::fmt::Debug;

use reducible::{Comm, Error, MinLoc, Op, Quad, Reducible, Result, Selection, Sum};

use crate::model::{Grouping, token, tokens};

cases!(
    any_selection_reduces_into_any_other,
    every_form_takes_a_view,
    a_short_message_fills_the_first_places,
    places_outside_the_buffer_are_refused,
);

/// Selections of `len` places, each beside the places that plain loops give.
fn selections(len: usize) -> Result<Vec<(Selection, Vec<usize>)>> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    let blocks = |start: usize, block: usize, stride: usize| {
        let places = (0..len).map(|at| start + at / block * stride + at % block).collect();
        Selection::blocks(start, len / block, block, stride).map(|blocks| (blocks, places))
    };
    let indexed = |places: Vec<usize>| Selection::indexed(&*places).map(|list| (list, places));
    let planes = len / 12;
    let cells = (0..len).map(|at| ((1 + at / 12) * 6 + 1 + at / 3 % 4) * 5 + 2 + at % 3);
    let mut shuffled: Vec<_> = (0..len).collect();
    random.shuffle(&mut shuffled);
    Ok(vec![
        (Selection::contiguous(3, len)?, (3..3 + len).collect()),
        (Selection::strided(1, len, 3)?, (0..len).map(|at| 1 + 3 * at).collect()),
        (Selection::strided(2, len, 0)?, vec![2; len]),
        blocks(2, 3, 5)?,
        blocks(0, 4, 2)?,
        blocks(1, (len / 2).max(1), len / 2 + 1)?,
        (Selection::subarray(&[planes + 2, 6, 5], &[1..planes + 1, 1..5, 2..5])?, cells.collect()),
        indexed(shuffled)?,
        indexed((0..len).map(|at| at / 3 + random.usize(..9)).collect())?,
    ])
}

fn reduce_between_views<T: Reducible + PartialEq + Debug>(
    world: &Comm,
    len: usize,
    value: impl Fn(usize, usize) -> T,
    op: impl Op<T>,
) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    let all = selections(len)?;
    let room = |places: &[usize]| places.iter().max().map_or(0, |last| last + 1);
    for (index, (target, places)) in all.iter().enumerate() {
        assert!(target.places().eq(places.iter().copied()), "{target:?}");
        let (source, sources) = &all[(index + size + len / 12) % all.len()];
        let data: Vec<T> = (0..room(sources)).map(|at| value(rank, at)).collect();
        let mut reduced: Vec<T> = (0..room(places)).map(|at| value(size, at)).collect();
        let mut copied = reduced.clone();
        let mut expected = (reduced.clone(), reduced.clone());
        for (&from, &to) in sources.iter().zip(places) {
            expected.0[to] = op.combine(expected.0[to], value(previous, from));
            expected.1[to] = value(previous, from);
        }
        let send = world.isend(source.of(data), next, 0)?;
        let status = world.recv_reduce(&mut target.of(&mut reduced), previous, 0, op)?;
        let data = send.wait()?;
        world.sendrecv(&data, next, 1, &mut target.of(&mut copied), previous, 1)?;
        assert!(status.count == len && (reduced, copied) == expected, "{source:?} to {target:?}");
    }
    Ok(())
}

fn any_selection_reduces_into_any_other(world: &Comm) -> Result<()> {
    let lengths: &[usize] = match world.size() {
        2 => &[0, 12, 516, 1032, 4104],
        3 => &[24, 1032],
        _ => &[36],
    };
    for &len in lengths {
        reduce_between_views(world, len, token, Grouping)?;
        // Quads round, so the order shows. They take the route through the vector kernel.
        let third = |rank, at| Quad::from(((rank + 1) * (at + 1)) as f64) * Quad::FRAC_1_PI;
        reduce_between_views(world, len, third, Sum)?;
        let padded = |rank, at: usize| reducible::Loc { value: (at * 7 + rank) as i16 % 5, index: at };
        reduce_between_views(world, len.min(1032), padded, MinLoc)?;
        reduce_between_views(world, len.min(36), |rank, at| [(rank + at) as u8; 3], Sum)?;
        reduce_between_views(world, len.min(12), |rank, at| [token(rank, at); 40], Sum)?;
    }
    Ok(())
}

fn every_form_takes_a_view(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size());
    let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    let (odd, ends) = (Selection::strided(1, 2, 2)?, Selection::indexed([2, 0])?);
    let (mine, [a, b]) = (tokens(rank, 4), [1, 3].map(|at| token(previous, at)));

    let pending = world.irecv(ends.of([0; 3]), previous, 0)?;
    world.ssend(&odd.of(&mine), next, 0)?;
    assert_eq!(pending.wait()?.buffer, [b, 0, a]);

    let mut plain = [0; 2];
    world.bsend(&odd.of(&mine[..]), next, 0)?;
    world.recv(&mut plain, previous, 0)?;
    assert_eq!(plain, [a, b]);

    let mut totals = [1; 3];
    world.scope(|scope| {
        let mut send = world.send_init(odd.of(scope.lend(&mine)), next, 0)?;
        let mut receive =
            world.recv_reduce_init(ends.of(scope.lend_mut(&mut totals)), previous, 0, Sum)?;
        for _ in 0..2 {
            let started = receive.start()?;
            send.run()?;
            started.wait()?;
        }
        Ok(())
    })?;
    assert_eq!(totals, [2 * b + 1, 1, 2 * a + 1]);

    let mut swapped = mine.clone();
    world.sendrecv_replace(&mut odd.of(&mut swapped), next, 0, previous, 0)?;
    assert_eq!(swapped, [mine[0], a, mine[2], b]);
    assert_eq!(world.isendrecv_replace(odd.of(swapped), previous, 0, next, 0)?.wait()?.buffer, mine);

    let both = world.isendrecv(odd.of(mine.clone()), next, 0, ends.of(vec![0; 3]), previous, 0)?;
    assert_eq!(both.wait()?.1.buffer, [b, 0, a]);

    world.bsend(&[rank], next, 0)?;
    world.bsend(&[rank], next, 0)?;
    let mut probed = [9; 3];
    world.mprobe(previous, 0)?.recv(&mut ends.of(&mut probed))?;
    let probed = world.mprobe(previous, 0)?.irecv(Selection::contiguous(0, 1)?.of(probed))?.wait()?;
    assert_eq!(probed.buffer, [previous, 9, previous]);
    Ok(())
}

fn a_short_message_fills_the_first_places(world: &Comm) -> Result<()> {
    let (me, pairs) = (world.rank(), Selection::blocks(0, 2, 2, 3)?);
    let mut buffer = [0u8; 5];
    world.bsend(&[1u8, 2, 3], me, 0)?;
    assert_eq!(world.recv(&mut pairs.of(&mut buffer), me, 0)?.count, 3);
    world.bsend(&[7u8; 5], me, 0)?;
    assert!(matches!(world.recv(&mut pairs.of(&mut buffer), me, 0), Err(Error::WrongMessage(_))));
    assert_eq!(buffer, [1, 2, 0, 3, 0]);
    world.bsend::<u8>(&[], me, 0)?;
    assert_eq!(world.recv::<u8>(&mut [], me, 0)?.count, 0);
    Ok(())
}

fn places_outside_the_buffer_are_refused(world: &Comm) -> Result<()> {
    let (me, far) = (world.rank(), Selection::indexed([0, 6, 1])?);
    let assert_says = |error: Error, words: &[&str]| {
        assert!(words.iter().all(|words| error.to_string().contains(words)), "{error}");
    };
    let short = ["index 6", "has 6 elements", "views.rs"];
    assert_says(world.send(&far.of(&[0u8; 6]), me, 0).unwrap_err(), &short);
    assert_says(world.recv_reduce(&mut far.of(&mut [0u8; 6]), me, 0, Sum).unwrap_err(), &short);
    let mut error = world.irecv(far.of(vec![5u8; 6]), me, 0).unwrap_err();
    assert_eq!(error.take_buffer(), Some(vec![5u8; 6]));
    assert_says(error, &short);

    let mut shrunk = world.send_init(far.of(vec![0u8; 7]), me, 0)?;
    shrunk.buffer()?.buffer.pop();
    assert_says(shrunk.run().unwrap_err(), &short);

    let endless = Selection::strided(0, usize::MAX / 4, 0)?;
    assert_says(world.send(&endless.of(&[0u64]), me, 0).unwrap_err(), &["overflow", "8 bytes"]);
    assert_says(Selection::strided(5, 3, usize::MAX / 2).unwrap_err(), &["3 elements", "from 5"]);
    assert_says(Selection::blocks(0, usize::MAX, 2, 0).unwrap_err(), &["overflow"]);
    assert_says(Selection::contiguous(usize::MAX, 1).unwrap_err(), &["overflow"]);
    assert_says(Selection::indexed([usize::MAX]).unwrap_err(), &[&usize::MAX.to_string()]);
    assert_says(Selection::subarray(&[4, 4], &[0..2, 3..5]).unwrap_err(), &["3..5", "[4, 4]"]);
    assert_says(Selection::subarray(&[4], &[0..2, 0..1]).unwrap_err(), &["shape [4]"]);
    assert_says(Selection::subarray(&[usize::MAX, 2], &[0..1, 0..1]).unwrap_err(), &["overflow"]);
    assert_eq!(world.iprobe(me, 0)?, None);
    Ok(())
}
