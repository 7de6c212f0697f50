//! The operations of ours that keep several requests in flight.

use std::ops::DerefMut;
use std::time::Instant;

use anyhow::Result;
use reducible::{BufferMut, Comm, Wait};

use super::ours::{Boxed, LOST, looping, times};
use crate::case::{COMPUTING, IN_FLIGHT, Operation, Part};
use crate::values::Value;

fn compute() {
    let start = Instant::now();
    while start.elapsed() < COMPUTING {}
}

/// `copy` makes a buffer like the others. A request that owns a part of the input or the output gets such a
/// copy, and the parts are copied back after the clock has stopped.
pub(super) fn open<'a, T: Value, B>(
    world: &'a Comm,
    part: &'a Part,
    (input, output): (B, B),
    copy: impl Fn(&[T]) -> reducible::Result<B> + 'a,
) -> Result<Boxed<'a, T>>
where
    B: BufferMut<Element = T> + DerefMut<Target = [T]> + 'a,
{
    let Part { count, rank, ranks, .. } = *part;
    let (left, right) = ((rank + ranks - 1) % ranks, (rank + 1) % ranks);
    let halves =
        |both: &[T]| Ok::<_, reducible::Error>([copy(&both[..count])?, copy(&both[count..])?]);
    Ok(match part.operation {
        Operation::HaloLent => looping(world, input, Some(output), move |send, output, turn| {
            let (to_left, to_right) = send.split_at(count);
            let (from_left, from_right) = output.as_mut().ok_or(LOST)?.split_at_mut(count);
            times(turn, || {
                world.scope(|scope| {
                    let requests = (
                        world.irecv(scope.lend_mut(from_right), right, 0)?,
                        world.irecv(scope.lend_mut(from_left), left, 1)?,
                        world.isend(scope.lend(to_left), left, 0)?,
                        world.isend(scope.lend(to_right), right, 1)?,
                    );
                    requests.wait().map(drop)
                })
            })
        }),
        Operation::HaloOwned => {
            let mut buffers = Some((halves(&input)?, halves(&output)?));
            looping(world, input, Some(output), move |send, output, turn| {
                let sent = &mut buffers.as_mut().ok_or(LOST)?.0;
                sent.iter_mut()
                    .zip(send.chunks(count))
                    .for_each(|(to, from)| to.copy_from_slice(from));
                let time = times(turn, || {
                    let ([to_left, to_right], [from_left, from_right]) =
                        buffers.take().ok_or(LOST)?;
                    let back = world.wait_all([
                        world.irecv(from_right, right, 0)?,
                        world.irecv(from_left, left, 1)?,
                        world.isend(to_left, left, 0)?,
                        world.isend(to_right, right, 1)?,
                    ])?;
                    let [from_right, from_left, to_left, to_right] =
                        back.try_into().map_err(|_| LOST)?;
                    buffers = Some(([to_left, to_right], [from_left, from_right]));
                    Ok(())
                })?;
                let blocks = output.as_mut().ok_or(LOST)?.chunks_mut(count);
                blocks
                    .zip(&buffers.as_ref().ok_or(LOST)?.1)
                    .for_each(|(to, from)| to.copy_from_slice(from));
                Ok(time)
            })
        }
        Operation::HaloPersistent => {
            let ([to_left, to_right], [from_left, from_right]) =
                (halves(&input)?, halves(&output)?);
            let mut requests = [
                world.recv_init(from_right, right, 0)?,
                world.recv_init(from_left, left, 1)?,
                world.send_init(to_left, left, 0)?,
                world.send_init(to_right, right, 1)?,
            ];
            looping(world, input, Some(output), move |send, output, turn| {
                for (request, block) in requests[2..].iter_mut().zip(send.chunks(count)) {
                    request.buffer()?.copy_from_slice(block);
                }
                let time =
                    times(turn, || world.wait_all(world.start_all(&mut requests)?).map(drop))?;
                let blocks = output.as_mut().ok_or(LOST)?.chunks_mut(count).rev();
                for (block, request) in blocks.zip(&mut requests) {
                    block.copy_from_slice(request.buffer()?);
                }
                Ok(time)
            })
        }
        Operation::MessageRate => looping(world, input, Some(output), move |send, output, turn| {
            let (recv, Some(partner)) = (output.as_mut().ok_or(LOST)?, part.partner()) else {
                return turn.time(|_| Ok(()));
            };
            times(turn, || {
                world.scope(|scope| {
                    if rank < partner {
                        let sends =
                            (0..IN_FLIGHT).map(|_| world.isend(scope.lend(send), partner, 0));
                        world.wait_all(sends.collect::<reducible::Result<Vec<_>>>()?)?;
                        return world.recv::<u8>(&mut [], partner, 1).map(drop);
                    }
                    let blocks = recv.chunks_mut(count);
                    let receives =
                        blocks.map(|block| world.irecv(scope.lend_mut(block), partner, 0));
                    world.wait_all(receives.collect::<reducible::Result<Vec<_>>>()?)?;
                    world.send::<u8>(&[], partner, 1)
                })
            })
        }),
        operation => looping(world, input, Some(output), move |send, output, turn| {
            let recv = output.as_mut().ok_or(LOST)?;
            times(turn, || {
                world.scope(|scope| {
                    let recv = scope.lend_mut(recv);
                    if rank == 0 {
                        (1..ranks)
                            .try_for_each(|peer| world.recv::<u8>(&mut [], peer, 1).map(drop))?;
                    }
                    let request = match (operation, rank) {
                        (Operation::OverlapSend, 0) => {
                            world.isend(scope.lend(send), 1, 0)?.map(drop)
                        }
                        (Operation::OverlapSend, 1) => world.irecv(recv, 0, 0)?.map(drop),
                        (Operation::OverlapReceive, 0) => {
                            world.irecv_reduce(recv, 1, 0, T::OP)?.map(drop)
                        }
                        (Operation::OverlapReceive, 1) => {
                            world.isend(scope.lend(send), 0, 0)?.map(drop)
                        }
                        (Operation::OverlapAllreduce, _) => {
                            world.iallreduce((scope.lend(send), recv), T::OP)?.map(drop)
                        }
                        _ => world.isend([0u8; 0], None, 0)?.map(drop),
                    };
                    if rank > 0 {
                        world.send::<u8>(&[], 0, 1)?;
                        compute();
                    }
                    request.wait()
                })
            })
        }),
    })
}
