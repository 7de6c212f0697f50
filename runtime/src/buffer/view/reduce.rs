//! Reducing a run of elements into selected places.
//!
//! A cheap op runs a typed loop over the places. A costly one gains more from its vector kernel than
//! two copies cost, so its places are gathered into a block, reduced there and put back.

use std::ops::Range;

use super::Selection;
use super::copy::{BLOCK_BYTES, Block, LINE, copy_each};
use super::rounds::{Indices, Round};
use super::selection::{Axis, Layout, Piece};
use crate::buffer::Scratch;
use crate::op::{Kernels, Reduction};
use crate::transport::prefetch;

/// From this many bytes, a run is reduced where it lies, by a call of the kernel.
const LONG_RUN: usize = align_of::<Block>();
/// Fewer elements than this fill no vector.
const FEWEST_GATHERED: usize = 3;

/// The quads in the widest vector.
const LANES: usize = 8;

/// A buffer that is being reduced into. Whoever makes one promises what [`Selection::scatter_reduce`]
/// asks, for every place and operand that its methods are given.
#[derive(Clone, Copy)]
struct Target<'a> {
    op: Kernels<'a>,
    base: *mut u8,
    size: usize,
}

impl Target<'_> {
    unsafe fn in_place(self, place: usize, from: *const u8, count: usize) {
        // SAFETY: the promise of `Target`.
        unsafe {
            let place = self.base.add(place * self.size);
            self.op.run(place, place, from, count);
        }
    }

    /// The piece fits a block, and repeats no place.
    unsafe fn gathered(self, piece: Piece<'_>, from: *const u8) {
        // The operands may be in another core's cache, and the kernel would ask for a few at a time.
        (0..piece.len() * self.size)
            .step_by(LINE)
            .for_each(|at| prefetch::to_read(from.wrapping_add(at)));
        let mut block = Block::new();
        let block = block.start();
        // SAFETY: the promise of `Target`. The block is aligned, and filled before it is read.
        unsafe {
            piece.copy::<true>(self.op.element, self.base, block);
            self.op.run(block, block, from, piece.len());
            piece.copy::<false>(self.op.element, block, self.base);
        }
    }

    unsafe fn runs(self, start: usize, run: usize, row: Axis, from: *const u8) {
        let Axis { count, stride } = row;
        let bytes = run * self.size;
        // SAFETY: the promise of `Target`. Runs that are gathered do not overlap, and fit a block.
        unsafe {
            match self.op.scattered() {
                Some(loops) if bytes < LONG_RUN => loops.runs(
                    self.op,
                    self.base.add(start * self.size),
                    [run, stride, count],
                    from,
                ),
                _ if bytes >= LONG_RUN || stride < run || count < FEWEST_GATHERED => (0..count)
                    .for_each(|at| self.in_place(start + at * stride, from.add(at * bytes), run)),
                _ => {
                    let most = BLOCK_BYTES / bytes;
                    for at in (0..count).step_by(most) {
                        let row = Axis { count: most.min(count - at), stride };
                        let piece = Piece::Runs { start: start + at * stride, run, row };
                        self.gathered(piece, from.add(at * bytes));
                    }
                }
            }
        }
    }

    /// `from` holds the operands of the positions `range`.
    unsafe fn in_rounds(self, indices: &Indices, range: Range<usize>, from: *const u8) {
        let (most, skipped) = (BLOCK_BYTES / self.size, range.start);
        // SAFETY: the promise of `Target`. A round lies inside `range` and repeats no place.
        indices.rounds(range, |round| unsafe {
            match round {
                Round::Range(positions) => {
                    let chunks = indices.list[positions.clone()].chunks(most);
                    for (chunk, position) in chunks.zip(positions.step_by(most)) {
                        let operands = from.add((position - skipped) * self.size);
                        self.gathered(Piece::Indexed(chunk), operands);
                    }
                }
                Round::Rest { first, offsets } => {
                    for at in offsets.iter().map(|&offset| first + usize::from(offset)) {
                        self.in_place(indices.list[at], from.add((at - skipped) * self.size), 1);
                    }
                }
                Round::Picked { first, offsets } => {
                    for chunk in offsets.chunks(most) {
                        let positions = chunk.iter().map(|&offset| first + usize::from(offset));
                        self.picked(positions.map(|at| (indices.list[at], at - skipped)), from);
                    }
                }
            }
        });
    }

    /// Each pair is a place and the position of its operand. They fit a block, and repeat no place.
    #[inline(always)]
    unsafe fn picked(
        self,
        pairs: impl ExactSizeIterator<Item = (usize, usize)> + Clone,
        from: *const u8,
    ) {
        let Self { op, base, size } = self;
        let count = pairs.len();
        let (mut own, mut operands) = (Block::new(), Block::new());
        let (own, operands) = (own.start(), operands.start());
        // SAFETY: the promise of `Target`. The blocks are aligned, and filled before they are read.
        unsafe {
            if count < FEWEST_GATHERED {
                return pairs.for_each(|(place, at)| self.in_place(place, from.add(at * size), 1));
            }
            let slots = pairs.map(|(place, at)| (place * size, at * size)).zip((0..).step_by(size));
            copy_each(op.element, 1, (base, own), slots.clone().map(|(pair, to)| (pair.0, to)));
            copy_each(
                op.element,
                1,
                (from, operands),
                slots.clone().map(|(pair, to)| (pair.1, to)),
            );
            // Copies of the first pair fill the last vector, which is quicker than a scalar end.
            let filled =
                if op.batched && count % LANES > 1 { count.next_multiple_of(LANES) } else { count };
            let filled = filled.min(BLOCK_BYTES / size);
            for block in [own, operands] {
                copy_each(op.element, 1, (block, block), (count..filled).map(|at| (0, at * size)));
            }
            op.run(own, own, operands, filled);
            copy_each(op.element, 1, (own, base), slots.map(|(pair, slot)| (slot, pair.0)));
        }
    }
}

impl Selection {
    /// Computes `base[place] = op(base[place], from[i])` for the positions `range`, in order.
    ///
    /// # Safety
    ///
    /// As for [`scatter`](Self::scatter), and the selected places hold values. `range` is whole rows.
    pub(crate) unsafe fn scatter_reduce(
        &self,
        op: &Reduction,
        base: *mut u8,
        range: Range<usize>,
        from: *const u8,
    ) {
        let size = op.element.size;
        if op.width > 1 {
            // SAFETY: the caller's promise.
            unsafe { self.reduce_rows(op, base, range, from, None) };
        } else if size > 0 {
            // SAFETY: the caller's promise is that of `Target`.
            op.with_kernels(|op| unsafe {
                self.reduce_into(Target { op, base, size }, range, from)
            });
        }
    }

    /// Gathers one row after another, reduces it and puts it back.
    unsafe fn reduce_rows(
        &self,
        op: &Reduction,
        base: *mut u8,
        range: Range<usize>,
        from: *const u8,
        before: Option<*mut u8>,
    ) {
        let (element, first) = (op.element, range.start);
        assert!(range.len().is_multiple_of(op.width), "a call has split a row");
        let room = Scratch::for_elements(element, op.width).expect("there is memory for one row");
        let row = room.start();
        // SAFETY: the promise of `scatter_reduce` or `fetch_reduce`, and each row lies inside `range`.
        op.with_kernels(|op| unsafe {
            for start in range.step_by(op.width) {
                let (positions, offset) = (start..start + op.width, (start - first) * element.size);
                if let Some(before) = before {
                    self.gather(element, base, positions.clone(), before.add(offset));
                }
                self.gather(element, base, positions.clone(), row);
                op.run(row, row, from.add(offset), op.width);
                self.scatter(element, base, positions, row);
            }
        });
    }

    unsafe fn reduce_into(&self, target: Target<'_>, range: Range<usize>, from: *const u8) {
        let Target { op, base, size } = target;
        // SAFETY: the promise of `Target`; a piece lies inside `range`.
        self.pieces(range.clone(), |at, piece| unsafe {
            match (piece, op.scattered(), &self.layout) {
                (Piece::Runs { start, run, row }, ..) => {
                    target.runs(start, run, row, from.add(at * size))
                }
                (Piece::Indexed(list), Some(loops), _) => loops.indexed(op, base, list, from),
                (_, None, Layout::Indexed(indices)) if size < LONG_RUN => {
                    target.in_rounds(indices, range.clone(), from)
                }
                (Piece::Indexed(list), ..) => (list.iter().enumerate())
                    .for_each(|(at, &place)| target.in_place(place, from.add(at * size), 1)),
            }
        });
    }

    /// As [`scatter_reduce`](Self::scatter_reduce), and copies to `before` the value that each
    /// operand met.
    ///
    /// # Safety
    ///
    /// As for `scatter_reduce`. `before` is aligned, apart from both, and has room for `range.len()`.
    pub(crate) unsafe fn fetch_reduce(
        &self,
        op: &Reduction,
        base: *mut u8,
        range: Range<usize>,
        from: *const u8,
        before: *mut u8,
    ) {
        if op.width > 1 {
            // SAFETY: the caller's promise.
            return unsafe { self.reduce_rows(op, base, range, from, Some(before)) };
        }
        let (size, first) = (op.element.size, range.start);
        // SAFETY: the caller's promise; `part` lies inside `range`.
        let step = |part: Range<usize>| unsafe {
            let offset = (part.start - first) * size;
            self.gather(op.element, base, part.clone(), before.add(offset));
            self.scatter_reduce(op, base, part, from.add(offset));
        };
        // SAFETY: the caller's promise; `position` lies inside `range`.
        let one = |position: usize| unsafe {
            let (place, offset) = (self.place(position), (position - first) * size);
            let offsets = std::iter::once((place * size, offset));
            copy_each(op.element, 1, (base, before), offsets);
            op.run(base.add(place * size), base.add(place * size), from.add(offset), 1);
        };
        assert!(range.end <= self.len());
        match &self.layout {
            Layout::Grid { run, row, .. } if row.count == 1 || row.stride >= *run => step(range),
            Layout::Grid { .. } => range.for_each(one),
            Layout::Indexed(indices) => indices.rounds(range, |round| match round {
                Round::Range(part) => step(part),
                Round::Picked { first, offsets } | Round::Rest { first, offsets } => {
                    offsets.iter().for_each(|&offset| one(first + usize::from(offset)))
                }
            }),
        }
    }
}
