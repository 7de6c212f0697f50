//! The derive compiles, with no warning, wherever a user puts it.

use reducible::{Fieldwise, Max, Op};

#[forbid(unsafe_code)]
#[deny(warnings, clippy::pedantic, clippy::nursery, unused_qualifications, unused_results)]
#[deny(unused_lifetimes, single_use_lifetimes, trivial_casts, trivial_numeric_casts)]
pub mod hostile {
    #![no_implicit_prelude]

    pub use ::reducible as renamed;
    use ::std::clone::Clone;
    use ::std::marker::Copy;

    #[allow(dead_code, non_camel_case_types, non_upper_case_globals, unused_macros)]
    mod shadows {
        pub mod core {}
        pub mod reducible {}
        pub struct bool;
        pub struct usize;
        pub struct i128;
        pub struct Sum;
        pub struct Op;
        pub struct O;
        pub struct Send;
        pub struct Option;
        pub const visitor: u8 = 0;
        pub const earlier: u8 = 0;
    }
    #[allow(unused_imports, clippy::wildcard_imports)]
    use shadows::*;

    #[allow(unused_macros)]
    macro_rules! offset_of {
        () => {};
    }

    #[derive(Clone, Copy, renamed::Reducible)]
    pub enum Mode {
        Off,
        On,
    }

    #[derive(Clone, Copy, renamed::Reducible)]
    #[reduce(crate = renamed)]
    pub struct Rules<T, const N: ::core::primitive::usize> {
        #[reduce(sum)]
        pub items: [T; N],
        #[reduce(max)]
        pub mode: Mode,
    }

    #[derive(Clone, Copy, renamed::Reducible)]
    #[reduce(crate = "self::renamed", choose(max(0)))]
    pub struct Chosen(pub u8, pub Unit);

    #[derive(Clone, Copy, renamed::Reducible)]
    pub struct Unit;

    /// A public element may hold a private one.
    #[derive(Clone, Copy, renamed::Reducible)]
    pub struct Opaque(#[reduce(min)] Private);

    #[derive(Clone, Copy, renamed::Reducible)]
    struct Private(u8);

    impl Opaque {
        pub const LOW: Self = Self(Private(1));
        pub const HIGH: Self = Self(Private(2));

        pub const fn get(self) -> u8 {
            self.0.0
        }
    }

    /// Inherent items must not be mistaken for the traits'.
    #[allow(dead_code)]
    impl Unit {
        const SHAPE: u8 = 0;
        const PLAN: u8 = 0;
    }
}

#[test]
fn hostile_surroundings_change_nothing() {
    use hostile::*;
    let rules = Fieldwise
        .combine(Rules { items: [1, 2], mode: Mode::Off }, Rules { items: [3, 4], mode: Mode::On });
    assert!(matches!(rules, Rules { items: [4, 6], mode: Mode::On }));
    assert_eq!(Fieldwise.combine(Chosen(1, Unit), Chosen(2, Unit)).0, 2);
    assert_eq!(Fieldwise.combine(Opaque::LOW, Opaque::HIGH).get(), 1);
    assert_eq!(Max.combine(Opaque::LOW, Opaque::HIGH).get(), 2);
}

#[test]
fn field_types_may_name_constants_and_self() {
    const BINS: usize = 2;

    #[derive(Clone, Copy, reducible::Reducible)]
    #[reduce(sum)]
    struct Histogram([u8; BINS + 1], [u8; 3], [u8; Self::TAIL], [u8; BINS + 1]);

    impl Histogram {
        const TAIL: usize = 1;
    }

    let one = Histogram([1; 3], [2; 3], [3], [4; 3]);
    let Histogram(a, b, c, d) = Fieldwise.combine(one, one);
    assert_eq!((a, b, c, d), ([2; 3], [4; 3], [6], [8; 3]));
}
