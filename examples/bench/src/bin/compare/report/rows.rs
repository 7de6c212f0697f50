//! The rows of the table of leads, and what each aims at.

use crate::race::{Cell, Placement, Rival};
use crate::sides::Kind;

/// No cell's lead should be below this.
pub const FLOOR: f64 = 0.9;

/// The lead that allreduce aims at on 8 ranks or more.
pub const CROWDED_ALLREDUCE: f64 = 2.0;

pub struct Row {
    pub title: &'static str,
    /// The beginnings of the cases' names.
    cases: &'static [&'static str],
    placement: Option<Placement>,
    pub rival: Rival,
    /// For threads, and for processes with ordinary buffers.
    targets: Option<[f64; 2]>,
}

const fn row(title: &'static str, cases: &'static [&'static str]) -> Row {
    Row { title, cases, placement: None, rival: Rival::Usual, targets: None }
}

const PLAIN_ALLREDUCES: &[&str] = &["allreduce-f64", "allreduce-struct"];

pub const ROWS: &[Row] = &[
    row("Allreduce, quad", &["allreduce-quad"]).aims(4.0, 3.0),
    row("Accumulate and flush, quad, against lock, get, add, put", &["accumulate-quad"])
        .aims(5.0, 5.0),
    row("Allreduce, `f64` and a user op on a struct, cores near", PLAIN_ALLREDUCES)
        .aims(2.5, 1.5)
        .at(Placement::Near),
    row("The same, cores far", PLAIN_ALLREDUCES).aims(2.0, 1.25).at(Placement::Far),
    row("Nonblocking and persistent allreduce", &["iallreduce", "persistent"]).aims(3.0, 2.0),
    row("Reduce, reduce_scatter, scan, `recv_reduce`", &["reduce", "scan", "recv_reduce"])
        .aims(2.0, 1.5),
    row("Strided and indexed accumulate", &["strided", "indexed"]).aims(3.0, 3.0),
    row("Barrier", &["barrier"]).aims(1.5, 1.5),
    row(
        "Broadcast, gather, scatter, allgather, alltoall, round trip",
        &["broadcast", "gather", "scatter", "allgather", "alltoall", "round_trip-"],
    )
    .aims(1.5, 1.2),
    row("Contiguous `f64` accumulate, put and get", &["accumulate-f64", "put", "get"])
        .aims(1.0, 1.0),
    row("Allreduce, a derived op", &["allreduce-derived"]),
    row("Allreduce, a user op, against rsmpi", &["allreduce-struct"])
        .over(Rival::Side(Kind::Rsmpi)),
    row("Accumulate and flush, quad, against `MPI_REAL16`", &["accumulate-quad"])
        .over(Rival::Real16),
    row("A stream of small `f64` accumulates", &["stream-f64"]),
    row("A stream of small quad accumulates, against lock, get, add, put", &["stream-quad"]),
    row("Lock, put and unlock", &["locked_put"]),
    row("Strided round trip", &["round_trip_strided"]),
    row("Fence epoch, data lent", &["fence-"]),
    row("Fence epoch, data copied", &["fence_copy"]),
];

impl Row {
    const fn aims(self, threads: f64, processes: f64) -> Self {
        Self { targets: Some([threads, processes]), ..self }
    }

    const fn at(self, placement: Placement) -> Self {
        Self { placement: Some(placement), ..self }
    }

    const fn over(self, rival: Rival) -> Self {
        Self { rival, ..self }
    }

    pub fn holds(&self, cell: &Cell) -> bool {
        let name = cell.case.to_string();
        cell.ranks == 2
            && self.cases.iter().any(|start| name.starts_with(start))
            && self.placement.is_none_or(|placement| placement == cell.placement)
    }

    /// Processes with shared buffers aim as high as threads.
    pub fn target(&self, kind: Kind) -> Option<f64> {
        self.targets.map(|targets| targets[usize::from(kind == Kind::Processes)])
    }
}
