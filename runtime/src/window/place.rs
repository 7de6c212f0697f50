//! Where a one-sided call goes: to which rank, and where in its memory.

use std::ops::Range;

use super::stripes::Footprint;
use crate::buffer::Selection;
use crate::comm::Identity;
use crate::{Reducible, Result};

/// A handle to memory that a rank has [attached](super::Window::attach) to a window. It is an
/// element, so its owner can send it to the ranks that need it. It is valid only for that window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reducible)]
pub struct Region {
    pub(super) number: u64,
    pub(super) len: usize,
    pub(super) rank: usize,
    pub(super) window: Identity,
}

impl Default for Region {
    /// A placeholder for filling a receive buffer. No call accepts it.
    fn default() -> Self {
        let window = Identity { serial: 0, key: 0, nonce: 0 };
        Self { number: u64::MAX, len: 0, rank: usize::MAX, window }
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

/// The target of a one-sided call: a `usize`, or an `Option<usize>` whose `None` is the null rank.
/// A call on the null rank does nothing, and leaves its buffers unchanged.
///
/// This trait is sealed: it can't be implemented outside this crate.
///
/// ```
/// reducible::threads(3, |world| {
///     let line = world.cartesian(&[3], &[false])?.expect("every rank is in the grid");
///     let (_, right) = line.shift(0, 1)?; // `None` on the last rank
///     let mut ghost = line.window(vec![-1])?;
///     ghost.fence(|epoch| epoch.put(&[line.rank() as i32], right, 0))?;
///     assert_eq!(ghost.local()?[0], line.rank() as i32 - 1);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a rank",
    note = "pass a `usize`, or an `Option<usize>` whose `None` is the null rank"
)]
pub trait TargetRank: Copy + sealed::Sealed {
    /// What a call that returns one element gives: `T`, or an `Option<T>` that is `None` for the null
    /// rank.
    type Fetched<T>;

    #[doc(hidden)]
    fn rank(self) -> Option<usize>;

    #[doc(hidden)]
    fn fetch<T>(self, from: impl FnOnce(usize) -> Result<T>) -> Result<Self::Fetched<T>>;
}

mod sealed {
    use super::{Region, Selection};

    pub trait Sealed {}

    impl Sealed for usize {}
    impl Sealed for Option<usize> {}
    impl Sealed for &Selection {}
    impl Sealed for (Region, usize) {}
    impl Sealed for (Region, &Selection) {}
}

impl TargetRank for usize {
    type Fetched<T> = T;

    #[inline(always)]
    fn rank(self) -> Option<usize> {
        Some(self)
    }

    #[inline(always)]
    fn fetch<T>(self, from: impl FnOnce(usize) -> Result<T>) -> Result<T> {
        from(self)
    }
}

impl TargetRank for Option<usize> {
    type Fetched<T> = Option<T>;

    #[inline(always)]
    fn rank(self) -> Option<usize> {
        self
    }

    #[inline(always)]
    fn fetch<T>(self, from: impl FnOnce(usize) -> Result<T>) -> Result<Option<T>> {
        self.map(from).transpose()
    }
}

/// Which elements of the target's window a one-sided call accesses. It replaces MPI's target
/// displacement and target datatype.
///
/// | Type | Meaning |
/// |---|---|
/// | `usize` | Consecutive elements from this offset, as many as the call's data has |
/// | `&`[`Selection`] | The selected elements, which must be as many as the data has |
/// | `(`[`Region`]`, usize)`, `(Region, &Selection)` | The same, in attached memory |
///
/// This trait is sealed: it can't be implemented outside this crate.
///
/// ```
/// reducible::threads(1, |world| {
///     let mut window = world.window(vec![0; 5])?;
///     let every_other = reducible::Selection::strided(0, 3, 2)?; // start, count, stride
///     window.fence(|epoch| epoch.put(&[1, 2, 3], 0, &every_other))?;
///     assert_eq!(window.local()?[..], [1, 0, 2, 0, 3]);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a place in a window",
    note = "pass an offset as a `usize`, a `&Selection`, or a pair of a `Region` and one of those"
)]
pub trait Place: sealed::Sealed {
    #[doc(hidden)]
    fn parts(&self) -> (Option<&Region>, Places<'_>);
}

/// A rank, and the parts of a [`Place`] in its window.
pub type Destination<'a> = (usize, (Option<&'a Region>, Places<'a>));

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

/// Places in one region of a target.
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
