//! Expansions need no prelude and no `unsafe` of the user's, and no name of the user's disturbs them.

#![no_implicit_prelude]
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, clippy::pedantic)]

#[allow(dead_code, non_camel_case_types, unused_macros)]
mod shadowed {
    // The path that the expansion would take, if it went by the crate's name.
    mod reducible {
        pub mod __private {
            pub mod lang {}
        }
    }
    mod __lang {}
    mod core {}
    mod std {}
    struct bool;
    struct usize;
    struct u64;
    struct Option;
    struct Some;
    struct PhantomData;
    trait Op {}
    trait Copy {}
    trait Reducible {}
    macro_rules! panic {
        () => {};
    }

    #[derive(::core::clone::Clone, ::core::marker::Copy, ::reducible::Reducible)]
    pub struct Counts(pub [i32; 3]);

    ::reducible::reduce_op! {
        fn twice<T: ::reducible::Number>(value: T) -> T {
            2 * value
        }

        #[laws(assume(associative, identity = Counts([0; 3])))]
        pub op Merge(mut a: Counts, b: Counts) {
            for index in (0..a.0.len()).rev() {
                let call = ::reducible::Sum.combine(a.0[index], b.0[index]);
                a.0[index] = match call {
                    ..0 => -call,
                    summary => twice(summary) / 3,
                };
            }
            a
        }
    }
}

fn main() {
    use shadowed::{Counts, Merge};
    let merged = ::reducible::Op::combine(Merge, Counts([1, -5, 4]), Counts([2, 1, 5]));
    ::core::assert_eq!(merged.0, [2, 4, 6]);
}
