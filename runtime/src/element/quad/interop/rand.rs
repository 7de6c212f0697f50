//! Uniform random quads, with all 113 bits.

use rand::distr::uniform::{Error, SampleBorrow, SampleUniform, UniformSampler};
use rand::distr::{Distribution, Open01, OpenClosed01, StandardUniform};
use rand::{Rng, RngExt};

use super::super::parts::SPARE_BITS;
use crate::Quad;

/// `step` makes a random 113-bit integer into a multiple of 2^-113.
fn unit<R: Rng + ?Sized>(rng: &mut R, step: impl FnOnce(u128) -> u128) -> Quad {
    Quad::from_u128(step(rng.random::<u128>() >> SPARE_BITS)) * Quad::power_of_two(-113)
}

macro_rules! unit_intervals {
    ($($distribution:ident => $step:expr,)*) => {$(
        impl Distribution<Quad> for $distribution {
            fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Quad {
                unit(rng, $step)
            }
        }
    )*};
}

unit_intervals! {
    StandardUniform => |steps| steps,
    OpenClosed01 => |steps| steps + 1,
    Open01 => |steps| steps | 1,
}

/// The sampler behind `random_range` and `Uniform<Quad>`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UniformQuad {
    low: Quad,
    width: Quad,
    /// Rounding may reach the range's end, even if that is excluded.
    greatest: Quad,
}

impl UniformQuad {
    fn checked(low: Quad, high: Quad, greatest: Quad) -> Result<Self, Error> {
        let width = high - low;
        if !width.is_finite() {
            Err(Error::NonFinite)
        } else if low > greatest {
            Err(Error::EmptyRange)
        } else {
            Ok(Self { low, width, greatest })
        }
    }
}

impl UniformSampler for UniformQuad {
    type X = Quad;

    fn new<L: SampleBorrow<Quad>, H: SampleBorrow<Quad>>(low: L, high: H) -> Result<Self, Error> {
        Self::checked(*low.borrow(), *high.borrow(), high.borrow().next_down())
    }

    fn new_inclusive<L: SampleBorrow<Quad>, H: SampleBorrow<Quad>>(
        low: L,
        high: H,
    ) -> Result<Self, Error> {
        Self::checked(*low.borrow(), *high.borrow(), *high.borrow())
    }

    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Quad {
        self.width.mul_add(rng.random(), self.low).min(self.greatest)
    }
}

impl SampleUniform for Quad {
    type Sampler = UniformQuad;
}
