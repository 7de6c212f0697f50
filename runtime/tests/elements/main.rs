//! Elements, built-in ops, the derive and the kernels, without any communication.

use reducible::*;

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Residual {
    #[reduce(sum)]
    norm2: Quad,
    #[reduce(max)]
    worst: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
enum Tag {
    A,
    B,
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
#[reduce(choose(max(0), min(1)))]
struct Vote<T, const N: usize>(T, Tag, [u8; N]);

#[test]
fn derived_structs_reduce() {
    let a = Residual { norm2: Quad::ONE, worst: 2.0 };
    let mut out = [a; 3];
    // SAFETY: three runs of three.
    unsafe { Fieldwise::kernel(out.as_mut_ptr(), [a; 3].as_ptr(), [a; 3].as_ptr(), 3) };
    assert_eq!(out, [Residual { norm2: Quad::from(2), worst: 2.0 }; 3]);
    assert_eq!(Sum.combine(a, a).worst, 4.0);
    let (a, b) = (Vote(1.0, Tag::B, [1]), Vote(1.0, Tag::A, [2]));
    assert_eq!(Fieldwise.combine(a, b), b);
    assert_eq!(Max.combine(a, b), Vote(1.0, Tag::B, [2]));
}
