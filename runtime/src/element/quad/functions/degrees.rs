//! Degrees and radians. A `Quad` factor would round twice, and err by more than the last place.

use super::super::Quad;
use super::super::wide::Wide;
use super::extended::Extended;
use super::tables::{DEGREES_IN_A_RADIAN, RADIANS_IN_A_DEGREE};

impl Quad {
    /// Converts radians to degrees.
    #[must_use]
    pub const fn to_degrees(self) -> Self {
        self.converted_by(DEGREES_IN_A_RADIAN)
    }

    /// Converts degrees to radians.
    #[must_use]
    pub const fn to_radians(self) -> Self {
        self.converted_by(RADIANS_IN_A_DEGREE)
    }

    const fn converted_by(self, factor: Extended) -> Self {
        if !self.is_ordinary() {
            return self.add(self);
        }
        let (exponent, significand) = self.unpack_normalised();
        let (zeros, bits) =
            Wide::product(significand << 14, factor.significand >> 1).leading_bits();
        Self::round_from(self.sign(), exponent + factor.exponent + 3 - zeros as i32, bits)
    }
}
