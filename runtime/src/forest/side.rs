//! One rank's roots, or its leaves, and the edges that end in them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::buffer::{Packed, Payload, Pool, Selection, Sink, Slice, SliceMut};
use crate::element::ElementType;
use crate::op::Reduction;
use crate::{Counts, Result};

/// The edges to one rank, in the order of their leaves.
pub(super) struct Edges {
    pub rank: usize,
    /// Where they end on this side.
    pub places: Selection,
    /// Where they lie among all edges of this side.
    pub range: Range<usize>,
}

pub(super) struct Side {
    /// The length of the user's array.
    pub len: usize,
    /// By rank. Ranks with no edges are left out.
    pub peers: Vec<Edges>,
    /// Only the dense route needs a table of all ranks.
    counts: OnceLock<Counts>,
    pool: Arc<Pool>,
}

/// The values of one side.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// The user's array.
    Placed(Slice<'a>),
    /// One for each edge.
    Packed(Slice<'a>),
}

/// Where one side's incoming values go.
pub(super) enum Target<'a> {
    /// Into the user's array, by an op or by copying.
    Placed(SliceMut<'a>, Option<&'a Reduction>),
    /// One for each edge.
    Packed(SliceMut<'a>),
}

impl<'a> Source<'a> {
    pub fn slice(self) -> Slice<'a> {
        let (Self::Placed(slice) | Self::Packed(slice)) = self;
        slice
    }

    #[inline]
    pub fn along(self, edges: &'a Edges) -> Payload<'a> {
        match self {
            Self::Placed(array) => Payload::selected(array, &edges.places),
            Self::Packed(values) => values.part(edges.range.clone()).into(),
        }
    }
}

impl Target<'_> {
    #[inline]
    pub fn along<'a>(&'a mut self, edges: &'a Edges) -> Sink<'a> {
        match self {
            Self::Placed(array, op) => Sink::selected(array.reborrow(), &edges.places, *op),
            Self::Packed(values) => Sink::copy(values.part(edges.range.clone())),
        }
    }
}

impl Side {
    /// `lists` come by rank.
    pub fn new(
        pool: Arc<Pool>,
        len: usize,
        lists: impl IntoIterator<Item = (usize, Vec<usize>)>,
    ) -> Result<Self> {
        let mut end = 0;
        let edges = |(rank, places): (usize, Vec<usize>)| {
            let range = end..end + places.len();
            end = range.end;
            Ok(Edges { rank, places: Selection::indexed(places)?, range })
        };
        let peers = lists.into_iter().map(edges).collect::<Result<_>>()?;
        Ok(Self { len, peers, counts: OnceLock::new(), pool })
    }

    pub fn edge_count(&self) -> usize {
        self.peers.last().map_or(0, |edges| edges.range.end)
    }

    pub fn to(&self, rank: usize) -> Option<&Edges> {
        Some(&self.peers[self.peers.binary_search_by_key(&rank, |edges| edges.rank).ok()?])
    }

    /// The edges to other ranks than `rank`, going round from it.
    pub fn remote(&self, rank: usize) -> impl Iterator<Item = &Edges> {
        let (below, rest) =
            self.peers.split_at(self.peers.partition_point(|edges| edges.rank < rank));
        rest.iter().chain(below).filter(move |edges| edges.rank != rank)
    }

    /// The blocks of packed values that `rank` of `size` exchanges with the others.
    pub fn counts(&self, rank: usize, size: usize) -> Result<&Counts> {
        if let Some(counts) = self.counts.get() {
            return Ok(counts);
        }
        let (mut lengths, mut starts) = (vec![0; size], vec![0; size]);
        for edges in self.remote(rank) {
            (lengths[edges.rank], starts[edges.rank]) = (edges.range.len(), edges.range.start);
        }
        let counts = Counts::with_displacements(lengths, starts)?;
        Ok(self.counts.get_or_init(|| counts))
    }

    /// Room for a value for each edge.
    pub fn room(&self, element: &'static ElementType) -> Result<Packed> {
        self.pool.packed(element, self.edge_count())
    }

    /// Copies the values of some of this side's edges to their packed places.
    pub fn pack<'a>(
        &'a self,
        source: Source<'a>,
        which: impl IntoIterator<Item = &'a Edges>,
    ) -> Result<Packed> {
        let mut packed = self.room(source.slice().element())?;
        self.pack_into(source, which, packed.slice_mut());
        Ok(packed)
    }

    /// As [`pack`](Self::pack), into room that the caller has.
    pub fn pack_into<'a>(
        &'a self,
        source: Source<'a>,
        which: impl IntoIterator<Item = &'a Edges>,
        mut packed: SliceMut<'_>,
    ) {
        for edges in which {
            source.along(edges).copy_to(0, &mut packed.part(edges.range.clone()));
        }
    }

    /// Gives `target` a value for each edge, rank after rank.
    pub fn unpack(&self, values: Slice<'_>, mut target: Target<'_>) -> Result<()> {
        let values = Source::Packed(values);
        self.peers.iter().try_for_each(|edges| target.along(edges).take(0, values.along(edges)))
    }
}
