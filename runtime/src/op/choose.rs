//! Ops that keep one whole operand, chosen by its keys.

use std::hint::select_unpredictable;
use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};

use num_complex::Complex;

use super::moves::copy;
use super::parts::whole;
use super::plan::LARGE_FIELD;
use super::{Law, Laws, Max, MaxLoc, Min, MinLoc, Op};
use crate::element::{
    Contest, End, Fingerprint, KeyVisitor, Loc, Loser, Outcome, Real, Reducible, at_every_level,
};

/// How many comparisons are made before their winners are copied.
const OUTCOMES: usize = 256;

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

super::parameters::no_parameters!([By: Copy] Choose<By> = Self(PhantomData));

// SAFETY: comparing and selecting are pure and total, and the kernel keeps the same operand.
unsafe impl<T: Keys<By>, By: Copy + Send + Sync + 'static> Op<T> for Choose<By> {
    // When all keys tie, the operands' order decides which payload survives.
    const LAWS: Laws = Laws {
        associative: Law::Exact,
        commutative: if T::PAYLOAD { Law::Unclaimed } else { Law::Exact },
    };
    const FINGERPRINT: Fingerprint = T::KEYS;

    #[inline(always)]
    fn apply(&self, earlier: T, later: T) -> T {
        *select_unpredictable(contest::<T, By>(&earlier, &later).later_wins(), &later, &earlier)
    }

    fn identity() -> Option<T> {
        let mut loser = Loser(MaybeUninit::<T>::uninit());
        // SAFETY: the visitor holds an element of this type, and with no payload it writes it all.
        (!T::PAYLOAD).then(|| unsafe {
            T::visit_keys(&mut loser);
            loser.0.assume_init()
        })
    }

    #[inline]
    unsafe fn kernel(&self, out: *mut T, earlier: *const T, later: *const T, count: usize) {
        // SAFETY: the same contract.
        unsafe {
            if count == 1 {
                // In a fold the holder usually stays, and a branch then skips the store.
                if contest::<T, By>(&*earlier, &*later).later_wins() {
                    copy(out, later, 1);
                } else {
                    copy(out, earlier, 1);
                }
            } else if const { size_of::<T>() > 0 } {
                compare_then_copy::<T, By>(out, earlier, later, count);
            }
        }
    }
}

#[inline(always)]
fn contest<T: Keys<By>, By>(earlier: &T, later: &T) -> Outcome {
    let mut contest = ByKeys(Contest::new(earlier, later));
    // SAFETY: the contest is between elements of this type.
    unsafe { T::visit_keys(&mut contest) };
    contest.0.outcome
}

/// A contest that compiles only if each key has an order.
struct ByKeys<'a, T>(Contest<'a, T>);

impl<T> KeyVisitor for ByKeys<'_, T> {
    #[inline(always)]
    unsafe fn key<K: Reducible>(&mut self, offset: usize, end: End) {
        const {
            if let Some(reason) = K::SHAPE.no_order {
                panic!("{}", reason);
            }
        }
        // SAFETY: the same contract.
        unsafe { self.0.key::<K>(offset, end) }
    }
}

/// Copies the winner to `out`.
///
/// # Safety
///
/// As for [`Op::kernel`], with a count of 1.
#[inline(always)]
unsafe fn keep<T: Reducible>(out: *mut T, earlier: *const T, later: *const T, outcome: Outcome) {
    let winner = select_unpredictable(outcome.later_wins(), later, earlier);
    // SAFETY: the caller's promise. A small winner, which may be `out`, goes through a local.
    unsafe {
        if const { size_of::<T>() < LARGE_FIELD } {
            T::copy_leaves(&winner.read(), out);
        } else {
            copy(out, winner, 1);
        }
    }
}

at_every_level! {
    /// Two loops for each block, because the comparisons vectorise only when they are alone: the
    /// compiler gives up on stores to fields of mixed widths. Neither loop branches on the data.
    ///
    /// # Safety
    ///
    /// As for [`Op::kernel`].
    unsafe fn compare_then_copy[T: Keys<By>, By][T, By](
        out: *mut T,
        earlier: *const T,
        later: *const T,
        count: usize,
    ) {
        let mut outcomes = [MaybeUninit::<Outcome>::uninit(); OUTCOMES];
        let mut start = 0;
        while start < count {
            let outcomes = &mut outcomes[..(count - start).min(OUTCOMES)];
            // SAFETY: each `at` is inside the runs, and the first loop fills `outcomes`.
            unsafe {
                for (index, outcome) in outcomes.iter_mut().enumerate() {
                    let at = start + index;
                    outcome.write(contest::<T, By>(&*earlier.add(at), &*later.add(at)));
                }
                for (index, outcome) in outcomes.iter().enumerate() {
                    let at = start + index;
                    keep(out.add(at), earlier.add(at), later.add(at), outcome.assume_init());
                }
            }
            start += outcomes.len();
        }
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

        whole!([V: Reducible, I: Reducible] Loc<V, I>, $located => Choose<$located>);
        whole!([F: Real] Complex<F>, $end => Choose<$end>);
    )*};
}

extremes! {
    Min MinLoc,
    Max MaxLoc,
}
