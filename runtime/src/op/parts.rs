//! Ops that work field by field: the built-in ops on arrays and structs, and `Fieldwise`.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::builtin::*;
use super::{Lanes, Laws, Op, Plan, columns, kernel};
use crate::element::{Fingerprint, Reducible, read_field, write_field};

/// The rules that give every field the op `O`.
pub struct Each<O>(PhantomData<O>);

/// Something done to each part of an element, and the op that reduces it.
pub trait PartVisitor {
    /// Visits the `F` that lies `offset` bytes into the element, which `O` reduces.
    ///
    /// # Safety
    ///
    /// The element that the visitor was made for has such a field.
    unsafe fn part<F: Reducible, O: Op<F>>(&mut self, offset: usize);
}

/// An element that `Rules` splits into parts, each with an op. `Rules` is [`Each`] or `Fieldwise`.
///
/// # Safety
///
/// The parts must cover every leaf once, and `PLAN` must be made from the same parts.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no rules for `Fieldwise`",
    label = "has no rules",
    note = "derive `Reducible` on a struct and give each field a rule, such as `#[reduce(sum)]`"
)]
pub unsafe trait Parts<Rules>: Reducible {
    /// The constants of the op on the whole element.
    const PLAN: Plan;

    /// Visits every part.
    ///
    /// # Safety
    ///
    /// The visitor was made for elements of this type.
    unsafe fn visit_parts(visitor: &mut impl PartVisitor);

    /// The kernel of `O`, the op that applies these rules.
    ///
    /// # Safety
    ///
    /// As for [`Op::kernel`].
    #[inline]
    unsafe fn kernel<O: Op<Self>>(
        out: *mut Self,
        earlier: *const Self,
        later: *const Self,
        count: usize,
    ) {
        // SAFETY: the same contract. With lanes, an element is a row of aligned, equal leaves.
        unsafe {
            if const { Self::PLAN.lanes.is_some() } {
                if let Some(Lanes { kernel, size, .. }) = const { Self::PLAN.lanes } {
                    let lanes = count * (size_of::<Self>() / size);
                    kernel(out.cast(), earlier.cast(), later.cast(), lanes);
                }
            } else if const { Self::PLAN.one_part } {
                Self::visit_parts(&mut Delegate { out, earlier, later, count });
            } else if const { Self::PLAN.batched } {
                columns::by_column::<Self, Rules>(out, earlier, later, count);
            } else {
                kernel::elementwise::<Self, O>(out, earlier, later, count);
            }
        }
    }
}

macro_rules! ops_by_parts {
    ($($(#[$attribute:meta])* $op:ident => $rules:ty,)*) => {$(
        $(#[$attribute])*
        // SAFETY: the ops on the parts are pure and total, and every kernel applies just them.
        unsafe impl<T: Parts<$rules>> Op<T> for $op {
            const LAWS: Laws = T::PLAN.laws;
            const FINGERPRINT: Fingerprint =
                Fingerprint::of(stringify!($op)).part(T::PLAN.fingerprint);
            const COSTLY: bool = T::PLAN.costly;
            const LANES: Option<Lanes> = T::PLAN.lanes;
            const BATCHED: bool = T::PLAN.batched;

            #[inline(always)]
            fn apply(earlier: T, later: T) -> T {
                let mut apply = Apply { so_far: earlier, later };
                // SAFETY: the visitor holds elements of this type.
                unsafe { T::visit_parts(&mut apply) };
                apply.so_far
            }

            fn identity() -> Option<T> {
                identity::<T, $rules>()
            }

            #[inline]
            unsafe fn kernel(out: *mut T, earlier: *const T, later: *const T, count: usize) {
                // SAFETY: the same contract.
                unsafe { T::kernel::<Self>(out, earlier, later, count) }
            }
        }
    )*};
    ($($op:ident)*) => {
        ops_by_parts!($(#[diagnostic::do_not_recommend] $op => Each<$op>,)*);
    };
}

ops_by_parts!(Sum Product Min Max MinLoc MaxLoc);
ops_by_parts!(LogicalAnd LogicalOr LogicalXor BitAnd BitOr BitXor);
ops_by_parts!(Fieldwise => Fieldwise,);

/// Passes whole runs to the kernel of the one part that has any bytes.
struct Delegate<T> {
    out: *mut T,
    earlier: *const T,
    later: *const T,
    count: usize,
}

impl<T> PartVisitor for Delegate<T> {
    #[inline(always)]
    unsafe fn part<F: Reducible, O: Op<F>>(&mut self, _offset: usize) {
        if const { size_of::<F>() > 0 } {
            // SAFETY: the plan says that a run of `T` is an aligned run of `F`.
            unsafe {
                O::kernel(self.out.cast(), self.earlier.cast(), self.later.cast(), self.count)
            }
        }
    }
}

struct Apply<T> {
    so_far: T,
    later: T,
}

impl<T> PartVisitor for Apply<T> {
    #[inline(always)]
    unsafe fn part<F: Reducible, O: Op<F>>(&mut self, offset: usize) {
        let (so_far, later) = ((&raw mut self.so_far).cast(), (&raw const self.later).cast());
        // SAFETY: both elements have this field.
        unsafe {
            let result = O::apply(read_field(so_far, offset), read_field(later, offset));
            write_field(so_far, offset, result);
        }
    }
}

/// An element has an identity if every part has one.
fn identity<T: Parts<Rules>, Rules>() -> Option<T> {
    struct Identity<T>(Option<MaybeUninit<T>>);

    impl<T> PartVisitor for Identity<T> {
        unsafe fn part<F: Reducible, O: Op<F>>(&mut self, offset: usize) {
            match (&mut self.0, O::identity()) {
                // SAFETY: the element has this field.
                (Some(whole), Some(part)) => unsafe {
                    write_field(whole.as_mut_ptr().cast(), offset, part);
                },
                _ => self.0 = None,
            }
        }
    }

    let mut identity = Identity(Some(MaybeUninit::<T>::uninit()));
    // SAFETY: the visitor holds an element of this type. If that remains, every part was written.
    unsafe {
        T::visit_parts(&mut identity);
        identity.0.map(|whole| whole.assume_init())
    }
}

/// Names the op that some rules give to the items of an array.
pub trait ItemRule {
    type Op;
}

impl<O> ItemRule for Each<O> {
    type Op = O;
}

impl ItemRule for Fieldwise {
    type Op = Self;
}

// SAFETY: the parts are the items.
unsafe impl<T: Reducible, Rules: ItemRule<Op: Op<T>>, const N: usize> Parts<Rules> for [T; N] {
    const PLAN: Plan = Plan::join::<Self>(&[Plan::of::<T, Rules::Op>()]);

    #[inline(always)]
    unsafe fn visit_parts(visitor: &mut impl PartVisitor) {
        if const { size_of::<T>() > 0 } {
            for index in 0..N {
                // SAFETY: this is an item.
                unsafe { visitor.part::<T, Rules::Op>(index * size_of::<T>()) }
            }
        }
    }

    #[inline]
    unsafe fn kernel<O>(out: *mut Self, earlier: *const Self, later: *const Self, count: usize) {
        if const { size_of::<Self>() > 0 } {
            // SAFETY: a run of arrays is a run of their items.
            unsafe { Rules::Op::kernel(out.cast(), earlier.cast(), later.cast(), count * N) }
        }
    }
}

// SAFETY: it has no leaves.
unsafe impl<T: ?Sized + Send + Sync + 'static, Rules> Parts<Rules> for PhantomData<T> {
    const PLAN: Plan = Plan::join::<Self>(&[]);

    #[inline(always)]
    unsafe fn visit_parts(_visitor: &mut impl PartVisitor) {}
}
