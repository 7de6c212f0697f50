//! Results that a call makes for its caller, without initialising them twice.

use std::mem::MaybeUninit;

use super::SliceMut;
use crate::Result;
use crate::check::Call;
use crate::element::{ElementType, Reducible};
use crate::error::error;

/// A vector of `count` elements. If `fill` succeeds, it has written every one.
pub(crate) fn filled_vec<T: Reducible>(
    call: &Call,
    count: usize,
    fill: impl FnOnce(SliceMut<'_>) -> Result<()>,
) -> Result<Vec<T>> {
    let mut values = Vec::<T>::new();
    values
        .try_reserve_exact(count)
        .map_err(|_| error!(Limit, "{call}: can't allocate {count} elements"))?;
    // SAFETY: the vector has room for `count` elements, and `fill` writes before it reads.
    fill(unsafe { SliceMut::from_raw(values.as_mut_ptr().cast(), count, ElementType::of::<T>()) })?;
    // SAFETY: `fill` has written them all.
    unsafe { values.set_len(count) };
    Ok(values)
}

/// One element, if `fill` says that it wrote one.
#[inline(always)]
pub(crate) fn filled_one<T: Reducible>(
    fill: impl FnOnce(SliceMut<'_>) -> Result<usize>,
) -> Result<Option<T>> {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: room for one element, which `fill` writes before it reads.
    let written =
        fill(unsafe { SliceMut::from_raw(value.as_mut_ptr().cast(), 1, ElementType::of::<T>()) })?;
    // SAFETY: `fill` has written it.
    Ok((written == 1).then(|| unsafe { value.assume_init() }))
}
