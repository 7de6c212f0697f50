//! Cutting a buffer into pieces, so that scratch memory stays small and stages overlap.

use std::ops::Range;

use crate::element::ElementType;

/// How many elements fit in `bytes`; at least one.
#[inline(always)]
pub(super) fn elements_in(bytes: usize, element: &ElementType) -> usize {
    bytes.checked_div(element.size).map_or(usize::MAX, |count| count.max(1))
}

/// `0..count` in pieces of `step`. An empty buffer is one empty piece, so that ranks still meet and
/// compare their calls.
#[inline(always)]
pub(super) fn chunks(count: usize, step: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let first = 0..step.min(count);
    std::iter::successors(Some(first), move |last| {
        (last.end < count).then(|| last.end..last.end + step.min(count - last.end))
    })
}
