//! How a buffer is divided into one block for each peer.

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::buffer::SliceMut;
use crate::check::Signature;
use crate::error::error;

/// The length of each peer's block in a buffer, and where it starts: MPI's counts and displacements,
/// in elements. Blocks never overlap. Make it once and use it in many calls; a clone is cheap.
///
/// ```
/// use reducible::Counts;
///
/// let packed = Counts::new([2, 0, 3]);
/// assert_eq!((packed.range(2), packed.extent()), (2..5, 5));
///
/// let apart = Counts::with_displacements([2, 3], [10, 0])?;
/// assert_eq!((apart.range(0), apart.extent()), (10..12, 12));
/// assert!(Counts::with_displacements([2, 3], [2, 0]).is_err());
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// The default has no blocks, and suits a rank whose counts the call ignores.
#[derive(Clone, PartialEq, Eq)]
pub struct Counts {
    ranges: Arc<[Range<usize>]>,
    extent: usize,
    total: usize,
    signature: Signature,
}

impl Counts {
    /// Blocks of these lengths, one after another from the start of the buffer.
    pub fn new(counts: impl IntoIterator<Item = usize>) -> Self {
        // An end that saturates is past every buffer, and the call refuses it.
        let next =
            |end: &mut usize, count| Some(std::mem::replace(end, end.saturating_add(count))..*end);
        Self::of(counts.into_iter().scan(0, next).collect())
    }

    /// Blocks of these lengths that start at these indices, in any order. Blocks that overlap are
    /// refused. A call leaves the gaps untouched.
    pub fn with_displacements(
        counts: impl IntoIterator<Item = usize>,
        displacements: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        let counts = Vec::from_iter(counts);
        let starts = Vec::from_iter(displacements);
        if counts.len() != starts.len() {
            let (counts, starts) = (counts.len(), starts.len());
            return Err(error!(InvalidArgument, "{counts} counts have {starts} displacements"));
        }
        let range = |(count, start): (usize, usize)| match start.checked_add(count) {
            _ if count == 0 => Ok(0..0),
            Some(end) => Ok(start..end),
            None => Err(error!(Limit, "the end of {count} elements at {start} overflows")),
        };
        let ranges: Arc<[_]> = counts.into_iter().zip(starts).map(range).collect::<Result<_>>()?;
        let mut order = Vec::from_iter(ranges.iter().enumerate());
        order.sort_by_key(|(_, range)| (range.start, range.end));
        match order.array_windows().find(|[(_, low), (_, high)]| low.end > high.start) {
            Some([(first, low), (second, high)]) => Err(error!(
                InvalidArgument,
                "block {first} at {low:?} overlaps block {second} at {high:?}"
            )),
            None => Ok(Self::of(ranges)),
        }
    }

    fn of(ranges: Arc<[Range<usize>]>) -> Self {
        let counts = Vec::from_iter(ranges.iter().map(Range::len));
        let total = counts.iter().sum();
        Self {
            extent: ranges.iter().map(|range| range.end).max().unwrap_or(0),
            total,
            signature: Signature::count(total).counts(&counts),
            ranges,
        }
    }

    /// The number of blocks.
    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    /// Whether there are no blocks.
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// Where a block lies. Panics if there is no such block.
    pub fn range(&self, block: usize) -> Range<usize> {
        self.ranges[block].clone()
    }

    /// Where each block lies.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        self.ranges.iter().cloned()
    }

    /// The length of the shortest buffer that holds every block.
    pub fn extent(&self) -> usize {
        self.extent
    }

    /// The signature of a call in which every rank must give these counts.
    pub(crate) fn signature(&self) -> Signature {
        self.signature
    }
}

impl Default for Counts {
    fn default() -> Self {
        Self::of(Arc::default())
    }
}

impl FromIterator<usize> for Counts {
    fn from_iter<I: IntoIterator<Item = usize>>(counts: I) -> Self {
        Self::new(counts)
    }
}

impl std::fmt::Debug for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Counts({:?})", self.ranges)
    }
}

/// The blocks of a plain call, or of its `v` form.
#[derive(Clone, Copy)]
pub(crate) enum Blocks<'a> {
    /// Each has this length.
    Even(usize),
    Uneven(&'a Counts),
}

impl Blocks<'_> {
    #[inline(always)]
    pub fn range(self, block: usize) -> Range<usize> {
        match self {
            Self::Even(count) => block * count..(block + 1) * count,
            Self::Uneven(counts) => counts.range(block),
        }
    }

    /// Two different blocks of a buffer.
    #[inline(always)]
    pub fn pair_of(self, buffer: SliceMut<'_>, [first, second]: [usize; 2]) -> [SliceMut<'_>; 2] {
        let cut = |low: Range<usize>, high: Range<usize>| {
            let (below, high) = buffer.split_at(high.end).0.split_at(high.start);
            (below.split_at(low.end).0.split_at(low.start).1, high)
        };
        let (first, second) = (self.range(first), self.range(second));
        if first.end <= second.start {
            cut(first, second).into()
        } else {
            let (second, first) = cut(second, first);
            [first, second]
        }
    }

    /// The elements in all `blocks` of them.
    #[inline(always)]
    pub fn total(self, blocks: usize) -> usize {
        match self {
            Self::Even(count) => count * blocks,
            Self::Uneven(counts) => counts.total,
        }
    }
}

/// `rank`, which is less than twice `size`, on a circle of `size` ranks.
#[inline(always)]
pub(super) fn wrap(rank: usize, size: usize) -> usize {
    if rank < size { rank } else { rank - size }
}

/// The other ranks, going round from the one after `rank`.
#[inline(always)]
pub(super) fn others(rank: usize, size: usize) -> impl DoubleEndedIterator<Item = usize> {
    (rank + 1..rank + size).map(move |peer| wrap(peer, size))
}
