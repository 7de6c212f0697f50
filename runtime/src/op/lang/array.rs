//! The language's arrays.

use super::proof::{InRange, Proof};

/// `array[at]`
#[inline(always)]
pub fn index<T, const N: usize>(array: &[T; N], at: usize, _: InRange<N>) -> &T {
    &array[clamped::<N>(at)]
}

/// `array[at] = ..`
#[inline(always)]
pub fn index_mut<T, const N: usize>(array: &mut [T; N], at: usize, _: InRange<N>) -> &mut T {
    &mut array[clamped::<N>(at)]
}

/// Clamping does not change an index that is proved in range, and the optimiser usually removes it.
/// Where it stays, it costs no branch, and leaves no way to panic.
#[inline(always)]
fn clamped<const N: usize>(at: usize) -> usize {
    if at < N { at } else { N.saturating_sub(1) }
}

/// `array.get_or(at, fallback)`
#[inline(always)]
pub fn get_or<T: Copy, const N: usize>(array: &[T; N], at: usize, fallback: T) -> T {
    if at < N { array[at] } else { fallback }
}

/// `array.set_or_skip(at, value)`
#[inline(always)]
pub fn set_or_skip<T: Copy, const N: usize>(array: &mut [T; N], at: usize, value: T) {
    if at < N {
        array[at] = value;
    }
}

/// `array.len()`
#[inline(always)]
pub fn len<T, const N: usize>(_: &[T; N]) -> usize {
    N
}

/// `[value; N]`
#[inline(always)]
pub fn repeat<T, const N: usize>(array: [T; N], _: Proof<[T; N]>) -> [T; N] {
    array
}

/// `for _ in array`
#[inline(always)]
pub fn items<T: Copy, const N: usize>(array: [T; N]) -> std::array::IntoIter<T, N> {
    array.into_iter()
}
