//! Sine, cosine and tangent.
//!
//! Every angle is reduced by Payne and Hanek's method: of the bits of 1 / 2π, only a window affects
//! the fraction of a turn. What is left is j + z steps of π / 256, within one right angle.

use super::super::Quad;
use super::super::parts::{BIAS, FRACTION_BITS};
use super::extended::Extended;
use super::fixed::times;
use super::tables::{INVERSE_TURN, SINE, SINES, STEPS_IN_A_RADIAN, VERSINE};

/// The least power of two for which `INVERSE_TURN` has a window. Below it sin x is x, and cos x is 1.
const TINY: i32 = -64;

/// A fraction of a turn, lowest limb first. Its lowest 120 bits are noise.
#[derive(Clone, Copy)]
struct Turns<const LIMBS: usize>([u64; LIMBS]);

impl<const LIMBS: usize> Turns<LIMBS> {
    /// Reduces the magnitude of a finite angle that is not tiny.
    #[inline(always)]
    fn of(angle: Quad) -> Self {
        const LEADING_ZEROS: i32 = 192;
        let (exponent, significand) = angle.unpack();
        let start = (exponent - BIAS - FRACTION_BITS as i32 + LEADING_ZEROS) as usize;
        let (window, _) = INVERSE_TURN.as_flattened()[start / 8..][..8 * LIMBS].as_chunks();
        let significand = significand << (start % 8);
        let mut limbs = [0; LIMBS];
        for (offset, factor) in
            [significand as u64, (significand >> 64) as u64].into_iter().enumerate()
        {
            let mut carry = 0;
            for (limb, &bits) in limbs[offset..].iter_mut().zip(window.iter().rev()) {
                (*limb, carry) = u64::from_be_bytes(bits).carrying_mul_add(factor, *limb, carry);
            }
        }
        Self(limbs)
    }

    /// Adds right angles, then reflects into the first quadrant. Also returns whether the sine was
    /// negative.
    #[inline(always)]
    fn reflected(mut self, right_angles: u64) -> (Self, bool) {
        let top = self.0[LIMBS - 1].wrapping_add(right_angles << 62);
        self.0[LIMBS - 1] = top;
        let mut limbs = self.0.map(|limb| limb ^ (top >> 62 & 1).wrapping_neg());
        limbs[LIMBS - 1] &= u64::MAX >> 2;
        (Self(limbs), top >> 63 == 1)
    }

    /// 128 bits from the limb `top` down, without the first `skipped`, which are under 64.
    #[inline(always)]
    fn bits(&self, top: usize, skipped: u32) -> u128 {
        let leading = u128::from(self.0[top]) << 64 | u128::from(self.0[top - 1]);
        leading << skipped | (u128::from(self.0[top - 2]) << skipped) >> 64
    }
}

/// `sin(|angle| + right_angles * π/2)`, for a finite angle that is not tiny.
#[inline(always)]
fn sine(angle: Quad, turns: Turns<4>, right_angles: u64) -> Extended {
    let (turns, negative) = turns.reflected(right_angles);
    let j = (turns.0[3] >> 55) as usize;
    if j == 0 {
        return sine_of_part_step(part_step(angle, right_angles)).negated_if(negative);
    }
    let (z, (sin, cos)) = (turns.bits(3, 9), SINES[j - 1]);
    let square = times(z, z);
    let fall = times(times(sin, square), VERSINE.at(square, true));
    let rise = times(times(cos, z), SINE.at(square, true));
    Extended::from_large_fraction(sin - fall + rise, j.ilog2() as i32 - 5).negated_if(negative)
}

/// The reflected angle in steps, to full precision, where that is under one.
fn part_step(angle: Quad, right_angles: u64) -> Extended {
    if right_angles == 0 && angle.abs() < Quad::ONE {
        return Extended::from(angle.abs()) * STEPS_IN_A_RADIAN;
    }
    // The tables' script checks that no angle comes within 2^-130 of a multiple of a right angle. So
    // 132 zeros, 128 good bits and the noise fit.
    let (turns, _) = Turns::<6>::of(angle).reflected(right_angles);
    let top = (4..6).rfind(|&limb| turns.0[limb] != 0).unwrap_or(3);
    let zeros = turns.0[top].leading_zeros();
    Extended::positive(8 - 64 * (5 - top as i32) - zeros as i32, turns.bits(top, zeros))
}

fn sine_of_part_step(z: Extended) -> Extended {
    let fraction = z.to_fraction(0);
    z * Extended::from_large_fraction(SINE.at(times(fraction, fraction), true), -6)
}

impl Quad {
    /// The fraction of a turn, unless the angle is tiny or not finite.
    #[inline(always)]
    fn turns(self) -> Option<Turns<4>> {
        (TINY..=BIAS).contains(&(self.biased_exponent() - BIAS)).then(|| Turns::of(self))
    }

    /// `value` for a tiny angle, and NaN for one that is not finite.
    #[cold]
    fn if_tiny(self, value: Self) -> Self {
        if self.is_finite() { value } else { self.nan_from(self) }
    }

    /// The sine, in radians. It is as accurate for a huge angle as for a small one.
    ///
    /// ```
    /// use reducible::{Quad, quad};
    ///
    /// assert_eq!(Quad::FRAC_PI_2.sin(), Quad::ONE);
    /// assert_eq!(format!("{:.20}", quad!(1e22).sin()), "-0.85220084976718880177");
    /// ```
    #[must_use]
    pub fn sin(self) -> Self {
        let Some(turns) = self.turns() else { return self.if_tiny(self) };
        sine(self, turns, 0).negated_if(self.is_sign_negative()).round()
    }

    /// The cosine, in radians.
    #[must_use]
    pub fn cos(self) -> Self {
        let Some(turns) = self.turns() else { return self.if_tiny(Self::ONE) };
        sine(self, turns, 1).round()
    }

    /// The sine and the cosine, with the bits of [`sin`](Self::sin) and [`cos`](Self::cos).
    #[must_use]
    #[doc(alias = "sincos")]
    pub fn sin_cos(self) -> (Self, Self) {
        let Some(turns) = self.turns() else {
            return (self.if_tiny(self), self.if_tiny(Self::ONE));
        };
        let sin = sine(self, turns, 0).negated_if(self.is_sign_negative());
        (sin.round(), sine(self, turns, 1).round())
    }

    /// The tangent, in radians.
    #[must_use]
    pub fn tan(self) -> Self {
        let Some(turns) = self.turns() else { return self.if_tiny(self) };
        (sine(self, turns, 0) / sine(self, turns, 1)).negated_if(self.is_sign_negative()).round()
    }
}
