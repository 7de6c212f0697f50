//! The compile-time checks that make an op total. Each `const fn` runs in the op's summary, so its
//! panic is a compile error. Its token ties the check to the type of the operation that needs it.

use std::iter::{Rev, StepBy};
use std::marker::PhantomData;

use super::range::{Range, Term};
use super::{Fractional, Integer, Number};
use crate::element::Reducible;
use crate::op::rows::MAX_WIDTH;

/// The most iterations of one loop.
const MAX_TURNS: i128 = 1 << 24;
/// The most bytes in an array that an op makes, because it lives on the stack.
const MAX_ARRAY_BYTES: usize = 1 << 18;

/// A check has passed, for an array, a divisor or a counter of type `T`.
#[derive(Clone, Copy)]
pub struct Proof<T>(PhantomData<T>);

impl<T> Proof<T> {
    /// The placeholder in the body that runs. The real check is in the summary's copy of the body.
    pub const IN_SUMMARY: Self = Self(PhantomData);
}

/// An index is below `N`.
pub(super) type InRange<const N: usize> = Proof<[(); N]>;

/// Proves an index.
#[track_caller]
pub const fn in_range<const N: usize>(index: &Term) -> InRange<N> {
    const FIX: &str = ": test it first with `if`, or use `get_or(index, fallback)` to read and \
                       `set_or_skip(index, value)` to write";
    let range = index.range(Range::of_type(usize::SHAPE));
    if range.is_empty() || (range.low >= 0 && range.high < N as i128) {
        return Proof(PhantomData);
    }
    let message = Message::new("the array's length is ").number(N as u128);
    if range.high >= isize::MAX as i128 {
        message.text(", and this index may be out of range").text(FIX).fail()
    }
    message.text(", and this index may reach ").number(range.high as u128).text(FIX).fail()
}

/// Proves a divisor.
#[track_caller]
pub const fn nonzero<T: Number>(divisor: &Term) -> Proof<T> {
    if let all @ Some(_) = Range::of_type(T::SHAPE) {
        let range = divisor.range(all);
        assert!(
            range.low > 0 || range.high < 0 || range.is_empty(),
            "this integer divisor may be zero: use `div_or(divisor, fallback)` or `rem_or`"
        );
    }
    Proof(PhantomData)
}

/// Admits a divisor that is proved.
#[inline(always)]
pub fn divisor<T>(value: T, _: Proof<T>) -> T {
    value
}

/// A type whose division needs no proof.
#[diagnostic::on_unimplemented(
    message = "dividing by this `{Self}` could panic, if it is an integer zero",
    label = "may be zero",
    note = "write `x.div_or(y, fallback)` or `x.rem_or(y, fallback)`, or test `y != 0` first"
)]
pub trait AnyDivisor {}

#[diagnostic::do_not_recommend]
impl<T: Fractional> AnyDivisor for T {}

/// Admits a divisor of which nothing is known.
#[inline(always)]
pub fn any_divisor<T: AnyDivisor>(value: T) -> T {
    value
}

/// Proves a loop's ends.
#[track_caller]
pub const fn bounded<T: Integer>(start: &Term, end: &Term) -> Proof<T> {
    if turns(start, end, Range::of_type(T::SHAPE)) > MAX_TURNS {
        Message::new("a loop needs a constant bound of at most ")
            .number(MAX_TURNS as u128)
            .text(" turns: write `0..LIMIT` and `break` when done, or `0..n.min(LIMIT)`")
            .fail()
    }
    Proof(PhantomData)
}

/// Proves the ends of a loop whose length depends on the width of the rows.
#[track_caller]
pub const fn bounded_by_width<T: Integer>(start: &Term, end: &Term) -> Proof<T> {
    assert!(
        turns(start, end, Range::of_type(T::SHAPE)) <= 32 * MAX_WIDTH as i128,
        "this loop may run for more than 32 turns for each item of a row: \
         nest two loops, or write `0..n.min(row.len())`"
    );
    Proof(PhantomData)
}

/// The most that `end` can exceed `start`.
pub(super) const fn turns(start: &Term, end: &Term, all: Option<Range>) -> i128 {
    let (start, end) = (start.range(all), end.range(all));
    match end.high {
        _ if start.is_empty() || end.is_empty() || end.high < start.low => 0,
        i128::MAX => i128::MAX,
        high => high.saturating_sub(start.low),
    }
}

/// `start..end` and `start..=end`
#[inline(always)]
pub fn range<T, R: std::ops::RangeBounds<T>>(range: R, _: Proof<T>) -> R {
    range
}

/// Proves a loop's step.
#[track_caller]
pub const fn step(step: &Term) -> Proof<usize> {
    let least = step.range(Range::of_type(usize::SHAPE)).low;
    assert!(least > 0, "this step may be zero: use a positive constant, or `step.max(1)`");
    Proof(PhantomData)
}

/// `source.step_by(step)`
#[inline(always)]
pub fn stepped<I: Iterator>(source: I, step: usize, _: Proof<usize>) -> StepBy<I> {
    source.step_by(Ord::max(step, 1))
}

/// `source.rev()`
#[inline(always)]
pub fn reversed<I: DoubleEndedIterator>(source: I) -> Rev<I> {
    source.rev()
}

/// Proves an array's size.
#[track_caller]
pub const fn small<A>() -> Proof<A> {
    if size_of::<A>() > MAX_ARRAY_BYTES {
        Message::new("this array of ")
            .number(size_of::<A>() as u128)
            .text(" bytes could overflow the stack: an op's arrays have at most ")
            .number(MAX_ARRAY_BYTES as u128)
            .fail()
    }
    Proof(PhantomData)
}

/// A constant can't use `format!`.
struct Message {
    bytes: [u8; 256],
    len: usize,
}

impl Message {
    const fn new(text: &str) -> Self {
        Self { bytes: [0; 256], len: 0 }.text(text)
    }

    const fn text(mut self, text: &str) -> Self {
        let free = self.bytes.split_at_mut(self.len).1;
        free.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        self.len += text.len();
        self
    }

    const fn number(self, number: u128) -> Self {
        let mut message = if number < 10 { self } else { self.number(number / 10) };
        message.bytes[message.len] = b'0' + (number % 10) as u8;
        message.len += 1;
        message
    }

    #[track_caller]
    const fn fail(self) -> ! {
        match std::str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => panic!("{}", text),
            Err(_) => unreachable!(),
        }
    }
}
