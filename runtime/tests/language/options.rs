//! `Option` as a local value, `swap`, and raw identifiers.

use reducible::{Op, Quad, Reducible, reduce_op};

use crate::routes::check;

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Names {
    x: u8,
    r#type: u8,
}

reduce_op! {
    fn first_zero(items: [u8; 4]) -> Option<usize> {
        for i in 0..4 {
            if items[i] == 0 {
                return Some(i);
            }
        }
        None
    }

    fn or_a_tenth(x: Option<Quad>) -> Quad { x.unwrap_or(0.1) }

    fn questions(x: Option<u8>, y: Option<u8>) -> [bool; 5] {
        [x.is_some(), x.is_none(), x == y, x != Some(1), if let Some(1..) = y { true } else { false }]
    }

    fn checked(x: i8, y: i8) -> [Option<i8>; 3] { [x.checked_add(y), x.checked_sub(y), x.checked_mul(y)] }

    /// Puts the first item of `b` in the first free place of `a`.
    op Push(mut a: [u8; 4], b: [u8; 4]) {
        if let Some(free) = first_zero(a) {
            a.set_or_skip(free, b[0]);
        }
        a
    }

    #[laws(associative, commutative)]
    op LeastPositive(a: u32, b: u32) {
        let mut least: Option<u32> = None;
        for x in [a, b] {
            least = match least {
                _ if x == 0 => least,
                Some(held) if held < x => least,
                _ => Some(x),
            };
        }
        least.unwrap_or(0)
    }

    /// The three least of both, in order.
    op LeastThree(a: [u8; 3], b: [u8; 3]) {
        let mut all = [a[0], a[1], a[2], b[0], b[1], b[2]];
        for _ in 0..5 {
            for i in 0..5 {
                if all[i + 1] < all[i] {
                    all.swap(i, i + 1);
                }
            }
        }
        [all[0], all[1], all[2]]
    }

    #[laws(commutative)]
    op Gap(mut a: u8, mut b: u8) {
        if a < b {
            std::mem::swap(&mut a, &mut b);
        }
        a - b
    }

    /// The swap changes the item that chose the row.
    fn swap_in_own_row(mut rows: [[usize; 2]; 2]) -> [[usize; 2]; 2] {
        rows[rows[0][0] & 1].swap(0, 1);
        rows
    }

    #[laws(associative, commutative)]
    op Spelt(r#a: Names, b: Names) {
        let mut r#sum = a;
        sum.r#x += r#b.x;
        Names { r#x: sum.x, r#type: r#a.r#type.r#max(b.r#type) }
    }
}

#[test]
fn options_mean_what_they_do_in_rust() {
    assert_eq!((first_zero([1, 0, 0, 2]), first_zero([1; 4])), (Some(1), None));
    assert_eq!([Some(Quad::ONE), None].map(or_a_tenth), [Quad::ONE, "0.1".parse().unwrap()]);
    let values = [None, Some(0), Some(1), Some(2)];
    for (x, y) in values.iter().flat_map(|&x| values.map(|y| (x, y))) {
        assert_eq!(questions(x, y), [x.is_some(), x.is_none(), x == y, x != Some(1), y > Some(0)]);
    }
    for (x, y) in (i8::MIN..=i8::MAX).flat_map(|x| [-128, -1, 0, 2, 127].map(|y| (x, y))) {
        assert_eq!(checked(x, y), [x.checked_add(y), x.checked_sub(y), x.checked_mul(y)]);
    }
    check(Push, &[[5, 0, 0, 9], [6; 4], [7; 4], [8; 4]], [5, 6, 7, 9]);
    check(LeastPositive, &[0, 7, 0, 3, 9], 3);
}

#[test]
fn swaps_exchange_items_and_places() {
    check(LeastThree, &[[4, 8, 9], [7, 2, 5], [3, 6, 200]], [2, 3, 4]);
    assert_eq!([Gap.combine(3, 10), Gap.combine(10, 3)], [7, 7]);
    assert_eq!(swap_in_own_row([[0, 1], [2, 3]]), [[1, 0], [2, 3]]);
}

#[test]
fn a_raw_identifier_is_the_plain_name() {
    let inputs = [Names { x: 1, r#type: 9 }, Names { x: 2, r#type: 4 }];
    check(Spelt, &inputs, Names { x: 3, r#type: 9 });
}
