//! Ops that work field by field: the built-in ops and `Fieldwise`.

use std::marker::PhantomData;
use std::mem::{MaybeUninit, offset_of};

use super::builtin::*;
use super::{Lanes, Laws, Op, Plan, columns, kernel, unit};
use crate::element::{Fingerprint, Reducible, for_each_tuple, read_field, write_field};

/// The `Way` of a built-in op: every field gets the same op.
pub struct Each;

/// The `Way` of `Fieldwise`: every field gets its own rule.
pub struct ByRules;

/// No type implements this. The derive requires it for each built-in op that an element rules out,
/// so that the error names the op to use instead.
///
/// # Safety
///
/// Nothing may implement it.
#[diagnostic::on_unimplemented(
    message = "`{O}` would break the meaning of `{Self}`: reduce it with `{Instead}`",
    label = "would treat each field alone",
    note = "the fields of `{Self}` have a meaning only together",
    note = "in a struct that holds one, give that field the rule `{Instead}`, and use `Fieldwise`"
)]
pub unsafe trait KeepsMeaning<O, Instead> {}

/// Something done to each part of an element, and the op that reduces it.
pub trait PartVisitor {
    /// Visits the `F` that lies `offset` bytes into the element, which `O` reduces.
    ///
    /// # Safety
    ///
    /// The element that the visitor was made for has such a field.
    unsafe fn part<F: Reducible, O: Op<F>>(&mut self, offset: usize);
}

/// An element that `O` splits into parts, each with an op. `Way` keeps a struct's impl for every
/// built-in op apart from its impl for `Fieldwise`.
///
/// # Safety
///
/// The parts must cover every leaf once, `PLAN` must be made from the same parts, and an override
/// must give what the default would.
#[diagnostic::on_unimplemented(
    message = "`{O}` is not an op on `{Self}`",
    label = "can't reduce `{Self}`",
    note = "`Sum` and `Product` need numbers, and the bit and logical ops integers or `bool`",
    note = "`Fieldwise` needs a derived struct whose fields have rules, such as `#[reduce(sum)]`",
    note = "use an op that suits every field, or define one with `reduce_op!`"
)]
pub unsafe trait Parts<O, Way = Each>: Reducible {
    /// The constants of the op on the whole element.
    #[doc(hidden)]
    const PLAN: Plan;

    /// Visits every part.
    ///
    /// # Safety
    ///
    /// The visitor was made for elements of this type.
    #[doc(hidden)]
    unsafe fn visit_parts(visitor: &mut impl PartVisitor);

    #[doc(hidden)]
    #[inline(always)]
    fn apply_by_parts(earlier: Self, later: Self) -> Self {
        let mut apply = Apply { so_far: earlier, later };
        // SAFETY: the visitor holds elements of this type.
        unsafe { Self::visit_parts(&mut apply) };
        apply.so_far
    }

    /// The kernel of `op`, which is the `O`.
    ///
    /// # Safety
    ///
    /// As for [`Op::kernel`].
    #[doc(hidden)]
    #[inline]
    unsafe fn kernel_by_parts(
        op: &impl Op<Self>,
        out: *mut Self,
        earlier: *const Self,
        later: *const Self,
        count: usize,
    ) {
        // SAFETY: the same contract. With lanes, an element is a row of aligned, equal leaves, and
        // their op has no bytes.
        unsafe {
            if const { Self::PLAN.lanes.is_some() } {
                if let Some(Lanes { kernel, size, .. }) = const { Self::PLAN.lanes } {
                    let lanes = count * (size_of::<Self>() / size);
                    kernel(std::ptr::dangling(), out.cast(), earlier.cast(), later.cast(), lanes);
                }
            } else if const { Self::PLAN.one_part } {
                Self::visit_parts(&mut Delegate { out, earlier, later, count });
            } else if const { Self::PLAN.batched } {
                columns::by_column::<Self, O, Way>(out, earlier, later, count);
            } else {
                kernel::elementwise(op, out, earlier, later, count);
            }
        }
    }
}

/// Makes a built-in op run `$by` on the whole of an element.
macro_rules! whole {
    ([$($parameters:tt)*] $element:ty, $op:ident => $by:ty) => {
        // SAFETY: the one part is the whole element, and the overrides run that part's op.
        #[diagnostic::do_not_recommend]
        unsafe impl<$($parameters)*> $crate::op::Parts<$op> for $element {
            const PLAN: $crate::op::Plan = $crate::op::Plan::of::<Self, $by>();

            #[inline(always)]
            unsafe fn visit_parts(visitor: &mut impl $crate::op::PartVisitor) {
                // SAFETY: an element lies at its own start.
                unsafe { visitor.part::<Self, $by>(0) }
            }

            #[inline(always)]
            fn apply_by_parts(earlier: Self, later: Self) -> Self {
                const { $crate::op::unit::<Self, $by>() }.apply(earlier, later)
            }

            #[inline]
            unsafe fn kernel_by_parts(
                _: &impl Op<Self>,
                out: *mut Self,
                earlier: *const Self,
                later: *const Self,
                count: usize,
            ) {
                // SAFETY: the same contract.
                unsafe { const { $crate::op::unit::<Self, $by>() }.kernel(out, earlier, later, count) }
            }
        }
    };
}

pub(super) use whole;

macro_rules! ops_by_parts {
    ($way:ident: $($op:ident)*) => {$(
        // SAFETY: the ops on the parts are pure and total, and every kernel applies just them.
        unsafe impl<T: Parts<$op, $way>> Op<T> for $op {
            const LAWS: Laws = T::PLAN.laws;
            const FINGERPRINT: Fingerprint =
                Fingerprint::of(stringify!($op)).part(T::PLAN.fingerprint);
            const COSTLY: bool = T::PLAN.costly;
            const LANES: Option<Lanes> = T::PLAN.lanes;
            const BATCHED: bool = T::PLAN.batched;
            const FLOATS: bool = T::PLAN.floats;

            #[inline(always)]
            fn apply(&self, earlier: T, later: T) -> T {
                T::apply_by_parts(earlier, later)
            }

            fn identity() -> Option<T> {
                identity::<T, $op, $way>()
            }

            #[inline]
            unsafe fn kernel(&self, out: *mut T, earlier: *const T, later: *const T, count: usize) {
                // SAFETY: the same contract.
                unsafe { T::kernel_by_parts(self, out, earlier, later, count) }
            }
        }
    )*};
}

ops_by_parts!(Each: Sum Product Min Max MinLoc MaxLoc);
ops_by_parts!(Each: LogicalAnd LogicalOr LogicalXor BitAnd BitOr BitXor);
ops_by_parts!(ByRules: Fieldwise);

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
                unit::<F, O>().kernel(
                    self.out.cast(),
                    self.earlier.cast(),
                    self.later.cast(),
                    self.count,
                )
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
            let result = const { unit::<F, O>() }
                .apply(read_field(so_far, offset), read_field(later, offset));
            write_field(so_far, offset, result);
        }
    }
}

/// An element has an identity if every part has one.
fn identity<T: Parts<O, Way>, O, Way>() -> Option<T> {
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

// SAFETY: the parts are the items.
unsafe impl<T: Reducible, O: Op<T>, Way, const N: usize> Parts<O, Way> for [T; N] {
    const PLAN: Plan = Plan::join::<Self>(&[Plan::of::<T, O>()]);

    #[inline(always)]
    unsafe fn visit_parts(visitor: &mut impl PartVisitor) {
        if const { size_of::<T>() > 0 } {
            for index in 0..N {
                // SAFETY: this is an item.
                unsafe { visitor.part::<T, O>(index * size_of::<T>()) }
            }
        }
    }

    #[inline]
    unsafe fn kernel_by_parts(
        _: &impl Op<Self>,
        out: *mut Self,
        earlier: *const Self,
        later: *const Self,
        count: usize,
    ) {
        if const { size_of::<Self>() > 0 } {
            // SAFETY: a run of arrays is a run of their items.
            unsafe { unit::<T, O>().kernel(out.cast(), earlier.cast(), later.cast(), count * N) }
        }
    }
}

// SAFETY: it has no leaves.
unsafe impl<T: ?Sized + Send + Sync + 'static, O, Way> Parts<O, Way> for PhantomData<T> {
    const PLAN: Plan = Plan::join::<Self>(&[]);

    #[inline(always)]
    unsafe fn visit_parts(_visitor: &mut impl PartVisitor) {}
}

macro_rules! tuple {
    ($($part:ident $index:tt)*) => {
        // SAFETY: the parts are the fields.
        unsafe impl<$($part: Reducible,)* O, Way> Parts<O, Way> for ($($part,)*)
        where
            $(O: Op<$part>,)*
        {
            const PLAN: Plan = Plan::join::<Self>(&[$(Plan::of::<$part, O>()),*]);

            #[inline(always)]
            unsafe fn visit_parts(_visitor: &mut impl PartVisitor) {
                $(
                    // SAFETY: this is a field.
                    unsafe { _visitor.part::<$part, O>(offset_of!(Self, $index)) };
                )*
            }
        }
    };
}

for_each_tuple!(tuple);
