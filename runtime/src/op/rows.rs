//! Ops on rows, whose width is known only at run time.

use super::lang::{Pool, Row};
use super::moves::copy;
use super::{Laws, Op, OpValue, vector};
use crate::element::{Fingerprint, Reducible, at_every_level};

/// An op from `reduce_op!` whose operands are `[T]`. It is also an [`Op`] on arrays of any length.
///
/// # Safety
///
/// `apply_to_rows` is pure and total. So no row outlives it, but for its result.
#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "`{Self}` is not an op on rows of `{T}`")]
pub unsafe trait RowOp<T: Reducible>: Op<[T; 1]> {
    /// Whether it writes to the items of its earlier and of its later operand.
    const WRITES: [bool; 2];

    fn apply_to_rows(&self, earlier: Row<T>, later: Row<T>) -> Row<T>;

    /// [`Op::apply`] on arrays.
    #[inline]
    fn apply_to_arrays<const N: usize>(&self, mut earlier: [T; N], later: [T; N]) -> [T; N] {
        let out = &raw mut earlier;
        // SAFETY: both are values, and apart.
        unsafe { self.kernel_on_arrays(out, out, &later, 1) };
        earlier
    }

    /// # Safety
    ///
    /// As for [`Op::kernel`].
    #[inline]
    unsafe fn kernel_on_arrays<const N: usize>(
        &self,
        out: *mut [T; N],
        earlier: *const [T; N],
        later: *const [T; N],
        count: usize,
    ) {
        const { assert!(N <= MAX_WIDTH, "a row has at most 2^31 elements") };
        // SAFETY: a run of arrays is a run of rows.
        unsafe { reduce_rows::<T, Self>(self, out.cast(), earlier.cast(), later.cast(), count, N) }
    }
}

/// The most elements in a row. The proofs of an op's loops rest on it.
pub(crate) const MAX_WIDTH: usize = 1 << 31;

/// Whether the width is allowed, and `count` elements are so many rows.
#[inline(always)]
pub(crate) fn is_whole_rows(count: usize, width: usize) -> bool {
    width == 1 || (1..=MAX_WIDTH).contains(&width) && count.is_multiple_of(width)
}

/// An op on rows, together with their width. The op's `rows(width)` method makes one.
///
/// A *row* is a slice of elements whose length is chosen at run time. An op works on rows if
/// [`reduce_op!`](crate::reduce_op) declares its operands as `[T]`. A call cuts its buffers into
/// rows of `width` elements, and passes the op one whole row of each operand at a time. Counts and
/// offsets are still in elements.
///
/// ```
/// use reducible::{reduce_local, reduce_op};
///
/// reduce_op! {
///     /// Keeps the row whose first number is greater.
///     op Better(a: [f64], b: [f64]) { if b[0] > a[0] { b } else { a } }
/// }
///
/// let mut best = [1.0, 10.0, 5.0, 50.0];
/// reduce_local(&mut best, &[2.0, 20.0, 3.0, 30.0], Better.rows(2))?;
/// assert_eq!(best, [2.0, 20.0, 5.0, 50.0]);
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// A call fails with [`InvalidArgument`](crate::Error::InvalidArgument) if a count is not a
/// multiple of the width, or if the width is not from 1 to 2<sup>31</sup>.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows<O> {
    /// The op.
    pub op: O,
    /// The elements in a row.
    pub width: usize,
}

#[doc(hidden)]
impl<O: OpValue> OpValue for Rows<O> {
    type Parameters = (O::Parameters, usize);
    const HAS_ROWS: bool = true;

    #[inline(always)]
    fn parameters(&self) -> Self::Parameters {
        (self.op.parameters(), self.width)
    }

    #[inline(always)]
    fn from_parameters((parameters, width): Self::Parameters) -> Self {
        Self { op: O::from_parameters(parameters), width }
    }

    #[inline(always)]
    fn row_width(&self) -> usize {
        self.width
    }
}

// SAFETY: the op is pure and total. No call reaches `apply`, since they all look at `HAS_ROWS`.
unsafe impl<T: Reducible, O: RowOp<T>> Op<T> for Rows<O> {
    const LAWS: Laws = O::LAWS;
    const FINGERPRINT: Fingerprint = Fingerprint::of("Rows").part(O::FINGERPRINT);
    const COSTLY: bool = O::COSTLY;
    const FLOATS: bool = O::FLOATS;

    fn apply(&self, earlier: T, later: T) -> T {
        self.op.apply([earlier], [later])[0]
    }

    #[inline]
    unsafe fn kernel(&self, out: *mut T, earlier: *const T, later: *const T, count: usize) {
        let Self { op, width } = self;
        assert!(is_whole_rows(count, *width), "a call has split a row");
        // SAFETY: the same contract, and the runs are so many whole rows.
        unsafe { reduce_rows::<T, O>(op, out, earlier, later, count / width, *width) }
    }
}

/// # Safety
///
/// As for [`each_row`].
#[inline(always)]
unsafe fn reduce_rows<T: Reducible, O: RowOp<T>>(
    op: &O,
    out: *mut T,
    earlier: *const T,
    later: *const T,
    rows: usize,
    width: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if !(const { T::SHAPE.has_quad } && vector::run_rows(op, out, earlier, later, rows, width))
        {
            each_row::<T, O>(op, out, earlier, later, rows, width);
        }
    }
}

at_every_level! {
    /// # Safety
    ///
    /// As for [`Op::kernel`], on runs of `rows * width` elements.
    unsafe fn each_row[T: Reducible, O: RowOp<T>][T, O](
        op: &O,
        out: *mut T,
        earlier: *const T,
        later: *const T,
        rows: usize,
        width: usize,
    ) {
        if width == 0 || size_of::<T>() == 0 {
            return;
        }
        // An operand that the op writes to lives in the output, unless the other operand does. A
        // write would also reach the padding, which must stay as it is.
        let works_in_place = |side: usize, other: *const T| O::WRITES[side] && other != out && !T::SHAPE.padded;
        let first = works_in_place(0, later);
        let second = works_in_place(1, earlier) && !first;
        let pool = Pool::default();
        for start in (0..rows).map(|row| row * width) {
            // SAFETY: the row is inside all three runs, and the pool outlives it. At most one operand
            // is in the output, and then the other is not.
            unsafe {
                let out = out.add(start);
                let operand = |input: *const T, is_in_output: bool| {
                    if is_in_output {
                        copy(out, input.add(start), width);
                        Row::writable(out, width, &pool)
                    } else {
                        Row::lent(input.add(start), width, &pool)
                    }
                };
                let result = op.apply_to_rows(operand(earlier, first), operand(later, second));
                copy(out, result.start(), width);
            }
        }
    }
}
