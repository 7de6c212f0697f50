//! Ops that keep one whole operand, chosen by its keys.

use std::hint::select_unpredictable;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};

use num_complex::Complex;

use super::{Each, Law, Laws, Max, MaxLoc, Min, MinLoc, Op, PartVisitor, Parts, Plan};
use crate::element::{Contest, End, Fingerprint, KeyVisitor, Loc, Loser, Real, Reducible};

/// The keys by which the op `By` chooses between two elements.
///
/// # Safety
///
/// Unless `PAYLOAD` is true, the keys must cover every leaf.
pub unsafe trait Keys<By>: Reducible {
    /// Some field is not a key.
    const PAYLOAD: bool;

    /// Identifies the keys, their order and their ends.
    const KEYS: Fingerprint;

    /// Visits the keys, the most significant first.
    ///
    /// # Safety
    ///
    /// The visitor was made for elements of this type.
    unsafe fn visit_keys(visitor: &mut impl KeyVisitor);
}

/// Keeps the operand whose keys win, and the earlier one if all tie.
#[derive(Clone, Copy)]
pub struct Choose<By>(PhantomData<By>);

// SAFETY: comparing and selecting are pure and total.
unsafe impl<T: Keys<By>, By: Copy + Send + Sync + 'static> Op<T> for Choose<By> {
    // When all keys tie, the operands' order decides which payload survives.
    const LAWS: Laws = Laws {
        associative: Law::Exact,
        commutative: if T::PAYLOAD { Law::Unclaimed } else { Law::Exact },
    };
    const FINGERPRINT: Fingerprint = T::KEYS;

    #[inline(always)]
    fn apply(earlier: T, later: T) -> T {
        let mut contest = Contest::new(&earlier, &later);
        // SAFETY: the contest is between elements of this type.
        unsafe { T::visit_keys(&mut contest) };
        select_unpredictable(contest.outcome.later_wins, later, earlier)
    }

    fn identity() -> Option<T> {
        let mut loser = Loser(MaybeUninit::<T>::uninit());
        // SAFETY: the visitor holds an element of this type, and with no payload it writes it all.
        (!T::PAYLOAD).then(|| unsafe {
            T::visit_keys(&mut loser);
            loser.0.assume_init()
        })
    }
}

macro_rules! extremes {
    ($($end:ident $located:ident,)*) => {$(
        // SAFETY: the one key is the whole element.
        unsafe impl<T: Reducible> Keys<$end> for T {
            const PAYLOAD: bool = false;
            const KEYS: Fingerprint = Fingerprint::of(stringify!($end));

            #[inline(always)]
            unsafe fn visit_keys(visitor: &mut impl KeyVisitor) {
                // SAFETY: an element lies at its own start.
                unsafe { visitor.key::<T>(0, End::$end) }
            }
        }

        // SAFETY: both fields are keys.
        unsafe impl<V: Reducible, I: Reducible> Keys<$located> for Loc<V, I> {
            const PAYLOAD: bool = false;
            const KEYS: Fingerprint = Fingerprint::of(stringify!($located));

            #[inline(always)]
            unsafe fn visit_keys(visitor: &mut impl KeyVisitor) {
                // SAFETY: these are the two fields.
                unsafe {
                    visitor.key::<V>(offset_of!(Self, value), End::$end);
                    visitor.key::<I>(offset_of!(Self, index), End::Min);
                }
            }
        }

        chosen_whole!([V: Reducible, I: Reducible] Loc<V, I>, $located);
        chosen_whole!([F: Real] Complex<F>, $end);
    )*};
}

/// Makes a built-in op choose between whole elements, and not work field by field.
macro_rules! chosen_whole {
    ([$($parameters:tt)*] $element:ty, $op:ident) => {
        // SAFETY: the one part is the whole element.
        unsafe impl<$($parameters)*> Parts<Each<$op>> for $element {
            const PLAN: Plan = Plan::of::<Self, Choose<$op>>();

            #[inline(always)]
            unsafe fn visit_parts(visitor: &mut impl PartVisitor) {
                // SAFETY: an element lies at its own start.
                unsafe { visitor.part::<Self, Choose<$op>>(0) }
            }
        }
    };
}

extremes! {
    Min MinLoc,
    Max MaxLoc,
}
