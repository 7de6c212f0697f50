//! What is timed, and the right answer of each call.

use std::fmt;
use std::time::Duration;

use crate::values::{Table, Value};

/// The accumulates in one call of [`Operation::Stream`].
pub const STREAM: usize = 256;

/// The sends in one call of [`Operation::MessageRate`].
pub const IN_FLIGHT: usize = 64;

/// How long a rank computes after it has started a call that another waits for.
pub const COMPUTING: Duration = Duration::from_millis(20);

/// One-sided calls in a passive epoch go from rank 0 to this rank, which waits in a barrier.
pub const TARGET: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Allreduce,
    /// In place, and waited for at once.
    Iallreduce,
    /// In place: a start and a wait.
    Persistent,
    Reduce,
    ReduceScatter,
    Scan,
    /// A round trip in which both receives reduce.
    RecvReduce,
    Barrier,
    Broadcast,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
    RoundTrip,
    /// A round trip from and into every second element.
    StridedTrip,
    /// A round trip in which neither receive knows the length.
    RecvVec,
    /// Two receives and two sends around a ring, and a wait for all, with lent buffers.
    HaloLent,
    HaloOwned,
    HaloPersistent,
    /// [`IN_FLIGHT`] sends to as many receives, and an answer.
    MessageRate,
    Gatherv,
    Scatterv,
    Allgatherv,
    Alltoallv,
    /// Around a ring.
    NeighborAllgather,
    NeighborAlltoall,
    /// Rank 0's wait for a call whose other ranks have started it, and then compute.
    OverlapSend,
    /// Its receive reduces.
    OverlapReceive,
    OverlapAllreduce,
    /// Making and dropping a window.
    NewWindow,
    /// An accumulate and a flush.
    Accumulate,
    /// Into every second element of the target.
    Strided,
    /// Into half the elements of the target, in the order of [`scattered`].
    Indexed,
    /// [`STREAM`] accumulates to successive places, and one flush.
    Stream,
    Put,
    /// A put in an epoch of its own, with a shared lock.
    LockedPut,
    Get,
    /// A fence epoch in which each rank accumulates to the next, from a buffer that it lends.
    Fence,
    /// The same, with data that the epoch copies.
    FenceCopy,
    /// The same traffic in no fixed order: our accumulate, flush and barrier, against MPI's fence.
    FencePassive,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    F64,
    Quad,
    /// A struct with a user op.
    Struct,
    /// A struct with a rule for each field.
    Derived,
    /// Affine maps of quads, with a user op.
    Maps,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Case {
    pub operation: Operation,
    pub element: Element,
}

pub fn all() -> impl Iterator<Item = Case> {
    use {Element::*, Operation::*};
    const CASES: &[(Operation, &[Element])] = &[
        (Allreduce, &[F64, Quad, Struct, Derived, Maps]),
        (Iallreduce, &[F64]),
        (Persistent, &[F64]),
        (Reduce, &[F64]),
        (ReduceScatter, &[F64]),
        (Scan, &[F64]),
        (RecvReduce, &[F64]),
        (Barrier, &[F64]),
        (Broadcast, &[F64]),
        (Gather, &[F64]),
        (Scatter, &[F64]),
        (Allgather, &[F64]),
        (Alltoall, &[F64]),
        (RoundTrip, &[F64]),
        (StridedTrip, &[F64]),
        (RecvVec, &[F64]),
        (HaloLent, &[F64]),
        (HaloOwned, &[F64]),
        (HaloPersistent, &[F64]),
        (MessageRate, &[F64]),
        (Gatherv, &[F64]),
        (Scatterv, &[F64]),
        (Allgatherv, &[F64]),
        (Alltoallv, &[F64]),
        (NeighborAllgather, &[F64]),
        (NeighborAlltoall, &[F64]),
        (OverlapSend, &[F64]),
        (OverlapReceive, &[F64]),
        (OverlapAllreduce, &[F64]),
        (NewWindow, &[F64]),
        (Accumulate, &[F64, Quad]),
        (Strided, &[F64, Quad]),
        (Indexed, &[F64, Quad]),
        (Stream, &[F64, Quad]),
        (Put, &[F64]),
        (LockedPut, &[F64]),
        (Get, &[F64]),
        (Fence, &[F64]),
        (FenceCopy, &[F64]),
        (FencePassive, &[F64]),
    ];
    CASES.iter().flat_map(|&(operation, elements)| {
        elements.iter().map(move |&element| Case { operation, element })
    })
}

impl Case {
    pub const ALLREDUCE: Self = Self { operation: Operation::Allreduce, element: Element::F64 };
    pub const BARRIER: Self = Self { operation: Operation::Barrier, element: Element::F64 };
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}-{}", self.operation.name(), self.element.name()))
    }
}

impl Element {
    pub fn name(self) -> &'static str {
        match self {
            Self::F64 => "f64",
            Self::Quad => "quad",
            Self::Struct => "struct",
            Self::Derived => "derived",
            Self::Maps => "maps",
        }
    }

    pub const fn is_number(self) -> bool {
        matches!(self, Self::F64 | Self::Quad)
    }

    pub fn bytes(self) -> usize {
        crate::with_element!(self, T => size_of::<T>())
    }
}

/// The target of each element of an indexed accumulate: one of each pair of places, shuffled.
pub fn scattered(count: usize) -> Vec<usize> {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut indices: Vec<usize> = (0..count).map(|pair| 2 * pair + pair % 2).collect();
    rng.shuffle(&mut indices);
    indices
}

/// One rank's part in one size of one operation.
pub struct Part {
    pub operation: Operation,
    /// Elements in a message, or in one rank's block.
    pub count: usize,
    pub rank: usize,
    pub ranks: usize,
}

impl Operation {
    /// Whether only rank 0's time counts.
    pub fn is_overlap(self) -> bool {
        matches!(self, Self::OverlapSend | Self::OverlapReceive | Self::OverlapAllreduce)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Allreduce => "allreduce",
            Self::Iallreduce => "iallreduce",
            Self::Persistent => "persistent",
            Self::Reduce => "reduce",
            Self::ReduceScatter => "reduce_scatter",
            Self::Scan => "scan",
            Self::RecvReduce => "recv_reduce",
            Self::Barrier => "barrier",
            Self::Broadcast => "broadcast",
            Self::Gather => "gather",
            Self::Scatter => "scatter",
            Self::Allgather => "allgather",
            Self::Alltoall => "alltoall",
            Self::RoundTrip => "round_trip",
            Self::StridedTrip => "round_trip_strided",
            Self::RecvVec => "recv_vec",
            Self::HaloLent => "halo_lent",
            Self::HaloOwned => "halo_owned",
            Self::HaloPersistent => "halo_persistent",
            Self::MessageRate => "message_rate",
            Self::Gatherv => "v_gather",
            Self::Scatterv => "v_scatter",
            Self::Allgatherv => "v_allgather",
            Self::Alltoallv => "v_alltoall",
            Self::NeighborAllgather => "neighbor_allgather",
            Self::NeighborAlltoall => "neighbor_alltoall",
            Self::OverlapSend => "overlap_send",
            Self::OverlapReceive => "overlap_receive",
            Self::OverlapAllreduce => "overlap_allreduce",
            Self::NewWindow => "new_window",
            Self::Accumulate => "accumulate",
            Self::Strided => "strided",
            Self::Indexed => "indexed",
            Self::Stream => "stream",
            Self::Put => "put",
            Self::LockedPut => "locked_put",
            Self::Get => "get",
            Self::Fence => "fence",
            Self::FenceCopy => "fence_copy",
            Self::FencePassive => "fence_passive",
        }
    }
}

impl Part {
    /// The length of the buffer that the call only reads.
    pub fn input_len(&self) -> usize {
        use Operation::*;
        match self.operation {
            Iallreduce | Persistent | Barrier | Broadcast | Get | NewWindow => 0,
            ReduceScatter | Alltoall | Alltoallv => self.count * self.ranks,
            Scatter | Scatterv if self.rank == 0 => self.count * self.ranks,
            Scatter | Scatterv => 0,
            StridedTrip | HaloLent | HaloOwned | HaloPersistent | NeighborAlltoall => {
                2 * self.count
            }
            Accumulate | Strided | Indexed | Stream | Put | LockedPut if self.rank != 0 => 0,
            _ => self.count,
        }
    }

    /// The length of the buffer or window that holds the result.
    pub fn output_len(&self) -> usize {
        use Operation::*;
        match self.operation {
            Barrier | NewWindow => 0,
            Reduce | Gather | Gatherv if self.rank != 0 => 0,
            Accumulate | Strided | Indexed | Stream | Put | LockedPut if self.rank != TARGET => 0,
            Gather | Allgather | Alltoall | Gatherv | Allgatherv | Alltoallv => {
                self.count * self.ranks
            }
            StridedTrip | Strided | Indexed => 2 * self.count,
            HaloLent | HaloOwned | HaloPersistent | NeighborAllgather | NeighborAlltoall => {
                2 * self.count
            }
            MessageRate => IN_FLIGHT * self.count,
            Stream => STREAM * self.count,
            _ => self.count,
        }
    }

    /// Whether the call reads the output buffer too, so that it is rewritten like an input.
    pub fn reads_output(&self) -> bool {
        use Operation::*;
        match self.operation {
            Iallreduce | Persistent | RecvReduce | Accumulate | Strided | Indexed | Stream
            | Fence | FenceCopy | FencePassive | OverlapReceive => true,
            Broadcast => self.rank == 0,
            Get => self.rank == TARGET,
            _ => false,
        }
    }

    /// The other rank of a round trip.
    pub fn partner(&self) -> Option<usize> {
        Some(self.rank ^ 1).filter(|&partner| partner < self.ranks)
    }

    /// The output at each index after one call on fresh buffers.
    pub fn expected<T: Value>(&self, table: &Table<T>) -> impl Fn(usize) -> T {
        use Operation::*;
        let Self { operation, count, rank, ranks } = *self;
        let mut source_of = Vec::new();
        if operation == Indexed {
            source_of.resize(2 * count, None);
            for (source, target) in scattered(count).into_iter().enumerate() {
                source_of[target] = Some(source);
            }
        }
        move |at| {
            let before = table.output(rank, at);
            let fold =
                |ranks, value: &dyn Fn(usize) -> T| (1..ranks).map(value).fold(value(0), T::model);
            let beside = |at| (rank + if at < count { ranks - 1 } else { 1 }) % ranks;
            let added = |from, at| T::model(before, table.input(from, at));
            match operation {
                Allreduce | Reduce | OverlapAllreduce => fold(ranks, &|from| table.input(from, at)),
                Iallreduce | Persistent => fold(ranks, &|from| table.output(from, at)),
                ReduceScatter => fold(ranks, &|from| table.input(from, rank * count + at)),
                Scan => fold(rank + 1, &|from| table.input(from, at)),
                RecvReduce => self.partner().map_or(before, |from| added(from, at)),
                StridedTrip if at % 2 == 1 => before,
                RoundTrip | StridedTrip | RecvVec => {
                    self.partner().map_or(before, |from| table.input(from, at))
                }
                Broadcast => table.output(0, at),
                Gather | Allgather | Gatherv | Allgatherv => table.input(at / count, at % count),
                Scatter | Scatterv => table.input(0, rank * count + at),
                Alltoall | Alltoallv => table.input(at / count, rank * count + at % count),
                HaloLent | HaloOwned | HaloPersistent | NeighborAlltoall => {
                    table.input(beside(at), (at + count) % (2 * count))
                }
                NeighborAllgather => table.input(beside(at), at % count),
                MessageRate if rank % 2 == 1 => table.input(rank - 1, at % count),
                OverlapSend if rank == 1 => table.input(0, at),
                OverlapReceive if rank == 0 => added(1, at),
                Accumulate | Stream => added(0, at % count),
                Strided if at % 2 == 0 => added(0, at / 2),
                Indexed => source_of[at].map_or(before, |source| added(0, source)),
                Put | LockedPut => table.input(0, at),
                Get if rank == 0 => table.output(TARGET, at),
                Fence | FenceCopy | FencePassive => added((rank + ranks - 1) % ranks, at),
                Barrier | Strided | Get | MessageRate | OverlapSend | OverlapReceive
                | NewWindow => before,
            }
        }
    }
}
