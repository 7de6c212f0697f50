//! Every repr, elements of no size, and the check that bytes are values.

use reducible::__private::Kind;
use reducible::*;

use crate::harness::{check, check_all, check_case};
use crate::random::{Float, Random, structs, zip};

#[test]
fn a_shape_gives_the_layout() {
    structs! {
        #[repr(C)]
        struct Pair { r#type: i16, index: i32 }
    }
    let Kind::Struct(fields) = Pair::SHAPE.kind else { panic!("not a struct") };
    let layout: Vec<_> = fields.iter().map(|it| (it.name, it.offset, it.shape.name)).collect();
    assert_eq!(layout, [("type", 0, "i16"), ("index", 4, "i32")]);
    let shapes = [Pair::SHAPE, <[Pair; 2]>::SHAPE, <[Pair; 0]>::SHAPE, <Loc<u32, f32>>::SHAPE];
    assert_eq!(shapes.map(|shape| shape.padded), [true, true, false, false]);
}

#[test]
fn packed_structs_are_read_unaligned() {
    structs! {
        #[repr(C, packed)]
        #[reduce(sum)]
        struct Packed { odd: u8, wide: u128, quad: [Quad; 1], #[reduce(max)] long: [f64; 40] }

        #[repr(C, packed)]
        struct Lanes { a: u128, b: u128 }

        #[repr(C, packed(2))]
        #[reduce(choose(min(key)))]
        struct Keyed { payload: u8, key: u64 }

        #[repr(C, packed)]
        struct One { only: Loc<u64, u8> }
    }
    check_all(Fieldwise, |a: Packed, b| Packed {
        odd: a.odd.wrapping_add(b.odd),
        wide: a.wide.wrapping_add(b.wide),
        quad: zip(a.quad, b.quad, |a, b| a + b),
        long: zip(a.long, b.long, f64::greatest),
    });
    check_all(BitXor, |a: Lanes, b| Lanes { a: a.a ^ b.a, b: a.b ^ b.b });
    check_all(Fieldwise, |a: Keyed, b| if { b.key } < { a.key } { b } else { a });
    check_all(MinLoc, |a: One, b| One { only: MinLoc.combine(a.only, b.only) });
}

#[test]
fn aligned_and_transparent_structs() {
    structs! {
        #[repr(align(64))]
        struct Line { a: f64, b: f64 }

        #[repr(transparent)]
        struct Wrapped { inner: Complex<Quad> }
    }
    check_all(Sum, |a: Line, b| Line { a: a.a + b.a, b: a.b + b.b });
    check(Product, Wrapped::random, |a, b| Wrapped { inner: Product.combine(a.inner, b.inner) });
}

#[test]
fn elements_may_have_no_size() {
    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    struct Nothing;

    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    enum Only {
        One = 5,
    }

    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    struct Among([Quad; 0], [u8; 16], Nothing, Only);

    check_case(Sum, Nothing, Nothing, Nothing);
    check_case(Max, Only::One, Only::One, Only::One);
    let among = |value| Among([], [value; 16], Nothing, Only::One);
    check_case(Max, among(1), among(2), among(2));

    // The count of items overflows, and none of them needs any work.
    let start = std::ptr::dangling_mut::<[Nothing; 1 << 40]>();
    // SAFETY: any aligned address holds any number of these.
    unsafe { Sum.kernel(start, start, start, usize::MAX) };
}

fn is_valid<T: Reducible>(bytes: &[u8]) -> bool {
    assert_eq!(bytes.len(), size_of::<T>());
    // SAFETY: every byte is initialised.
    unsafe { T::is_valid(bytes.as_ptr().cast()) }
}

#[test]
fn only_the_tags_of_variants_are_valid() {
    #[derive(Clone, Copy, Reducible)]
    enum Dense {
        A,
        B,
        C,
    }

    #[derive(Clone, Copy, Reducible)]
    enum Signed {
        A = -1,
        B = 1,
    }

    #[derive(Clone, Copy, Reducible)]
    #[repr(u16)]
    enum Sparse {
        A = 1,
        B = 0x100,
    }

    #[derive(Clone, Copy, Reducible)]
    #[repr(C)]
    enum Wide {
        A,
        B,
    }

    let bytes = |valid: fn(&[u8]) -> bool| (0..=255).filter(|&it| valid(&[it])).collect::<Vec<_>>();
    assert_eq!(bytes(is_valid::<bool>), [0, 1]);
    assert_eq!(bytes(is_valid::<Dense>), [0, 1, 2]);
    assert_eq!(bytes(is_valid::<Signed>), [1, 255]);
    assert_eq!(bytes(is_valid::<i8>).len(), 256);
    let sparse = (0..=u16::MAX).filter(|tag| is_valid::<Sparse>(&tag.to_ne_bytes()));
    assert_eq!(sparse.collect::<Vec<_>>(), [1, 0x100]);
    let wide = [0, 1, 2, 0x101, 1 << 24].map(|tag: u32| is_valid::<Wide>(&tag.to_ne_bytes()));
    assert_eq!(wide, [true, true, false, false, false]);
}

#[test]
fn validity_looks_at_every_flag_and_at_no_padding() {
    structs! {
        #[repr(C)]
        struct Inner { flag: bool, number: u16 }

        #[repr(C)]
        struct Outer { items: [Inner; 2], last: Loc<u8, bool> }
    }
    let spoils = |at: &usize| {
        let mut bytes = [1; 10];
        bytes[*at] = 2;
        !is_valid::<Outer>(&bytes)
    };
    assert_eq!((0..10).filter(spoils).collect::<Vec<_>>(), [0, 4, 9]);
}
