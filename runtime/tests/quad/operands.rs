//! Seeded operands, rich in ties, cancellation, subnormals, overflow, zeros and infinities.

use fastrand::Rng;
use reducible::Quad;

const FRACTION: u128 = (1 << 112) - 1;

/// How many random operands a test takes.
pub fn count(default: usize) -> usize {
    std::env::var("QUAD_OPERANDS").map_or(default, |count| {
        count.replace('_', "").parse::<f64>().expect("QUAD_OPERANDS must be a number") as usize
    })
}

/// Long runs of ones or zeros make ties and carries.
fn fraction(rng: &mut Rng) -> u128 {
    FRACTION
        & match rng.u8(..8) {
            0 => 0,
            1 => u128::MAX << rng.u32(..113),
            2 => FRACTION >> rng.u32(..113),
            3 => (1 << rng.u32(..113)) | (1 << rng.u32(..113)),
            4 => rng.u128(..) << rng.u32(..113),
            _ => rng.u128(..),
        }
}

fn with_exponent(rng: &mut Rng, exponent: i32) -> Quad {
    let exponent = exponent.clamp(0, 0x7fff) as u128;
    Quad::from_bits(u128::from(rng.bool()) << 127 | exponent << 112 | fraction(rng))
}

/// Mostly moderate, so that many whole vectors hold no rare lane.
pub fn any(rng: &mut Rng) -> Quad {
    let exponent = match rng.u8(..64) {
        0 | 1 => return Quad::from_bits(u128::from(rng.bool()) << 127),
        2 => rng.i32(-60..120),
        3 => 0x7fff - rng.i32(-2..6),
        4..8 => rng.i32(0..0x7fff),
        8..12 => 16383 + [-8192, 8192, -1022, -1074, 1023, -149][rng.usize(..6)] + rng.i32(-3..4),
        _ => 16383 + rng.i32(-130..131),
    };
    with_exponent(rng, exponent)
}

/// An operand that overlaps or cancels `other`, or an unrelated one.
pub fn partner(rng: &mut Rng, other: Quad) -> Quad {
    let exponent = (other.abs().to_bits() >> 112) as i32;
    let (near, overlapping) = (exponent + rng.i32(-2..3), exponent + rng.i32(-118..119));
    match rng.u8(..32) {
        0 => -other,
        1 | 2 => Quad::from_bits((-other).to_bits() ^ (fraction(rng) >> rng.u32(..113))),
        3..10 => with_exponent(rng, near),
        10..22 => with_exponent(rng, overlapping),
        _ => any(rng),
    }
}

pub fn pairs(rng: &mut Rng, count: usize) -> (Vec<Quad>, Vec<Quad>) {
    let a: Vec<_> = (0..count).map(|_| any(rng)).collect();
    let b = a.iter().map(|&a| partner(rng, a)).collect();
    (a, b)
}

/// Which NaN comes out is open.
pub fn same(a: Quad, b: Quad) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}
