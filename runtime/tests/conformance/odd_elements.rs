//! Elements that are padded, huge, over-aligned or empty, through every kind of transfer.

use std::fmt::Debug;
use std::mem::MaybeUninit;

use reducible::{Comm, Max, Op, Reducible, Result, Sum};

use crate::model::{neighbours, same};

cases!(padded, huge, over_aligned, zero_sized, no_padding_byte_leaves_a_process);

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[repr(C)]
struct Padded {
    small: u8,
    large: u64,
    flag: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[repr(align(256))]
struct Aligned(u32);

/// `make` gives a greater value for a greater number, which is below 100.
fn through_every_call<T: Reducible + PartialEq + Debug>(
    world: &Comm,
    lengths: &[usize],
    make: impl Fn(u8) -> T,
) -> Result<()> where Max: Op<T> {
    let (rank, last, (before, after)) = (world.rank(), world.size() - 1, neighbours(world));
    for &len in lengths {
        let of = |rank| Vec::from_iter((0..len).map(|index| make((rank + index % 31) as u8)));
        let (mine, mut result) = (of(rank), of(0));
        world.sendrecv(&mine, after, 0, &mut result, before, 0)?;
        same(&result, &of(before), "sendrecv");
        world.bsend(&mine, after, 0)?;
        world.probe(before, 0)?;
        result.copy_from_slice(&mine);
        world.recv_reduce(&mut result, before, 0, Max)?;
        same(&result, &of(rank.max(before)), "recv_reduce");
        world.scan(&mine, &mut result, Max)?;
        same(&result, &mine, "scan");
        world.broadcast(&mut result, last / 2)?;
        same(&result, &of(last / 2), "broadcast");
        world.allreduce(&mine, &mut result, Max)?;
        same(&result, &of(last), "allreduce");
        let reduced = world.ireduce(mine, Max, 0)?.wait()?;
        same(&reduced, &of(if rank == 0 { last } else { rank }), "ireduce");
    }
    Ok(())
}

fn padded_from(n: u8) -> Padded {
    Padded { small: n, large: u64::from(n) << 40, flag: n > 3 }
}

fn padded(world: &Comm) -> Result<()> {
    through_every_call(world, &[1, 2, 171, 342, 3000], padded_from)
}

/// Longer than the longest frame.
fn huge(world: &Comm) -> Result<()> {
    let lengths: &[usize] = if world.size() <= 5 { &[0, 1, 3] } else { &[] };
    through_every_call(world, lengths, |n| [u64::from(n); 9001])
}

fn over_aligned(world: &Comm) -> Result<()> {
    through_every_call(world, &[0, 1, 17, 300], |n| Aligned(n.into()))
}

fn zero_sized(world: &Comm) -> Result<()> {
    through_every_call(world, &[0, 1, 100], |_| [0u64; 0])?;
    let (before, after) = neighbours(world);
    let mut many = [[0u8; 0]; usize::MAX / 2];
    assert_eq!(world.sendrecv_replace(&mut many, after, 0, before, 0)?.count, usize::MAX / 2);
    world.broadcast(&mut many, 0)
}

const SECRET: u8 = 0xa5;

/// Runs `call` on a buffer whose padding is `fill`, and says whether `SECRET` is in it afterwards.
fn holds_secret(
    len: usize,
    fill: u8,
    call: impl FnOnce(&mut [Padded]) -> Result<()>,
) -> Result<bool> {
    let mut memory = Vec::from_iter((0..len).map(|_| MaybeUninit::<Padded>::uninit()));
    let start = memory.as_mut_ptr().cast::<Padded>();
    // SAFETY: every byte is written, and each field then gets a value. A call may leave the padding
    // unspecified; the volatile reads see what the machine has there, which is the point.
    unsafe {
        start.write_bytes(fill, len);
        for element in (0..len).map(|index| start.add(index)) {
            ((*element).small, (*element).large, (*element).flag) = (1, 2, true);
        }
        call(std::slice::from_raw_parts_mut(start, len))?;
        let bytes = 0..len * size_of::<Padded>();
        Ok(bytes.into_iter().any(|at| start.cast::<u8>().add(at).read_volatile() == SECRET))
    }
}

/// Threads of one process may see each other's padding.
fn no_padding_byte_leaves_a_process(world: &Comm) -> Result<()> {
    let is_apart = world.broadcast_one(std::process::id(), 0)? != std::process::id();
    if world.allreduce_one(usize::from(is_apart), Sum)? < world.size() - 1 {
        return Ok(());
    }
    let (rank, (before, after)) = (world.rank(), neighbours(world));
    type Call<'a> = &'a dyn Fn(&mut [Padded]) -> Result<()>;
    let calls: [Call<'_>; 4] = [
        &|buffer| world.broadcast(buffer, 0),
        &|buffer| world.allreduce_in_place(buffer, Max),
        &|buffer| world.exscan_in_place(buffer, Max),
        &|buffer| world.sendrecv_replace(buffer, after, 0, before, 0).map(drop),
    ];
    for len in [1, 100, 5000] {
        for call in calls {
            assert!(!holds_secret(len, if rank == 0 { SECRET } else { 0 }, call)? || rank == 0);
        }
    }
    Ok(())
}
