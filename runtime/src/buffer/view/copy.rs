//! Copying between selected places and a run of elements.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Selection;
use super::selection::Piece;
use crate::element::ElementType;

pub(super) const LINE: usize = 64;
pub(super) const BLOCK_BYTES: usize = 4096;

/// Room on the stack for elements that are no longer than its alignment.
#[repr(align(256))]
pub(super) struct Block(MaybeUninit<[u8; BLOCK_BYTES]>);

impl Block {
    pub fn new() -> Self {
        Self(MaybeUninit::uninit())
    }

    pub fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

/// Copies `run` elements from `from` to `to` for each pair of byte offsets, and zeroes the padding.
///
/// # Safety
///
/// Each pair names two aligned, disjoint runs: the first holds values, and the second is writable.
#[inline(always)]
pub(super) unsafe fn copy_each(
    element: &ElementType,
    run: usize,
    (from, to): (*const u8, *mut u8),
    offsets: impl Iterator<Item = (usize, usize)>,
) {
    // A constant length makes each copy a move or two in place of a call.
    macro_rules! by_length {
        ($($bytes:literal)*) => {
            match run * element.size {
                _ if element.shape.padded => offsets
                    .for_each(|(a, b)| element.copy_zeroing_padding(from.add(a), to.add(b), run)),
                $($bytes => offsets
                    .for_each(|(a, b)| to.add(b).copy_from_nonoverlapping(from.add(a), $bytes)),)*
                bytes => offsets
                    .for_each(|(a, b)| to.add(b).copy_from_nonoverlapping(from.add(a), bytes)),
            }
        };
    }
    // SAFETY: the caller's promise.
    unsafe { by_length!(1 2 4 8 12 16 24 32 48 64) }
}

impl Piece<'_> {
    /// Copies the places to a run if `GATHER`, and a run to the places otherwise.
    ///
    /// # Safety
    ///
    /// As for [`Selection::gather`] or [`Selection::scatter`].
    #[inline(never)]
    pub(super) unsafe fn copy<const GATHER: bool>(
        self,
        element: &ElementType,
        from: *const u8,
        to: *mut u8,
    ) {
        let size = element.size;
        let pair = |place: usize, position: usize| {
            if GATHER { (place * size, position * size) } else { (position * size, place * size) }
        };
        // SAFETY: the caller's promise covers every place and position.
        unsafe {
            match self {
                Self::Runs { start, run, row } => {
                    let offsets = (0..row.count).map(|at| pair(start + at * row.stride, at * run));
                    copy_each(element, run, (from, to), offsets);
                }
                Self::Indexed(indices) => {
                    let offsets = indices.iter().enumerate().map(|(at, &index)| pair(index, at));
                    copy_each(element, 1, (from, to), offsets);
                }
            }
        }
    }
}

impl Selection {
    /// Copies the elements at the positions `range` of the selection to `to`, and zeroes the padding.
    ///
    /// # Safety
    ///
    /// `base` is an aligned buffer that covers the extent, and whose selected places hold values that
    /// nothing changes meanwhile. `to` is aligned, apart from it, and has room for `range.len()`.
    pub(crate) unsafe fn gather(
        &self,
        element: &ElementType,
        base: *const u8,
        range: Range<usize>,
        to: *mut u8,
    ) {
        // SAFETY: the caller's promise; a piece lies inside `range`.
        self.pieces(range, |at, piece| unsafe {
            piece.copy::<true>(element, base, to.add(at * element.size));
        });
    }

    /// As [`gather`](Self::gather), into memory that another core has read. Stores wait there for
    /// their cache lines, so short ones go to a block first, and on from it in whole lines.
    ///
    /// # Safety
    ///
    /// As for `gather`.
    pub(crate) unsafe fn gather_for_peer(
        &self,
        element: &ElementType,
        base: *const u8,
        range: Range<usize>,
        to: *mut u8,
    ) {
        let (run, size) = (self.run_len(), element.size);
        // SAFETY: the caller's promise. A part fits the block, which is aligned for short elements.
        unsafe {
            if !(1..LINE).contains(&(run * size)) || range.len() * size <= LINE {
                return self.gather(element, base, range, to);
            }
            let (mut block, most) = (Block::new(), BLOCK_BYTES / size);
            for first in range.clone().step_by(most) {
                let count = most.min(range.end - first);
                self.gather(element, base, first..first + count, block.start());
                to.add((first - range.start) * size)
                    .copy_from_nonoverlapping(block.start(), count * size);
            }
        }
    }

    /// Copies `from` to the positions `range` of the selection, in order, and zeroes the padding.
    ///
    /// # Safety
    ///
    /// `base` is an aligned buffer that covers the extent, and whose selected places nothing else
    /// touches meanwhile. `from` is an aligned run of `range.len()` values, apart from it.
    pub(crate) unsafe fn scatter(
        &self,
        element: &ElementType,
        base: *mut u8,
        range: Range<usize>,
        from: *const u8,
    ) {
        // SAFETY: the caller's promise; a piece lies inside `range`.
        self.pieces(range, |at, piece| unsafe {
            piece.copy::<false>(element, from.add(at * element.size), base);
        });
    }
}
