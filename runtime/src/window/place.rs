//! Where in a rank's memory a one-sided call goes.

use std::ops::Range;

use super::gate::Footprint;
use crate::Reducible;
use crate::buffer::Selection;

/// Names memory that a rank has [attached](super::Window::attach) to a window. It is an element, so
/// that its owner can send it to the ranks that need it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reducible)]
pub struct Region {
    pub(super) number: u64,
    pub(super) len: usize,
    pub(super) rank: usize,
    pub(super) window: u64,
}

impl Default for Region {
    /// A region that no call accepts, to fill a buffer with.
    fn default() -> Self {
        Self { number: u64::MAX, len: 0, rank: usize::MAX, window: u64::MAX }
    }
}

impl Region {
    /// The number of its elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

/// Where in a rank's window a call goes.
///
/// | Type | Meaning |
/// |---|---|
/// | `usize` | One run of elements from this offset, as long as the call's data |
/// | `&`[`Selection`] | Those places, of which there must be as many as the data has |
/// | `(`[`Region`]`, usize)`, `(Region, &Selection)` | The same in attached memory |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a place in a window",
    note = "pass an offset as a `usize`, a `&Selection`, or a pair of a `Region` and one of those"
)]
pub trait Place {
    #[doc(hidden)]
    fn parts(&self) -> (Option<&Region>, Places<'_>);
}

/// A run from an offset, or selected places.
#[derive(Clone, Copy)]
pub enum Places<'a> {
    From(usize),
    Selected(&'a Selection),
}

impl Place for usize {
    #[inline(always)]
    fn parts(&self) -> (Option<&Region>, Places<'_>) {
        (None, Places::From(*self))
    }
}

impl Place for &Selection {
    #[inline(always)]
    fn parts(&self) -> (Option<&Region>, Places<'_>) {
        (None, Places::Selected(self))
    }
}

impl Place for (Region, usize) {
    #[inline(always)]
    fn parts(&self) -> (Option<&Region>, Places<'_>) {
        (Some(&self.0), Places::From(self.1))
    }
}

impl Place for (Region, &Selection) {
    #[inline(always)]
    fn parts(&self) -> (Option<&Region>, Places<'_>) {
        (Some(&self.0), Places::Selected(self.1))
    }
}

/// Places in one region of a pane.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub region: u64,
    pub places: Places<'a>,
}

impl<'a> Spot<'a> {
    /// The elements at some positions. Their end must not overflow.
    #[inline]
    pub fn footprint(self, positions: Range<usize>, writes: bool) -> Footprint<'a> {
        let (span, scattered) = match self.places {
            Places::From(offset) => (offset + positions.start..offset + positions.end, None),
            Places::Selected(selection) => (selection.extent(), Some((selection, positions))),
        };
        Footprint { region: self.region, span, scattered, writes }
    }
}
