//! Random programs, and what each of their calls must give.

use std::time::Duration;

use fastrand::Rng;
use reducible::{Any, Comm, Counts, Op, Ordered, Owned, Persistent, Request, Result, Sum};
use reducible::{Lock, Wait, reduce_local};

use crate::model::{Grouping, Hosts, left_fold, neighbours, same, tree_or_fold};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Barrier,
    Broadcast,
    Allreduce,
    AllreduceFolded,
    AllreduceSum,
    Reduce,
    ReduceScatter,
    Scan,
    Exscan,
    Gather,
    Gatherv,
    Scatter,
    Allgather,
    Alltoall,
    Alltoallv,
    /// Makes a window, and runs one kind of epoch for each form.
    OneSided,
    /// Replaces the second communicator.
    Split,
    /// The rest are messages. This one passes a buffer round a ring.
    Shift,
    Fold,
    /// A shift by another thread of each rank, while the rank goes on.
    ThreadedShift,
}

use Kind::*;

const COLLECTIVES: &[Kind] = &[
    Barrier,
    Broadcast,
    Allreduce,
    AllreduceFolded,
    AllreduceSum,
    Reduce,
    ReduceScatter,
    Scan,
    Exscan,
    Gather,
    Gatherv,
    Scatter,
    Allgather,
    Alltoall,
    Alltoallv,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Blocking,
    Nonblocking,
    Persistent,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Makes its inputs, and its tag, unlike any other step's.
    number: u32,
    kind: Kind,
    form: Form,
    /// 0 for all ranks, and 1 for this rank's part of the last split.
    comm: usize,
    len: usize,
    /// Taken modulo the number of ranks.
    root: usize,
}

/// Consecutive collectives of a communicator differ in kind, so a missing one can't go unnoticed. A
/// program that will be made wrong has no threads, since a rank that has some is never taken for deadlocked.
pub fn generate(rng: &mut Rng, steps: u32, longest: usize, has_threads: bool) -> Vec<Step> {
    let mut last = [None; 2];
    let step = |number| loop {
        let kind = match rng.u8(..20) {
            0 => Split,
            1..4 => Shift,
            4 => Fold,
            5 | 6 => OneSided,
            7 | 8 if has_threads => ThreadedShift,
            _ => COLLECTIVES[rng.usize(..COLLECTIVES.len())],
        };
        let comm = usize::from(kind != Split && rng.u8(..3) == 0);
        if matches!(kind, Shift | Fold | ThreadedShift) || last[comm].replace(kind) != Some(kind) {
            let form = [Form::Blocking, Form::Nonblocking, Form::Persistent][rng.usize(..3)];
            let len = if rng.bool() { rng.usize(..6) } else { rng.usize(..longest) >> rng.u8(..8) };
            break Step { number, kind, form, comm, len, root: rng.usize(..1 << 16) };
        }
    };
    (0..steps).map(step).collect()
}

/// Changes one call of all ranks, or leaves it out.
pub fn mutate(rng: &mut Rng, steps: &mut Vec<Step>) {
    loop {
        let index = rng.usize(..steps.len());
        let step = &mut steps[index];
        let is_collective = COLLECTIVES.contains(&step.kind);
        let other = COLLECTIVES[rng.usize(..COLLECTIVES.len())];
        match (rng.u8(..6), step.kind) {
            _ if step.comm != 0 => continue,
            (0, _) => drop(steps.remove(index)),
            (1, Broadcast | Reduce | Gather | Gatherv | Scatter) => step.root += 1,
            (2, kind) if is_collective && kind != other => step.kind = other,
            (3, _) if is_collective && step.form != Form::Blocking => step.form = Form::Blocking,
            (4, kind) if is_collective && kind != Barrier || kind == Shift => {
                step.len += 1 << rng.u8(..12);
            }
            (5, Shift | Fold) => step.number += 1 << 20,
            _ => continue,
        }
        return;
    }
}

type Values = Vec<u64>;
/// Waits for a call, and gives its receive buffer.
type Pending = Box<dyn FnOnce() -> Result<Values>>;

const BLANK: u64 = 0xb1a2c;

fn ready(values: Values) -> Pending {
    Box::new(|| Ok(values))
}

fn awaiting<B: Owned + 'static, K: 'static>(
    request: Request<B, K>,
    of: fn(B) -> Values,
) -> Pending {
    Box::new(move || request.wait().map(of))
}

fn starting<B: Owned + 'static, K: 'static>(
    mut request: Persistent<B, K>,
    of: fn(B) -> Values,
) -> Result<Pending> {
    request.start().map(drop)?;
    Ok(Box::new(move || request.into_buffer().map(of)))
}

impl Step {
    fn input(self, rank: usize, index: usize) -> u64 {
        (u64::from(self.number) << 44 | (rank as u64) << 28 | index as u64)
            .wrapping_mul(0x2545_f491)
    }

    fn inputs(self, rank: usize, indices: std::ops::Range<usize>) -> impl Iterator<Item = u64> {
        indices.map(move |index| self.input(rank, index))
    }

    /// Starts the call. Gives what it must yield, too.
    fn start(self, comm: &Comm, hosts: &Hosts) -> Result<(Pending, Values)> {
        let Self { len, form, number: tag, .. } = self;
        let (rank, size, root) = (comm.rank(), comm.size(), self.root % comm.size());
        let column = |ranks, index| Vec::from_iter((0..ranks).map(|rank| self.input(rank, index)));
        let columns = |ranks, first, reduce: &dyn Fn(&[u64]) -> u64| -> Values {
            (first..first + len).map(|index| reduce(&column(ranks, index))).collect()
        };
        let tree = |first| columns(size, first, &|column| hosts.reduce(column, Grouping));
        let prefix = |ranks| columns(ranks, 0, &|column| tree_or_fold(column, Grouping));
        let at_root = |values: &dyn Fn() -> Values| if rank == root { values() } else { vec![] };
        let from_each = |part: &dyn Fn(usize) -> std::ops::Range<usize>| -> Values {
            (0..size).flat_map(|from| self.inputs(from, part(from))).collect()
        };
        let fold = |column: &[u64]| column.iter().fold(BLANK, |a, &b| Grouping.combine(a, b));
        let mine = |len| Values::from_iter(self.inputs(rank, 0..len));
        let (own_block, between) =
            (rank * len..(rank + 1) * len, |from, to| len + (from + 2 * to) % 3);

        macro_rules! call {
            ($blocking:ident $nonblocking:ident $init:ident ($send:expr $(, $rest:expr)*) => $expected:expr) => {{
                let expected: Values = $expected;
                let (send, mut recv) = ($send, vec![BLANK; expected.len()]);
                let pending = match form {
                    Form::Blocking => comm.$blocking(&send, &mut recv $(, $rest)*).map(|()| ready(recv))?,
                    Form::Nonblocking => awaiting(comm.$nonblocking((send, recv) $(, $rest)*)?, |it| it.1),
                    Form::Persistent => starting(comm.$init((send, recv) $(, $rest)*)?, |it| it.1)?,
                };
                (pending, expected)
            }};
        }
        Ok(match self.kind {
            Barrier => match form {
                Form::Blocking => (comm.barrier().map(|()| ready(vec![]))?, vec![]),
                Form::Nonblocking => (awaiting(comm.ibarrier()?, |()| vec![]), vec![]),
                Form::Persistent => (starting(comm.barrier_init()?, |()| vec![])?, vec![]),
            },
            Broadcast => {
                let mut buffer = mine(len);
                let pending = match form {
                    Form::Blocking => comm.broadcast(&mut buffer, root).map(|()| ready(buffer))?,
                    Form::Nonblocking => awaiting(comm.ibroadcast(buffer, root)?, |it| it),
                    Form::Persistent => starting(comm.broadcast_init(buffer, root)?, |it| it)?,
                };
                (pending, self.inputs(root, 0..len).collect())
            }
            Allreduce => {
                call!(allreduce iallreduce allreduce_init (mine(len), Grouping) => tree(0))
            }
            AllreduceFolded => {
                call!(allreduce iallreduce allreduce_init (mine(len), Ordered(Grouping))
                => columns(size, 0, &|column| left_fold(column, Grouping)))
            }
            AllreduceSum => call!(allreduce iallreduce allreduce_init (mine(len), Sum)
                => columns(size, 0, &|column| left_fold(column, Sum))),
            Reduce => {
                call!(reduce ireduce reduce_init (mine(len), Grouping, root) => at_root(&|| tree(0)))
            }
            ReduceScatter => {
                call!(reduce_scatter_block ireduce_scatter_block reduce_scatter_block_init
                (mine(len * size), Grouping) => tree(own_block.start))
            }
            Scan => call!(scan iscan scan_init (mine(len), Grouping) => prefix(rank + 1)),
            Exscan => call!(exscan iexscan exscan_init (mine(len), Grouping)
                => if rank == 0 { vec![BLANK; len] } else { prefix(rank) }),
            Gather => {
                call!(gather igather gather_init (mine(len), root) => at_root(&|| from_each(&|_| 0..len)))
            }
            Gatherv => call!(gatherv igatherv gatherv_init
                (mine(between(rank, 0)), &Counts::new((0..size).map(|from| between(from, 0))), root)
                => at_root(&|| from_each(&|from| 0..between(from, 0)))),
            Scatter => call!(scatter iscatter scatter_init (mine(len * size), root)
                => self.inputs(root, own_block).collect()),
            Allgather => {
                call!(allgather iallgather allgather_init (mine(len)) => from_each(&|_| 0..len))
            }
            Alltoall => {
                call!(alltoall ialltoall alltoall_init (mine(len * size)) => from_each(&|_| own_block.clone()))
            }
            Alltoallv => {
                let before =
                    |from, to| (0..to).map(|earlier| between(from, earlier)).sum::<usize>();
                let expected = from_each(&|from| before(from, rank)..before(from, rank + 1));
                let (send, mut recv) = (mine(before(rank, size)), vec![BLANK; expected.len()]);
                let sent = Counts::new((0..size).map(|to| between(rank, to)));
                let received = Counts::new((0..size).map(|from| between(from, rank)));
                let pending = match form {
                    Form::Blocking => {
                        comm.alltoallv(&send, &sent, &mut recv, &received).map(|()| ready(recv))?
                    }
                    Form::Nonblocking => {
                        awaiting(comm.ialltoallv((send, recv), &sent, &received)?, |it| it.1)
                    }
                    Form::Persistent => {
                        starting(comm.alltoallv_init((send, recv), &sent, &received)?, |it| it.1)?
                    }
                };
                (pending, expected)
            }
            Shift => {
                let (before, after) = neighbours(comm);
                match self.root % 3 {
                    0 => comm.bsend(&mine(len), after, tag)?,
                    1 => comm.isend(mine(len), after, tag)?.free(),
                    _ => comm.issend(mine(len), after, tag)?.free(),
                }
                let mut buffer = vec![BLANK; len];
                let pending: Pending = match form {
                    Form::Blocking => {
                        let count = comm.recv(&mut buffer, before, tag)?.count;
                        ready(buffer[..whole(count, len)?].to_vec())
                    }
                    Form::Nonblocking => {
                        let request = comm.irecv(buffer, Any, tag)?;
                        Box::new(move || {
                            let (buffer, status) = request.wait_with_status()?;
                            whole(status.count, len).map(|_| buffer)
                        })
                    }
                    Form::Persistent => {
                        let (buffer, status) = comm.recv_vec(before, tag)?;
                        whole(status.count, len).map(|_| ready(buffer))?
                    }
                };
                (pending, self.inputs(before, 0..len).collect())
            }
            Fold => {
                let send = comm.isend(mine(len), root, tag)?;
                let mut buffer = vec![BLANK; if rank == root { len } else { 0 }];
                for from in (0..size).filter(|_| rank == root) {
                    comm.recv_reduce(&mut buffer, from, tag, Grouping)?;
                }
                (Box::new(|| send.wait().map(|_| buffer)), at_root(&|| columns(size, 0, &fold)))
            }
            ThreadedShift => {
                let (shared, (before, after), data) =
                    (comm.threaded(), neighbours(comm), mine(len));
                let worker = std::thread::spawn(move || {
                    let mut buffer = vec![BLANK; len];
                    if form == Form::Blocking {
                        return shared
                            .sendrecv(&data, after, tag, &mut buffer, before, tag)
                            .map(|_| buffer);
                    }
                    let comm = shared.comm()?;
                    let both = (comm.irecv(buffer, before, tag)?, comm.isend(data, after, tag)?);
                    both.wait().map(|(buffer, _)| buffer)
                });
                (Box::new(|| worker.join().unwrap()), self.inputs(before, 0..len).collect())
            }
            OneSided => {
                let (mut window, mut seen) = (comm.window(vec![BLANK; len])?, vec![0; len]);
                let (before, after) = neighbours(comm);
                let data = mine(len);
                let expected = match form {
                    Form::Blocking => {
                        window.fence(|epoch| epoch.accumulate(&data, root, 0, Grouping))?;
                        window.fence(|epoch| epoch.get(&mut seen, root, 0))?;
                        return Ok((ready(seen), columns(size, 0, &fold)));
                    }
                    Form::Nonblocking => {
                        // Half of the ranks add atomically, and the others under an exclusive lock.
                        match rank % 2 {
                            0 => window.lock_all(|epoch| epoch.accumulate(&data, root, 0, Sum))?,
                            _ => window.lock(Lock::Exclusive, root, |epoch| {
                                epoch.get(&mut seen, root, 0)?;
                                reduce_local(&mut seen, &data, Sum)?;
                                epoch.put(&seen, root, 0)
                            })?,
                        }
                        comm.barrier()?;
                        at_root(&|| {
                            columns(size, 0, &|all| left_fold(all, Sum).wrapping_add(BLANK))
                        })
                    }
                    Form::Persistent => {
                        window.post(&[before])?;
                        window.start(&[after], |epoch| epoch.put(&data, after, 0))?;
                        window.wait()?;
                        self.inputs(before, 0..len).collect()
                    }
                };
                let found = window.local()?[..expected.len()].to_vec();
                (ready(found), expected)
            }
            Split => unreachable!("`run` splits"),
        })
    }
}

/// A message may be shorter than its buffer, and then it is the program that has to notice.
fn whole(count: usize, len: usize) -> Result<usize> {
    if count == len { Ok(len) } else { Err("a message of another length".into()) }
}

/// Runs a program. It panics on a wrong value. `rng` is this rank's own, and decides when it waits
/// and when it computes.
pub fn run(world: &Comm, steps: &[Step], rng: &mut Rng) -> Result<()> {
    let with_hosts = |comm: Comm| Ok::<_, reducible::Error>((Hosts::of(&comm)?, comm));
    let mut comms = [with_hosts(world.clone())?, with_hosts(world.dup()?)?];
    let mut pending: Vec<(Step, (Pending, Values))> = Vec::new();
    let check = |(step, (wait, expected)): (Step, (Pending, Values))| {
        wait().map(|found| same(&found, &expected, format_args!("{step:?}")))
    };
    for &step in steps {
        if step.kind == Split {
            let (rank, colours) = (world.rank(), 1 + step.root % 3);
            let part = world.split(rank % colours, world.size() - rank)?;
            assert_eq!(
                part.rank(),
                (rank + 1..world.size()).filter(|it| (it - rank) % colours == 0).count()
            );
            comms[1] = with_hosts(part)?;
        } else {
            let (hosts, comm) = &comms[step.comm];
            pending.push((step, step.start(comm, hosts)?));
        }
        if rng.u8(..24) == 0 {
            // Long enough, now and then, for the progress thread to take over.
            std::thread::sleep(Duration::from_micros(rng.u64(..3000)));
        }
        while !pending.is_empty() && rng.u8(..5) < 2 {
            check(pending.swap_remove(rng.usize(..pending.len())))?;
        }
    }
    pending.into_iter().try_for_each(check)
}
