//! The operations through the library's public interface.

use std::ops::DerefMut;
use std::time::Duration;

use anyhow::{Context, Result};
use reducible::{BufferMut, Comm, Counts, Lock, Persistent, Selection, Status, Window};

use super::{Calls, Role, Side, Turn, buffer};
use crate::case::{Element, Operation, Part, STREAM, TARGET, scattered};
use crate::values::Value;

pub struct Ours<'a> {
    pub world: &'a Comm,
    pub role: Role,
}

pub(super) type Boxed<'a, T> = Box<dyn Calls<T> + 'a>;
type Done = reducible::Result<()>;
type Timed = reducible::Result<Duration>;

/// Whatever owns a case's output.
pub(super) trait Output<T> {
    fn show(&mut self, visit: impl FnOnce(&mut [T])) -> Done;
}

/// A buffer, which is away while a nonblocking call owns it.
impl<T, B: DerefMut<Target = [T]>> Output<T> for Option<B> {
    fn show(&mut self, visit: impl FnOnce(&mut [T])) -> Done {
        visit(self.as_mut().ok_or(LOST)?);
        Ok(())
    }
}

pub(super) const LOST: &str = "a call has kept its buffer";

impl<T, B: BufferMut + DerefMut<Target = [T]>> Output<T> for Persistent<B> {
    fn show(&mut self, visit: impl FnOnce(&mut [T])) -> Done {
        visit(self.buffer()?);
        Ok(())
    }
}

/// A window, and the buffer that takes its place on the rank that gets.
impl<T: Value, B: DerefMut<Target = [T]>> Output<T> for (Window<T>, Option<B>) {
    fn show(&mut self, visit: impl FnOnce(&mut [T])) -> Done {
        match self {
            (_, Some(buffer)) => visit(buffer),
            (window, None) => visit(&mut window.local_mut()?),
        }
        Ok(())
    }
}

struct Loop<'a, B, O, F> {
    world: &'a Comm,
    input: B,
    output: O,
    repeat: F,
}

impl<T, B, O, F> Calls<T> for Loop<'_, B, O, F>
where
    B: DerefMut<Target = [T]>,
    O: Output<T>,
    F: FnMut(&[T], &mut O, Turn<'_>) -> Timed,
{
    fn repeat(&mut self, turn: Turn<'_>) -> Result<Duration> {
        Ok((self.repeat)(&self.input, &mut self.output, turn)?)
    }

    fn barrier(&mut self) -> Result<()> {
        Ok(self.world.barrier()?)
    }

    fn buffers(&mut self, visit: &mut dyn FnMut(&mut [T], &mut [T])) -> Result<()> {
        Ok(self.output.show(|output| visit(&mut self.input, output))?)
    }
}

pub(super) fn looping<'a, T, O: Output<T> + 'a>(
    world: &'a Comm,
    input: impl DerefMut<Target = [T]> + 'a,
    output: O,
    repeat: impl FnMut(&[T], &mut O, Turn<'_>) -> Timed + 'a,
) -> Boxed<'a, T> {
    Box::new(Loop { world, input, output, repeat })
}

pub(super) fn times(turn: Turn<'_>, mut call: impl FnMut() -> Done) -> Timed {
    turn.time(|calls| (0..calls).try_for_each(|_| call()))
}

impl Side for Ours<'_> {
    fn open<'a, T: Value>(&'a self, part: &'a Part, _form: &str) -> Result<Option<Boxed<'a, T>>> {
        let (input, output) = (buffer::<T>(part.input_len()), buffer::<T>(part.output_len()));
        let world = self.world;
        Ok(Some(match self.role {
            Role::Shared => {
                open(world, part, (&input, &output), |values| world.shared_copy(values))?
            }
            _ => open(world, part, (&input, &output), |values| Ok(values.to_vec()))?,
        }))
    }
}

fn open<'a, T: Value, B>(
    world: &'a Comm,
    part: &'a Part,
    (input, output): (&[T], &[T]),
    copy: impl Fn(&[T]) -> reducible::Result<B> + 'a,
) -> Result<Boxed<'a, T>>
where
    B: BufferMut<Element = T> + DerefMut<Target = [T]> + 'a,
{
    let (input, output) = (copy(input)?, copy(output)?);
    macro_rules! each {
        (|$send:pat_param, $recv:pat_param| $call:expr) => {
            looping(world, input, Some(output), move |$send, output, turn| {
                let $recv: &mut [T] = output.as_mut().ok_or(LOST)?;
                times(turn, || $call)
            })
        };
    }
    if part.operation == Operation::Allreduce {
        return Ok(each!(|send, recv| world.allreduce(send, recv, T::OP)));
    }
    // The other calls are not compiled for elements that no case gives them.
    if const { !T::ELEMENT.is_number() } {
        anyhow::bail!("only allreduce is timed on structs");
    }
    if const { !matches!(T::ELEMENT, Element::F64) } {
        return one_sided(world, part, input, output);
    }
    let counts = Counts::new(vec![part.count; part.ranks]);
    Ok(match part.operation {
        Operation::Iallreduce => looping(world, input, Some(output), |_, buffer, turn| {
            times(turn, || {
                *buffer = Some(world.iallreduce(buffer.take().ok_or(LOST)?, T::OP)?.wait()?);
                Ok(())
            })
        }),
        Operation::Persistent => {
            looping(world, input, world.allreduce_init(output, T::OP)?, |_, request, turn| {
                times(turn, || request.start()?.wait().map(drop))
            })
        }
        Operation::Reduce => each!(|send, recv| world.reduce(send, recv, T::OP, 0)),
        Operation::ReduceScatter => {
            each!(|send, recv| world.reduce_scatter_block(send, recv, T::OP))
        }
        Operation::Scan => each!(|send, recv| world.scan(send, recv, T::OP)),
        Operation::Gather => each!(|send, recv| world.gather(send, recv, 0)),
        Operation::Scatter => each!(|send, recv| world.scatter(send, recv, 0)),
        Operation::Allgather => each!(|send, recv| world.allgather(send, recv)),
        Operation::Alltoall => each!(|send, recv| world.alltoall(send, recv)),
        Operation::Barrier => each!(|_, _| world.barrier()),
        Operation::Broadcast => each!(|_, buffer| world.broadcast(buffer, 0)),
        Operation::RoundTrip => each!(|send, recv| round_trip(
            part,
            |to| world.send(send, to, 0),
            |from| world.recv(recv, from, 0)
        )),
        Operation::RecvReduce => each!(|send, recv| round_trip(
            part,
            |to| world.send(send, to, 0),
            |from| world.recv_reduce(recv, from, 0, T::OP)
        )),
        Operation::StridedTrip => {
            let places = Selection::strided(0, part.count, 2)?;
            each!(|send, recv| round_trip(
                part,
                |to| world.send(&places.of(send), to, 0),
                |from| world.recv(&mut places.of(&mut *recv), from, 0)
            ))
        }
        Operation::RecvVec => looping(world, input, Some(output), |send, output, turn| {
            let mut last = Vec::new();
            let time = times(turn, || {
                let receive = |from| {
                    let status;
                    (last, status) = world.recv_vec(from, 0)?;
                    Ok(status)
                };
                round_trip(part, |to| world.send(send, to, 0), receive)
            })?;
            output.as_mut().ok_or(LOST)?[..last.len()].copy_from_slice(&last);
            Ok(time)
        }),
        Operation::Gatherv => each!(|send, recv| world.gatherv(send, recv, &counts, 0)),
        Operation::Scatterv => each!(|send, recv| world.scatterv(send, &counts, recv, 0)),
        Operation::Allgatherv => each!(|send, recv| world.allgatherv(send, recv, &counts)),
        Operation::Alltoallv => each!(|send, recv| world.alltoallv(send, &counts, recv, &counts)),
        Operation::NeighborAllgather => {
            let ring =
                world.cartesian(&[part.ranks], &[true])?.context("every rank is in the ring")?;
            each!(|send, recv| ring.neighbor_allgather(send, recv))
        }
        Operation::NeighborAlltoall => {
            let ring =
                world.cartesian(&[part.ranks], &[true])?.context("every rank is in the ring")?;
            each!(|send, recv| ring.neighbor_alltoall(send, recv))
        }
        Operation::NewWindow => {
            let fill = buffer::<T>(1)[0];
            each!(|_, _| world.allocate_window(part.count, fill).map(drop))
        }
        Operation::HaloLent
        | Operation::HaloOwned
        | Operation::HaloPersistent
        | Operation::MessageRate
        | Operation::OverlapSend
        | Operation::OverlapReceive
        | Operation::OverlapAllreduce => super::requests::open(world, part, (input, output), copy)?,
        _ => one_sided(world, part, input, output)?,
    })
}

fn round_trip(
    part: &Part,
    send: impl FnOnce(usize) -> Done,
    receive: impl FnOnce(usize) -> reducible::Result<Status>,
) -> Done {
    match part.partner() {
        Some(partner) if partner > part.rank => {
            send(partner).and_then(|()| receive(partner).map(drop))
        }
        Some(partner) => receive(partner).and_then(|_| send(partner)),
        None => Ok(()),
    }
}

fn one_sided<'a, T: Value, B: DerefMut<Target = [T]> + 'a>(
    world: &'a Comm,
    part: &'a Part,
    input: B,
    output: B,
) -> Result<Boxed<'a, T>> {
    let Part { operation, count, rank, ranks } = *part;
    let output = (
        world.window(output.to_vec())?,
        (operation == Operation::Get && rank == 0).then_some(output),
    );
    let next = (rank + 1) % ranks;
    macro_rules! flushed {
        (|$epoch:ident, $data:pat_param, $fetched:pat_param| $call:expr) => {
            looping(world, input, output, move |$data, (window, $fetched), turn| match rank {
                // As on the C side, the lock is held before the clock starts.
                0 => window.lock(Lock::Shared, TARGET, |$epoch| {
                    times(turn, || $call.and_then(|()| $epoch.flush(TARGET)))
                }),
                _ => turn.time(|_| Ok(())),
            })
        };
    }
    Ok(match operation {
        Operation::Accumulate => {
            flushed!(|epoch, data, _| epoch.accumulate(data, TARGET, 0, T::OP))
        }
        Operation::Strided | Operation::Indexed => {
            let places = match operation {
                Operation::Strided => Selection::strided(0, count, 2)?,
                _ => Selection::indexed(scattered(count))?,
            };
            flushed!(|epoch, data, _| epoch.accumulate(data, TARGET, &places, T::OP))
        }
        Operation::Stream => flushed!(|epoch, data, _| (0..STREAM)
            .try_for_each(|i| epoch.accumulate(data, TARGET, i * count, T::OP))),
        Operation::Put => flushed!(|epoch, data, _| epoch.put(data, TARGET, 0)),
        Operation::LockedPut => {
            looping(world, input, output, move |data, (window, _), turn| match rank {
                0 => times(turn, || {
                    window.lock(Lock::Shared, TARGET, |epoch| epoch.put(data, TARGET, 0))
                }),
                _ => turn.time(|_| Ok(())),
            })
        }
        Operation::Get => {
            flushed!(|epoch, _, buffer| epoch.get(&mut **buffer.as_mut().ok_or(LOST)?, TARGET, 0))
        }
        Operation::Fence => looping(world, input, output, move |data, (window, _), turn| {
            times(turn, || window.fence(|epoch| epoch.accumulate_lent(data, next, 0, T::OP)))
        }),
        Operation::FenceCopy => looping(world, input, output, move |data, (window, _), turn| {
            times(turn, || window.fence(|epoch| epoch.accumulate(data, next, 0, T::OP)))
        }),
        Operation::FencePassive => looping(world, input, output, move |data, (window, _), turn| {
            window.lock(Lock::Shared, next, |epoch| {
                times(turn, || {
                    epoch.accumulate(data, next, 0, T::OP)?;
                    epoch.flush(next)?;
                    world.barrier()
                })
            })
        }),
        _ => anyhow::bail!("{} is not one-sided", operation.name()),
    })
}
