//! Approximate equality, with the meaning and the defaults that it has for `f64`.

use crate::Quad;

/// nalgebra and ndarray use an older version of the crate than its newest, so both get the traits.
macro_rules! approximate {
    ($approx:ident { $($more_defaults:item)* }) => {
        impl $approx::AbsDiffEq for Quad {
            type Epsilon = Self;

            fn default_epsilon() -> Self {
                Self::EPSILON
            }

            fn abs_diff_eq(&self, other: &Self, epsilon: Self) -> bool {
                (self - other).abs() <= epsilon
            }
        }

        impl $approx::RelativeEq for Quad {
            $($more_defaults)*

            fn default_max_relative() -> Self {
                Self::EPSILON
            }

            fn relative_eq(&self, other: &Self, epsilon: Self, max_relative: Self) -> bool {
                let allowed = epsilon.max(max_relative * self.abs().max(other.abs()));
                self == other
                    || (self.is_finite() && other.is_finite() && (self - other).abs() <= allowed)
            }
        }

        impl $approx::UlpsEq for Quad {
            fn default_max_ulps() -> u32 {
                4
            }

            fn ulps_eq(&self, other: &Self, epsilon: Self, max_ulps: u32) -> bool {
                let steps = self.to_bits().abs_diff(other.to_bits());
                (self - other).abs() <= epsilon
                    || (self.signum() == other.signum() && steps <= max_ulps.into())
            }
        }
    };
}

approximate!(approx_0_5 {});

#[cfg(feature = "approx")]
approximate!(approx {
    fn default_relative_epsilon() -> Self {
        Self::MIN_POSITIVE
    }
});
