//! An unsigned integer, large enough for any decimal conversion and usable in constants.

/// The largest operand is about 38,500 bits: the parser's digits, or the power of five under them.
const LIMBS: usize = 610;

/// The most decimal digits that always fit in a limb.
pub const LIMB_DIGITS: u32 = 19;

pub struct Big {
    /// Lowest first, and zero from `len` on.
    limbs: [u64; LIMBS],
    len: usize,
}

impl Big {
    pub const fn new(value: u128) -> Self {
        let mut big = Self { limbs: [0; LIMBS], len: 2 };
        (big.limbs[0], big.limbs[1]) = (value as u64, (value >> 64) as u64);
        big.trim();
        big
    }

    pub const fn is_zero(&self) -> bool {
        self.len == 0
    }

    pub const fn bits(&self) -> u32 {
        if self.is_zero() {
            0
        } else {
            self.len as u32 * 64 - self.limbs[self.len - 1].leading_zeros()
        }
    }

    /// Multiplies by a nonzero `factor`, then adds.
    pub const fn mul_add(&mut self, factor: u64, addend: u64) {
        let (mut carry, mut index) = (addend, 0);
        while index < self.len {
            let product = self.limbs[index] as u128 * factor as u128 + carry as u128;
            (self.limbs[index], carry) = (product as u64, (product >> 64) as u64);
            index += 1;
        }
        self.limbs[index] = carry;
        self.len += (carry != 0) as usize;
    }

    pub const fn mul_power_of_five(&mut self, mut power: u32) {
        const MOST_IN_A_LIMB: u32 = 27;
        while power > MOST_IN_A_LIMB {
            self.mul_add(const { 5u64.pow(MOST_IN_A_LIMB) }, 0);
            power -= MOST_IN_A_LIMB;
        }
        self.mul_add(5u64.pow(power), 0);
    }

    pub const fn mul_power_of_two(&mut self, power: u32) {
        self.mul_add(1 << (power % 64), 0);
        let whole = power as usize / 64;
        if whole > 0 && !self.is_zero() {
            self.len += whole;
            let mut index = self.len;
            while index > 0 {
                index -= 1;
                self.limbs[index] = if index >= whole { self.limbs[index - whole] } else { 0 };
            }
        }
    }

    /// Divides by `divisor`, and returns the remainder.
    pub fn divide(&mut self, divisor: u64) -> u64 {
        let mut remainder = 0;
        for limb in self.limbs[..self.len].iter_mut().rev() {
            let dividend = u128::from(remainder) << 64 | u128::from(*limb);
            *limb = (dividend / u128::from(divisor)) as u64;
            remainder = (dividend as u64).wrapping_sub(limb.wrapping_mul(divisor));
        }
        self.trim();
        remainder
    }

    /// The floor of `self * 2^twos / divisor`, which must be below 2^124, and whether that
    /// dropped anything. Both operands are used up.
    pub const fn ratio(&mut self, twos: i32, divisor: &mut Self) -> (u128, bool) {
        const STEP: u32 = 62;
        let twos = twos - STEP as i32;
        if twos >= 0 {
            self.mul_power_of_two(twos as u32);
        } else {
            divisor.mul_power_of_two(-twos as u32);
        }
        let high = self.reduce(divisor);
        self.mul_power_of_two(STEP);
        let low = self.reduce(divisor);
        ((high as u128) << STEP | low as u128, !self.is_zero())
    }

    /// Becomes the remainder, and returns the quotient, which must be below 2^62.
    const fn reduce(&mut self, divisor: &Self) -> u64 {
        let shift = divisor.bits().saturating_sub(64);
        // Never too large, and at most one too small.
        let estimate = self.bits_from(shift) / (divisor.bits_from(shift) + (shift > 0) as u128);
        let mut quotient = estimate as u64;
        self.subtract_multiple(divisor, quotient);
        if !self.is_below(divisor) {
            self.subtract_multiple(divisor, 1);
            quotient += 1;
        }
        quotient
    }

    const fn bits_from(&self, shift: u32) -> u128 {
        let (index, shift) = (shift as usize / 64, shift % 64);
        let upper = (self.limbs[index + 2] as u128) << 64 | self.limbs[index + 1] as u128;
        upper << (64 - shift) | (self.limbs[index] >> shift) as u128
    }

    const fn subtract_multiple(&mut self, other: &Self, factor: u64) {
        let (mut borrow, mut index) = (0, 0);
        while index < self.len {
            let product = other.limbs[index] as u128 * factor as u128 + borrow;
            let (limb, wrapped) = self.limbs[index].overflowing_sub(product as u64);
            (self.limbs[index], borrow) = (limb, (product >> 64) + wrapped as u128);
            index += 1;
        }
        self.trim();
    }

    const fn is_below(&self, other: &Self) -> bool {
        let mut index = if self.len > other.len { self.len } else { other.len };
        while index > 0 && self.limbs[index] == other.limbs[index] {
            index -= 1;
        }
        self.limbs[index] < other.limbs[index]
    }

    const fn trim(&mut self) {
        while self.len > 0 && self.limbs[self.len - 1] == 0 {
            self.len -= 1;
        }
    }
}

/// Writes `number * 5^power` as a fraction: scales `number`, and returns the divisor.
pub const fn scale_by_fives(number: &mut Big, power: i32) -> Big {
    let mut divisor = Big::new(1);
    if power >= 0 {
        number.mul_power_of_five(power as u32);
    } else {
        divisor.mul_power_of_five(-power as u32);
    }
    divisor
}
