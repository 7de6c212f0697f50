//! Ranks and tags as point-to-point calls take them.

/// The wildcard, for the source or the tag of a receive or a probe.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "MPI_ANY_SOURCE", alias = "MPI_ANY_TAG")]
pub struct Any;

/// A number that a program chooses to tell its messages apart.
pub type Tag = u32;

/// Where a message goes. Pass a `usize`, or an `Option<usize>` whose `None` is the null rank
/// (`MPI_PROC_NULL`). A send to the null rank does nothing.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "MPI_PROC_NULL")]
pub struct Destination(pub(super) Option<usize>);

/// Where a message comes from. Pass a `usize`, [`Any`], or an `Option<usize>` whose `None` is the
/// null rank. A receive from the null rank returns at once, and leaves the buffer unchanged.
#[derive(Clone, Copy, Debug)]
pub struct Source(pub(super) Origin);

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    Rank(usize),
    Any,
    Null,
}

/// Which tag a receive accepts: a [`Tag`], or [`Any`].
#[derive(Clone, Copy, Debug)]
pub struct TagPattern(pub(super) Option<Tag>);

macro_rules! conversions {
    ($($target:ident from $from:ty: |$value:pat_param| $inner:expr;)*) => {$(
        impl From<$from> for $target {
            #[inline]
            fn from($value: $from) -> Self {
                Self($inner)
            }
        }
    )*};
}

conversions! {
    Destination from usize: |rank| Some(rank);
    Destination from Option<usize>: |rank| rank;
    Source from usize: |rank| Origin::Rank(rank);
    Source from Option<usize>: |rank| rank.map_or(Origin::Null, Origin::Rank);
    Source from Any: |_| Origin::Any;
    TagPattern from Tag: |tag| Some(tag);
    TagPattern from Any: |_| None;
}
