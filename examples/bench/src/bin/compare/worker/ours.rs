//! The operations through the library's public interface.

use anyhow::Result;
use reducible::{Comm, Persistent};

use super::{Calls, Side, buffer};
use crate::case::{Operation, Part};
use crate::values::Value;

pub struct Ours<'a>(pub &'a Comm);

/// Whatever owns a case's output.
trait Output<T> {
    fn show(&mut self, visit: impl FnOnce(&mut [T])) -> reducible::Result<()>;
}

impl<T> Output<T> for Vec<T> {
    fn show(&mut self, visit: impl FnOnce(&mut [T])) -> reducible::Result<()> {
        visit(self);
        Ok(())
    }
}

impl<T: Value> Output<T> for Persistent<Vec<T>> {
    fn show(&mut self, visit: impl FnOnce(&mut [T])) -> reducible::Result<()> {
        self.buffer()?.show(visit)
    }
}

struct Loop<'a, T, O, F> {
    world: &'a Comm,
    input: Vec<T>,
    output: O,
    repeat: F,
}

impl<T, O: Output<T>, F: FnMut(&[T], &mut O, usize) -> reducible::Result<()>> Calls<T>
    for Loop<'_, T, O, F>
{
    fn repeat(&mut self, calls: usize) -> Result<()> {
        Ok((self.repeat)(&self.input, &mut self.output, calls)?)
    }

    fn barrier(&mut self) -> Result<()> {
        Ok(self.world.barrier()?)
    }

    fn buffers(&mut self, visit: &mut dyn FnMut(&mut [T], &mut [T])) -> Result<()> {
        Ok(self.output.show(|output| visit(&mut self.input, output))?)
    }
}

fn each_call<'a, T: Value, O: Output<T> + 'a>(
    world: &'a Comm,
    input: Vec<T>,
    output: O,
    mut call: impl FnMut(&[T], &mut O) -> reducible::Result<()> + 'a,
) -> Box<dyn Calls<T> + 'a> {
    let repeat =
        move |input: &[T], output: &mut O, calls| (0..calls).try_for_each(|_| call(input, output));
    Box::new(Loop { world, input, output, repeat })
}

impl Side for Ours<'_> {
    fn open<'a, T: Value>(
        &'a self,
        part: &'a Part,
        _form: &str,
    ) -> Result<Option<Box<dyn Calls<T> + 'a>>> {
        let world = self.0;
        let (input, output) = (buffer::<T>(part.input_len()), buffer::<T>(part.output_len()));
        macro_rules! each {
            (|$send:pat_param, $recv:pat_param| $call:expr) => {
                each_call(world, input, output, move |$send, $recv| $call)
            };
        }
        Ok(Some(match part.operation {
            Operation::Allreduce => each!(|send, recv| world.allreduce(send, recv, T::OP)),
            Operation::Iallreduce => each!(|_, buffer| {
                *buffer = world.iallreduce(std::mem::take(buffer), T::OP)?.wait()?;
                Ok(())
            }),
            Operation::Persistent => {
                let request = world.allreduce_init(output, T::OP)?;
                each_call(world, input, request, |_, request| request.start()?.wait().map(drop))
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
            Operation::RoundTrip => {
                each!(|send, recv| round_trip(world, part, send, |from| world.recv(recv, from, 0)))
            }
            Operation::RecvReduce => {
                each!(|send, recv| round_trip(world, part, send, |from| world.recv_reduce(
                    recv,
                    from,
                    0,
                    T::OP
                )))
            }
            _ => return Ok(None),
        }))
    }
}

fn round_trip<T: Value>(
    world: &Comm,
    part: &Part,
    send: &[T],
    receive: impl FnOnce(usize) -> reducible::Result<reducible::Status>,
) -> reducible::Result<()> {
    match part.partner() {
        Some(partner) if partner > part.rank => {
            world.send(send, partner, 0)?;
            receive(partner).map(drop)
        }
        Some(partner) => {
            receive(partner)?;
            world.send(send, partner, 0)
        }
        None => Ok(()),
    }
}
