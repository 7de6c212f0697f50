//! Choosing the shape of a grid.

use crate::Result;
use crate::error::error;

/// Chooses the lengths of a grid of `ranks` ranks. It replaces each 0 in `dims`, and keeps the
/// other entries.
///
/// The new lengths are in non-increasing order, and are balanced: the greatest is as small as it
/// can be, then the next, and so on.
///
/// ```
/// assert_eq!(reducible::dims_create(72, [0, 0])?, [9, 8]);
/// assert_eq!(reducible::dims_create(24, [0, 2, 0])?, [4, 2, 3]);
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// [`InvalidArgument`](crate::Error::InvalidArgument) if no such grid has exactly `ranks` ranks,
/// and [`Limit`](crate::Error::Limit) if `ranks` exceeds `u32::MAX`.
#[doc(alias = "MPI_Dims_create")]
pub fn dims_create<D: AsMut<[usize]>>(ranks: usize, mut dims: D) -> Result<D> {
    let given = dims.as_mut();
    if ranks > u32::MAX as usize {
        return Err(error!(Limit, "dims_create: {ranks} ranks are more than a job can have"));
    }
    let divide = |rest: usize, &len: &usize| rest.is_multiple_of(len).then(|| rest / len);
    let rest =
        given.iter().filter(|&&len| len > 0).try_fold(ranks, divide).filter(|&rest| rest > 0);
    let free = given.iter().filter(|&&len| len == 0).count();
    let Some(mut lens) = rest.and_then(|rest| factors(rest, free, &divisors(rest))) else {
        return Err(error!(InvalidArgument, "dims_create: no grid {given:?} has {ranks} ranks"));
    };
    given.iter_mut().filter(|len| **len == 0).for_each(|len| *len = lens.pop().unwrap_or(1));
    Ok(dims)
}

/// The divisors above 1, in ascending order.
fn divisors(number: usize) -> Vec<usize> {
    let low = (1..=number.isqrt()).filter(|&divisor| number.is_multiple_of(divisor));
    let mut all = Vec::from_iter(low.flat_map(|low| [low, number / low]).filter(|&any| any > 1));
    all.sort_unstable();
    all.dedup();
    all
}

/// The balanced factors of `product`, at most `count` of them, ascending and all among `allowed`.
fn factors(product: usize, count: usize, allowed: &[usize]) -> Option<Vec<usize>> {
    if product == 1 {
        return Some(Vec::new());
    }
    let can_be_greatest = |factor: usize| {
        product.is_multiple_of(factor) && factor.saturating_pow(count.min(64) as u32) >= product
    };
    (0..allowed.len()).filter(|&index| can_be_greatest(allowed[index])).find_map(|index| {
        let mut lesser = factors(product / allowed[index], count - 1, &allowed[..=index])?;
        lesser.push(allowed[index]);
        Some(lesser)
    })
}

#[cfg(test)]
mod tests {
    use super::dims_create;

    #[test]
    fn three_lengths_are_the_least_that_a_full_search_finds() {
        for ranks in 1..400 {
            let all = (1..=ranks)
                .flat_map(|a| (1..=a.min(ranks / a)).map(move |b| [a, b, ranks / a / b]));
            let least = all.filter(|&[a, b, c]| a * b * c == ranks && b >= c).min();
            assert_eq!(dims_create(ranks, [0; 3]).ok(), least);
        }
    }

    #[test]
    fn odd_requests_are_met_or_refused() {
        assert_eq!(dims_create(1, []).unwrap(), [0; 0]);
        assert_eq!(dims_create(6, vec![0; 100]).unwrap()[..3], [3, 2, 1]);
        assert_eq!(
            dims_create(3_675_672_000, [0; 12]).unwrap().iter().product::<usize>(),
            3_675_672_000
        );
        for (ranks, dims) in
            [(0, vec![0]), (7, vec![2, 0]), (8, vec![2, 2]), (2, vec![]), (usize::MAX, vec![0])]
        {
            assert!(dims_create(ranks, dims).is_err());
        }
    }
}
