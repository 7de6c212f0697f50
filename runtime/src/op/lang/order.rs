//! The language's two orders: that of `<`, and that of `Min` and `Max`, in which NaN wins.

use super::Number;
use super::value::{Equal, seal};
use crate::element::{End, Outcome, Reducible};

/// The operands of `<` and of `wins_max`.
#[diagnostic::on_unimplemented(
    message = "an op can't order `{Self}`",
    label = "not a number, a `bool` or a tuple of them",
    note = "an op never runs a type's own `PartialOrd`: compare its fields, as in \
            `(a.x, a.y) < (b.x, b.y)`",
    note = "a type parameter needs a bound, such as `Number`"
)]
pub trait Order: Equal {
    hidden! {
        fn less(x: Self, y: Self) -> bool;
        fn at_most(x: Self, y: Self) -> bool;
        fn outcome(earlier: Self, later: Self, end: End) -> Outcome;
    }
}

#[diagnostic::do_not_recommend]
impl<T: Number> Order for T {
    inlined! {
        fn less(x: T, y: T) -> bool { T::op_lt(x, y) }
        fn at_most(x: T, y: T) -> bool { T::op_le(x, y) }
        fn outcome(earlier: T, later: T, end: End) -> Outcome { T::contest(&earlier, &later, end) }
    }
}

#[diagnostic::do_not_recommend]
impl Order for bool {
    inlined! {
        fn less(x: Self, y: Self) -> bool { !x & y }
        fn at_most(x: Self, y: Self) -> bool { !x | y }
        fn outcome(earlier: Self, later: Self, end: End) -> Outcome {
            Self::contest(&earlier, &later, end)
        }
    }
}

/// Implements the comparisons for a tuple, and for each shorter one. The parts are listed from the
/// last, which is the order in which a tie hands the answer on.
macro_rules! tuples {
    () => {};
    ($last:ident $at:tt $(, $part:ident $index:tt)*) => {
        tuples!(@reverse [$last] [$($part)*] $last $at $(, $part $index)*);
        tuples!($($part $index),*);
    };
    (@reverse [$($done:ident)*] [$next:ident $($rest:ident)*] $($parts:tt)*) => {
        tuples!(@reverse [$next $($done)*] [$($rest)*] $($parts)*);
    };
    (@reverse [$($all:ident)*] [] $last:ident $at:tt $(, $part:ident $index:tt)*) => {
        impl<$($all: Equal),*> seal::BuiltIn for ($($all,)*) {}

        #[diagnostic::do_not_recommend]
        impl<$($all: Equal),*> Equal for ($($all,)*) {
            inlined! {
                fn equal(x: Self, y: Self) -> bool {
                    $last::equal(x.$at, y.$at) $(& $part::equal(x.$index, y.$index))*
                }
            }
        }

        #[diagnostic::do_not_recommend]
        #[allow(clippy::let_and_return)]
        impl<$($all: Order),*> Order for ($($all,)*) {
            inlined! {
                fn less(x: Self, y: Self) -> bool {
                    let answer = $last::less(x.$at, y.$at);
                    $(let answer = unless_tied(x.$index, y.$index, answer);)*
                    answer
                }
                fn at_most(x: Self, y: Self) -> bool {
                    let answer = $last::at_most(x.$at, y.$at);
                    $(let answer = unless_tied(x.$index, y.$index, answer);)*
                    answer
                }
                fn outcome(earlier: Self, later: Self, end: End) -> Outcome {
                    let answer = $last::outcome(earlier.$at, later.$at, end);
                    $(let answer = $part::outcome(earlier.$index, later.$index, end).then(answer);)*
                    answer
                }
            }
        }
    };
}

tuples!(L 11, K 10, J 9, I 8, H 7, G 6, F 5, E 4, D 3, C 2, B 1, A 0);

/// `x < y`, or `rest` if they are equal.
#[inline(always)]
fn unless_tied<T: Order>(x: T, y: T, rest: bool) -> bool {
    T::less(x, y) | (T::equal(x, y) & rest)
}

/// `x < y`
#[inline(always)]
pub fn lt<T: Order>(x: T, y: T) -> bool {
    T::less(x, y)
}

/// `x <= y`
#[inline(always)]
pub fn le<T: Order>(x: T, y: T) -> bool {
    T::at_most(x, y)
}

/// `x > y`
#[inline(always)]
pub fn gt<T: Order>(x: T, y: T) -> bool {
    T::less(y, x)
}

/// `x >= y`
#[inline(always)]
pub fn ge<T: Order>(x: T, y: T) -> bool {
    T::at_most(y, x)
}

/// `x.wins_max(y)`
#[inline(always)]
pub fn wins_max<T: Order>(x: T, y: T) -> bool {
    T::outcome(y, x, End::Max).later_wins()
}

/// `x.wins_min(y)`
#[inline(always)]
pub fn wins_min<T: Order>(x: T, y: T) -> bool {
    T::outcome(y, x, End::Min).later_wins()
}

/// `x.ties(y)`
#[inline(always)]
pub fn ties<T: Order>(x: T, y: T) -> bool {
    !wins_max(x, y) & !wins_max(y, x)
}
