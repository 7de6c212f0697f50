//! Long accumulators: fixed-point numbers wide enough to hold any sum of floats exactly.

mod bins;
mod digits;
mod dot;
mod sum;
mod tally;

pub use dot::ExactDot;
pub use sum::ExactSum;

/// The digits are redundant, so these traits go by the number that they stand for.
macro_rules! accumulator_traits {
    ($accumulator:ident) => {
        impl Default for $accumulator {
            fn default() -> Self {
                Self::ZERO
            }
        }

        /// Compares the exact values, before rounding. As for floats, NaN equals nothing.
        impl PartialEq for $accumulator {
            fn eq(&self, other: &Self) -> bool {
                crate::element::in_default_environment(|| self.value() == other.value())
                    && (!self.tally.all_finite() && !other.tally.all_finite()
                        || digits::settle(&self.digits) == digits::settle(&other.digits))
            }
        }

        impl std::fmt::Debug for $accumulator {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.debug_tuple(stringify!($accumulator)).field(&self.value()).finish()
            }
        }
    };
}
use accumulator_traits;
