//! Each built-in op on each kind of leaf, and the inputs that other libraries got wrong.

use std::cmp::Ordering::{Greater, Less};
use std::num::Wrapping;

use reducible::*;

use crate::harness::{assert_same, check, check_all, check_case};
use crate::random::{Float, Random, zip};

macro_rules! integers {
    ($($integer:ident)*) => {$(
        #[test]
        fn $integer() {
            type T = std::primitive::$integer;
            check_all(Sum, |a: T, b| (Wrapping(a) + Wrapping(b)).0);
            check_all(Product, |a: T, b| (Wrapping(a) * Wrapping(b)).0);
            check_all(Min, |a: T, b| if b < a { b } else { a });
            check_all(Max, |a: T, b| if b > a { b } else { a });
            check_all(BitAnd, |a: T, b| a & b);
            check_all(BitOr, |a: T, b| a | b);
            check_all(BitXor, |a: T, b| a ^ b);
            let zeros = |a: T, b: T| [a, b].iter().filter(|&&it| it == 0).count();
            check_all(LogicalAnd, |a, b| [1, 0, 0][zeros(a, b)]);
            check_all(LogicalOr, |a, b| [1, 1, 0][zeros(a, b)]);
            check_all(LogicalXor, |a, b| [0, 1, 0][zeros(a, b)]);
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

#[test]
fn bools() {
    check_all(LogicalAnd, |a, b| a && b);
    check_all(LogicalOr, |a, b| a || b);
    check_all(LogicalXor, |a: bool, b| a != b);
    check_all(BitAnd, |a, b| a && b);
    check_all(BitOr, |a, b| a || b);
    check_all(BitXor, |a: bool, b| a != b);
    check_all(Min, <bool as Ord>::min);
    check_all(Max, <bool as Ord>::max);
}

macro_rules! floats {
    ($($test:ident: $float:ty,)*) => {$(
        #[test]
        fn $test() {
            type C = Complex<$float>;
            check_all(Sum, |a: $float, b| a + b);
            check_all(Product, |a: $float, b| a * b);
            check_all(Min, <$float>::least);
            check_all(Max, <$float>::greatest);

            check_all(Sum, |a: C, b| C::new(a.re + b.re, a.im + b.im));
            let product = |a: C, b: C| C::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
            check(Product, C::random, product);
            let z = C::new(3u8.into(), 4u8.into());
            assert_eq!(Product.combine(z, <Product as Op<C>>::identity().unwrap()), z);
            let first = |better| move |a: C, b: C| {
                if a.re.rank(b.re, better).then(a.im.rank(b.im, better)).is_le() { a } else { b }
            };
            check_all(Min, first(Less));
            check_all(Max, first(Greater));

            let (nan, zero, one) = (<$float>::NAN, <$float>::from(0u8), <$float>::from(1u8));
            for (a, b, min, max) in [(nan, one, nan, nan), (-zero, zero, -zero, zero)] {
                for (a, b) in [(a, b), (b, a)] {
                    check_case(Min, a, b, min);
                    check_case(Max, a, b, max);
                }
            }
        }
    )*};
}

floats! {
    singles: f32,
    doubles: f64,
    quads: Quad,
}

#[test]
fn inputs_that_other_libraries_got_wrong() {
    let one = 0x3fff << 112;
    let tiny = Quad::from_bits((0x3fff - 100) << 112);
    check_case(Sum, Quad::from_bits(one), tiny, Quad::from_bits(one | 1 << 12));
    check_case(Sum, Quad::from(1.5), Quad::from(1.5), Quad::from(3.0));
    check_case(Max, Quad::from(-1.0), Quad::from(-2.0), Quad::from(-1.0));
    check_case(Sum, 200u8, 200, 144);
    check_case(Max, 1u64 << 63, 1, 1 << 63);
    let (target, incoming) = (Loc { value: 9i16, index: 0i32 }, Loc { value: 4, index: 1 });
    check_case(MinLoc, target, incoming, incoming);
}

#[test]
fn arrays_reduce_item_by_item() {
    check_all(Sum, |a: [f64; 3], b| zip(a, b, |a, b| a + b));
    check_all(Max, |a: [[i16; 3]; 5], b| zip(a, b, |a, b| zip(a, b, Ord::max)));
    check_all(Min, |a: [Quad; 3], b| zip(a, b, Quad::least));
    check_all(Sum, |a: [f64; 0], _| a);
    check(Sum, <[f64; 5000]>::random, |a, b| zip(a, b, |a, b| a + b));
}

#[test]
fn replace_and_no_op_keep_one_operand() {
    check_all(Replace, |_, b: f64| b);
    check_all(Replace, |_, b: Loc<u8, f64>| b);
    check_all(Replace, |_, b: [Loc<u8, u16>; 3]| b);
    check_all(Replace, |_, b: [u8; 0]| b);
    check_all(NoOp, |a: bool, _| a);
    check_all(NoOp, |a: Loc<Quad, u8>, _| a);
}

#[test]
fn ordered_drops_only_the_laws() {
    check_all(Ordered(Sum), |a: Quad, b| a + b);
    check_all(Ordered(Replace), |_, b: u8| b);
    assert_eq!(<Ordered<Sum> as Op<i32>>::LAWS, Laws::NONE);
    assert_eq!(<Ordered<Product> as Op<i32>>::identity(), Some(1));
    assert_ne!(<Ordered<Sum> as Op<i32>>::FINGERPRINT, <Sum as Op<i32>>::FINGERPRINT);
}

#[test]
fn laws_are_as_documented() {
    let rounded = Laws { associative: Law::UpToRounding, commutative: Law::Exact };
    let ordered = Laws { associative: Law::Exact, commutative: Law::Unclaimed };
    assert_eq!(<Sum as Op<i64>>::LAWS, Laws::EXACT);
    assert_eq!(<Sum as Op<[Complex<f32>; 2]>>::LAWS, rounded);
    assert_eq!(<Product as Op<Quad>>::LAWS, rounded);
    assert_eq!(<Max as Op<f64>>::LAWS, Laws::EXACT);
    assert_eq!(<MinLoc as Op<Loc<f64>>>::LAWS, Laws::EXACT);
    assert_eq!(<Replace as Op<u8>>::LAWS, ordered);
    assert_eq!(<NoOp as Op<u8>>::LAWS, ordered);
}

#[test]
fn identities_are_as_documented() {
    assert_same(Sum::identity().unwrap(), [-0.0f64; 2]);
    assert_eq!(Max::identity(), Some(i8::MIN));
    assert_eq!(Min::identity(), Some(Quad::INFINITY));
    assert_eq!(MaxLoc::identity(), Some(Loc { value: f32::NEG_INFINITY, index: u8::MAX }));
    assert_eq!(LogicalAnd::identity(), Some(true));
    assert_eq!(LogicalAnd::identity(), None::<[u8; 2]>);
    assert_eq!(Replace::identity(), None::<u8>);
}

#[test]
fn only_quad_arithmetic_is_costly() {
    let costly = [<Sum as Op<[Complex<Quad>; 2]>>::COSTLY, <Ordered<Max> as Op<Quad>>::COSTLY];
    let cheap = [<Sum as Op<[f64; 2]>>::COSTLY, <Replace as Op<Quad>>::COSTLY];
    assert_eq!((costly, cheap), ([true; 2], [false; 2]));
}
