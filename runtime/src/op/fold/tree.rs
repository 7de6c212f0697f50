//! The tree over a run of leaves, one level at a time.
//!
//! Combining neighbours in pairs, and letting an odd last one pass, gives the contract's tree. A whole
//! level would not fit in cache, so the tree is walked depth first, a row of subtrees at a step:
//!
//! ```text
//! height 2      ▪▪▪▪            a row: the totals of its two children's rows, in pairs
//! height 1  ▪▪▪▪    ▪▪▪▪
//! leaves  ········ ········
//! ```

use std::mem::{self, MaybeUninit};
use std::ops::Range;

use super::{Leaves, pairs};
use crate::element::Reducible;
use crate::op::Op;

/// Long enough to amortise a kernel call, and short enough for the L1 cache.
const ROW_BYTES: usize = 2048;

/// The leaves of a tree that is written out in full.
const FEW: usize = 8;

/// Room for the rows of a short fold, which an allocation would slow.
#[repr(align(64))]
struct Room(MaybeUninit<[u8; 8 * ROW_BYTES]>);

/// The elements in a row: a power of two.
const fn row<T>() -> usize {
    let fitting = ROW_BYTES / if size_of::<T>() == 0 { 1 } else { size_of::<T>() };
    1 << (fitting | 1).ilog2()
}

/// Up to this many are combined one by one, which beats calling a kernel for each level.
const fn short<T: Reducible, O: Op<T>>() -> usize {
    if row::<T>() < FEW {
        1
    } else if O::COSTLY || size_of::<T>() > 16 {
        FEW
    } else {
        FEW * FEW
    }
}

/// The total of the leaves in `range`, unless it is empty.
#[inline]
pub fn total<T: Reducible, O: Op<T>>(
    leaves: &impl Leaves<T>,
    range: Range<usize>,
    op: &O,
) -> Option<T> {
    match range.len() {
        0 => None,
        count if count == 1 || size_of::<T>() == 0 => Some(leaves.at(range.start)),
        count if count <= short::<T, O>() => Some(short_run(leaves, range, op)),
        _ => Some(many(leaves, range, op)),
    }
}

#[inline]
fn short_run<T: Reducible, O: Op<T>>(leaves: &impl Leaves<T>, range: Range<usize>, op: &O) -> T {
    one_by_one(leaves.run(range, &mut [MaybeUninit::uninit(); FEW * FEW]), op)
}

/// The tree over 1 to `FEW`² values.
#[inline]
fn one_by_one<T: Reducible, O: Op<T>>(values: &[T], op: &O) -> T {
    if values.len() <= FEW || const { short::<T, O>() <= FEW } {
        return few(values, op);
    }
    let (blocks, rest) = values.as_chunks::<FEW>();
    let mut totals = [if rest.is_empty() { values[0] } else { few(rest, op) }; FEW];
    totals.iter_mut().zip(blocks).for_each(|(total, block)| *total = few(block, op));
    few(&totals[..values.len().div_ceil(FEW)], op)
}

/// The tree over 1 to `FEW` values.
#[inline(always)]
fn few<T: Reducible, O: Op<T>>(values: &[T], op: &O) -> T {
    let (first, rest) = values.split_at(values.len().min(4));
    let first = up_to_four(first, op);
    if rest.is_empty() { first } else { op.apply(first, up_to_four(rest, op)) }
}

#[inline(always)]
fn up_to_four<T: Reducible, O: Op<T>>(values: &[T], op: &O) -> T {
    let [a, b, ref rest @ ..] = *values else { return values[0] };
    let pair = op.apply(a, b);
    match *rest {
        [] => pair,
        [c] => op.apply(pair, c),
        [c, d, ..] => op.apply(pair, op.apply(c, d)),
    }
}

#[inline(never)]
fn many<T: Reducible, O: Op<T>>(leaves: &impl Leaves<T>, range: Range<usize>, op: &O) -> T {
    let row = row::<T>();
    let height = range.len().div_ceil(row).next_power_of_two().ilog2().max(1);
    // The top row, a spare one, and two for each level below.
    let needed = (2 + 2 * height as usize) * row;
    let (mut stack, mut heap) = (Room(MaybeUninit::uninit()), Vec::<T>::new());
    let room =
        if needed * size_of::<T>() <= size_of::<Room>() && align_of::<T>() <= align_of::<Room>() {
            // SAFETY: it is large enough and aligned, as just checked, and need hold no values.
            unsafe { std::slice::from_raw_parts_mut(stack.0.as_mut_ptr().cast(), needed) }
        } else {
            heap.reserve_exact(needed + align_of::<Room>());
            let room = heap.spare_capacity_mut();
            let skipped = room.as_ptr().align_offset(align_of::<Room>());
            &mut room[if skipped < align_of::<Room>() { skipped } else { 0 }..]
        };
    let (spare, room) = room.split_at_mut(row);
    let (mut top, mut below) = room.split_at_mut(row);
    let mut count = Walk { leaves, op, spare }.fill(range, height, top, below);
    loop {
        // SAFETY: `fill` or `combine` has just written that many.
        let totals = unsafe { top[..count].assume_init_ref() };
        if count == 1 {
            return totals[0];
        } else if count <= short::<T, O>() {
            return one_by_one(totals, op);
        }
        count = pairs::combine(op, totals, &mut below[..count.div_ceil(2)], spare).len();
        mem::swap(&mut top, &mut below);
    }
}

struct Walk<'a, T, L, O> {
    leaves: &'a L,
    op: &'a O,
    spare: &'a mut [MaybeUninit<T>],
}

impl<T: Reducible, L: Leaves<T>, O: Op<T>> Walk<'_, T, L, O> {
    /// Writes the total of each 2^`height` leaves to the start of `out`, and returns how many: a row at most.
    fn fill(
        &mut self,
        range: Range<usize>,
        height: u32,
        out: &mut [MaybeUninit<T>],
        room: &mut [MaybeUninit<T>],
    ) -> usize {
        let (children, room) = room.split_at_mut(2 * row::<T>());
        let children = if height == 1 {
            self.leaves.run(range, children)
        } else {
            let middle = range.start + range.len().min(row::<T>() << (height - 1));
            let mut count = self.fill(range.start..middle, height - 1, children, room);
            if middle < range.end {
                count += self.fill(middle..range.end, height - 1, &mut children[count..], room);
            }
            // SAFETY: the calls wrote that many, one after the other.
            unsafe { children[..count].assume_init_ref() }
        };
        pairs::combine(self.op, children, &mut out[..children.len().div_ceil(2)], self.spare).len()
    }
}
