//! The rows of the table of leads.

use crate::race::{Cell, Placement, Rival};
use crate::sides::Kind;

pub struct Row {
    pub title: &'static str,
    /// The beginnings of the cases' names.
    cases: &'static [&'static str],
    placement: Option<Placement>,
    pub rival: Rival,
}

const fn row(title: &'static str, cases: &'static [&'static str]) -> Row {
    Row { title, cases, placement: None, rival: Rival::Usual }
}

const PLAIN_ALLREDUCES: &[&str] = &["allreduce-f64", "allreduce-struct"];

pub const ROWS: &[Row] = &[
    row("Allreduce, quad", &["allreduce-quad"]),
    row("Accumulate and flush, quad, against lock, get, add, put", &["accumulate-quad"]),
    row("Allreduce, `f64` and a user op on a struct, cores near", PLAIN_ALLREDUCES)
        .at(Placement::Near),
    row("The same, cores far", PLAIN_ALLREDUCES).at(Placement::Far),
    row("Nonblocking and persistent allreduce", &["iallreduce", "persistent"]),
    row("Reduce, reduce_scatter, scan, `recv_reduce`", &["reduce", "scan", "recv_reduce"]),
    row("Strided and indexed accumulate", &["strided", "indexed"]),
    row("Barrier", &["barrier"]),
    row(
        "Broadcast, gather, scatter, allgather, alltoall, round trip",
        &["broadcast", "gather", "scatter", "allgather", "alltoall", "round_trip-"],
    ),
    row("Contiguous `f64` accumulate, put and get", &["accumulate-f64", "put", "get"]),
    row("Allreduce, affine maps of quads", &["allreduce-maps"]),
    row("Halo exchange, with lent, owned and persistent requests", &["halo"]),
    row("Message rate, with 64 in flight", &["message_rate"]),
    row("`recv_vec`, against probe, `malloc` and receive", &["recv_vec"]),
    row("The `v` and neighbour collectives", &["v_", "neighbor"]),
    row("Making and dropping a small window", &["new_window"]),
    row("The wait for a 1 MiB send whose peer computes", &["overlap_send"]),
    row("The same for `irecv_reduce`", &["overlap_receive"]),
    row("The same for `iallreduce`", &["overlap_allreduce"]),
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
}
