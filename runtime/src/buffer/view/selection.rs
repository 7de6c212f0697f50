//! Which elements of a buffer a call uses, and in what order.

use std::ops::Range;
use std::sync::Arc;

use super::View;
use super::rounds::Indices;
use crate::Result;
use crate::error::error;

/// A list of places in a buffer, counted in elements. It stands in for MPI's derived datatypes.
///
/// It belongs to no buffer and no element type, and a clone is cheap. [`of`](Self::of) pairs it with
/// a buffer, and a one-sided call takes it as the place in a window. The two ends of a transfer need
/// not select alike. A place may occur more than once: it is then sent each time, and receives or
/// reduces each element in turn.
///
/// ```
/// use reducible::{Selection, Sum};
///
/// # reducible::threads(2, |world| {
/// if world.rank() == 0 {
///     let matrix = [1, 2, 3, 4, 5, 6]; // three rows of two
///     let last_column = Selection::strided(1, 3, 2)?;
///     world.send(&last_column.of(&matrix), 1, 0)?;
/// } else {
///     let mut totals = [0, 0];
///     let places = Selection::indexed([1, 0, 1])?;
///     world.recv_reduce(&mut places.of(&mut totals), 0, 0, Sum)?;
///     assert_eq!(totals, [4, 2 + 6]);
/// }
/// # Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
#[doc(alias = "MPI_Datatype")]
pub struct Selection {
    len: usize,
    /// Holds every place. Unchecked access rests on it.
    span: Range<usize>,
    pub(super) layout: Layout,
}

#[derive(Clone)]
pub(super) enum Layout {
    /// From the start of the span: runs of `run` elements along `row`, for each point of `outer`,
    /// whose first axis varies fastest. Rows never overlap each other, unless the grid is [an
    /// array's](Selection::of_array).
    Grid {
        run: usize,
        row: Axis,
        outer: Option<Arc<[Axis]>>,
    },
    Indexed(Arc<Indices>),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub count: usize,
    pub stride: usize,
}

/// Consecutive places of a selection, in a form that one loop handles.
#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Runs { start: usize, run: usize, row: Axis },
    Indexed(&'a [usize]),
}

impl Piece<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Runs { run, row, .. } => run * row.count,
            Self::Indexed(indices) => indices.len(),
        }
    }
}

impl Axis {
    const ONCE: Self = Self { count: 1, stride: 0 };
}

impl Selection {
    /// The places `start..start + count`.
    #[doc(alias = "MPI_Type_contiguous")]
    pub fn contiguous(start: usize, count: usize) -> Result<Self> {
        Self::grid(start, count, &[]).ok_or_else(|| {
            error!(Limit, "Selection::contiguous: {count} elements from {start} overflow a usize")
        })
    }

    /// `count` places, `stride` apart, from `start`: a column of a matrix, say.
    pub fn strided(start: usize, count: usize, stride: usize) -> Result<Self> {
        Self::grid(start, 1, &[Axis { count, stride }]).ok_or_else(|| {
            error!(
                Limit,
                "Selection::strided: {count} elements {stride} apart from {start} overflow a usize"
            )
        })
    }

    /// `count` blocks of `block_len` places, whose starts are `stride` apart, from `start`.
    #[doc(alias = "MPI_Type_vector")]
    pub fn blocks(start: usize, count: usize, block_len: usize, stride: usize) -> Result<Self> {
        Self::grid(start, block_len, &[Axis { count, stride }]).ok_or_else(|| {
            error!(
                Limit,
                "Selection::blocks: {count} blocks of {block_len} elements, {stride} apart from \
                 {start}, overflow a usize"
            )
        })
    }

    /// The box `ranges` of an array of the given `shape`, in which the last index varies fastest.
    /// For an array in Fortran's order, reverse both.
    ///
    /// ```
    /// let face = reducible::Selection::subarray(&[4, 3, 2], &[1..3, 0..3, 1..2])?;
    /// assert!(face.places().eq([7, 9, 11, 13, 15, 17]));
    /// # reducible::Result::<()>::Ok(())
    /// ```
    #[doc(alias = "MPI_Type_create_subarray")]
    pub fn subarray(shape: &[usize], ranges: &[Range<usize>]) -> Result<Self> {
        let fits = |(range, &len): (&Range<usize>, _)| range.start <= range.end && range.end <= len;
        if shape.len() != ranges.len() || !ranges.iter().zip(shape).all(fits) {
            return Err(error!(
                InvalidArgument,
                "Selection::subarray: {ranges:?} is not a box in an array of shape {shape:?}"
            ));
        }
        let build = || {
            let (mut start, mut stride, mut axes) = (0usize, 1usize, Vec::new());
            for (range, &len) in ranges.iter().zip(shape).rev() {
                axes.push(Axis { count: range.len(), stride });
                start = start.checked_add(range.start.checked_mul(stride)?)?;
                stride = stride.checked_mul(len)?;
            }
            Self::grid(start, 1, &axes)
        };
        build().ok_or_else(|| {
            error!(Limit, "Selection::subarray: an array of shape {shape:?} overflows a usize")
        })
    }

    /// The places `indices`, in that order.
    #[doc(alias = "MPI_Type_indexed", alias = "MPI_Type_create_indexed_block")]
    pub fn indexed(indices: impl Into<Vec<usize>>) -> Result<Self> {
        let indices: Vec<usize> = indices.into();
        let (low, high) =
            indices.iter().fold((usize::MAX, 0), |(low, high), &at| (low.min(at), high.max(at)));
        let end = high
            .checked_add(1)
            .ok_or_else(|| error!(Limit, "Selection::indexed: no buffer has an index {high}"))?;
        let step = match indices[..] {
            [first, second, ..] => second.saturating_sub(first),
            _ => 1,
        };
        if indices.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(step)) {
            return Self::strided(low, indices.len(), step);
        }
        let len = indices.len();
        Ok(Self { len, span: low..end, layout: Layout::Indexed(Arc::new(Indices::new(indices))) })
    }

    /// Gives `None` on overflow, or if rows overlap.
    pub(super) fn grid(start: usize, run: usize, axes: &[Axis]) -> Option<Self> {
        Self::merged::<false>(start, run, axes.iter().copied())
    }

    /// The places of an array with these axes, the fastest first. Its rows may interleave, as a transposed
    /// array's do, so it serves only as a call's own buffer and never as places in a window.
    #[cfg(feature = "ndarray")]
    #[inline(always)]
    pub(super) fn of_array(axes: impl Iterator<Item = Axis> + Clone) -> Self {
        Self::merged::<true>(0, 1, axes).expect("an array's length and offsets fit an isize")
    }

    /// Merges the axes that continue each other.
    #[inline(always)]
    fn merged<const MAY_INTERLEAVE: bool>(
        start: usize,
        mut run: usize,
        axes: impl Iterator<Item = Axis> + Clone,
    ) -> Option<Self> {
        if run == 0 || axes.clone().any(|axis| axis.count == 0) {
            let layout = Layout::Grid { run: 0, row: Axis::ONCE, outer: None };
            return Some(Self { len: 0, span: 0..0, layout });
        }
        let (mut len, mut reach) = (run, run);
        let (mut row, mut outer) = (None::<Axis>, Vec::new());
        for axis in axes.filter(|axis| axis.count > 1) {
            len = len.checked_mul(axis.count)?;
            match outer.last_mut().or(row.as_mut()) {
                None if axis.stride == run => run = len,
                None => row = Some(axis),
                Some(_) if !MAY_INTERLEAVE && axis.stride < reach => return None,
                Some(last) if last.stride.checked_mul(last.count) == Some(axis.stride) => {
                    last.count *= axis.count
                }
                Some(_) => outer.push(axis),
            }
            reach = reach.checked_add(axis.stride.checked_mul(axis.count - 1)?)?;
        }
        let outer = (!outer.is_empty()).then(|| outer.into());
        let layout = Layout::Grid { run, row: row.unwrap_or(Axis::ONCE), outer };
        Some(Self { len, span: start..start.checked_add(reach)?, layout })
    }

    /// The view of these places in `buffer`, which may be borrowed, owned or lent. The call that
    /// takes the view checks that they lie inside it.
    pub fn of<B>(&self, buffer: B) -> View<B> {
        View { buffer, selection: self.clone() }
    }

    /// The number of places, repeats included.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no places.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The least range that holds every place. A buffer needs `extent().end` elements.
    #[inline]
    #[doc(alias = "MPI_Type_get_true_extent")]
    pub fn extent(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The places, in order.
    pub fn places(&self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.len).map(|position| self.place(position))
    }

    /// The place at a position below `len`.
    #[inline]
    pub(crate) fn place(&self, position: usize) -> usize {
        match &self.layout {
            Layout::Indexed(indices) => indices.list[position],
            Layout::Grid { run, row, outer } => {
                let runs = position / run;
                self.row_start(outer, runs / row.count)
                    + runs % row.count * row.stride
                    + position % run
            }
        }
    }

    /// Visits the places at the positions `range`, as runs: a start and a length.
    #[inline]
    pub(crate) fn each_run(&self, range: Range<usize>, mut visit: impl FnMut(usize, usize)) {
        self.pieces(range, |_, piece| match piece {
            Piece::Runs { start, run, row } => {
                (0..row.count).for_each(|at| visit(start + at * row.stride, run))
            }
            Piece::Indexed(places) => places.iter().for_each(|&place| visit(place, 1)),
        });
    }

    /// The length of its runs.
    pub(crate) fn run_len(&self) -> usize {
        if let Layout::Grid { run, .. } = self.layout { run } else { 1 }
    }

    fn row_start(&self, outer: &Option<Arc<[Axis]>>, mut row: usize) -> usize {
        outer.as_deref().unwrap_or(&[]).iter().fold(self.span.start, |start, axis| {
            let along = row % axis.count;
            row /= axis.count;
            start + along * axis.stride
        })
    }

    /// Its places, if they are one run.
    #[inline]
    pub(crate) fn as_range(&self) -> Option<Range<usize>> {
        matches!(self.layout, Layout::Grid { run, .. } if run == self.len).then(|| self.extent())
    }

    /// Checks that every place lies in `what`, which has `len` elements of `size` bytes, and that
    /// the selected bytes can be counted.
    #[inline]
    pub(crate) fn check(
        &self,
        call: &impl std::fmt::Display,
        what: &str,
        len: usize,
        size: usize,
    ) -> Result<()> {
        if self.span.end > len {
            let last = self.span.end - 1;
            return Err(error!(
                InvalidArgument,
                "{call}: the selection reaches index {last}, but {what} has {len} elements"
            ));
        }
        if self.len.saturating_mul(size) > isize::MAX as usize {
            let count = self.len;
            return Err(error!(
                Limit,
                "{call}: {count} elements of {size} bytes overflow an isize"
            ));
        }
        Ok(())
    }

    /// Visits the places at the positions `range`. Each piece comes with its offset in `range`.
    #[inline]
    pub(super) fn pieces(&self, range: Range<usize>, mut visit: impl FnMut(usize, Piece<'_>)) {
        assert!(range.start <= range.end && range.end <= self.len);
        let (run, row, outer) = match &self.layout {
            Layout::Indexed(indices) => return visit(0, Piece::Indexed(&indices.list[range])),
            Layout::Grid { run, row, outer } => (*run, *row, outer),
        };
        let mut position = range.start;
        while position < range.end {
            let (runs, inside, left) = (position / run, position % run, range.end - position);
            let along = runs % row.count;
            let start = self.row_start(outer, runs / row.count) + along * row.stride + inside;
            let piece = if inside > 0 || left < run {
                Piece::Runs { start, run: left.min(run - inside), row: Axis::ONCE }
            } else {
                let count = (left / run).min(row.count - along);
                Piece::Runs { start, run, row: Axis { count, ..row } }
            };
            visit(position - range.start, piece);
            position += piece.len();
        }
    }

    /// False if each place is known to come once.
    pub(crate) fn may_repeat(&self) -> bool {
        match self.layout {
            Layout::Grid { run, row, .. } => row.count > 1 && row.stride < run,
            Layout::Indexed(_) => true,
        }
    }
}

impl std::fmt::Debug for Selection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Selection({} places in {:?})", self.len, self.span)
    }
}
