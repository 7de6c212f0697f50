//! A compile-time hash that identifies a type or an op between ranks, and between builds.

/// A 64-bit hash, built up in constants. Two inputs that differ in one word never collide, because
/// each step is a bijection of the state and of the word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    /// The hash of `name` alone.
    pub const fn of(name: &str) -> Self {
        Self(0xcbf2_9ce4_8422_2325).text(name)
    }

    /// Adds text.
    pub const fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes())
    }

    /// Adds a number, by SplitMix64's finaliser. It makes no calls, which are slow in a constant.
    pub const fn number(self, number: u64) -> Self {
        // The factor keeps `a.part(b)` apart from `b.part(a)`, and `a.part(a)` from `b.part(b)`.
        let mut x = ((self.0 as u128 + 1) * 0x9e37_79b9_7f4a_7c15 + number as u128) as u64;
        x = ((x ^ x >> 30) as u128 * 0xbf58_476d_1ce4_e5b9) as u64;
        x = ((x ^ x >> 27) as u128 * 0x94d0_49bb_1331_11eb) as u64;
        Self(x ^ x >> 31)
    }

    /// Adds a number of 128 bits.
    pub const fn wide(self, number: u128) -> Self {
        self.number(number as u64).number((number >> 64) as u64)
    }

    /// Adds the fingerprint of a part.
    pub const fn part(self, part: Self) -> Self {
        self.number(part.0)
    }

    /// Adds bytes. The length goes in first, so that "ab", "c" differs from "a", "bc".
    pub(crate) const fn bytes(mut self, bytes: &[u8]) -> Self {
        let ((mut words, mut tail), mut last) = (bytes.as_chunks(), 0);
        self = self.number(bytes.len() as u64);
        while let [word, rest @ ..] = words {
            (self, words) = (self.number(u64::from_le_bytes(*word)), rest);
        }
        while let [byte, rest @ ..] = tail {
            (last, tail) = (last << 8 | *byte as u64, rest);
        }
        self.number(last)
    }
}

#[cfg(test)]
mod tests {
    use super::Fingerprint;

    #[test]
    fn order_repetition_and_boundaries_matter() {
        let words = ["", "a", "\0", "a\0", "Sum", "Max", "8 bytes.", "nine byte"];
        let mut seen = std::collections::HashSet::new();
        for (a, b) in words.iter().flat_map(|a| words.map(|b| (a, b))) {
            assert!(seen.insert(Fingerprint::of(a).part(Fingerprint::of(b))), "{a:?} {b:?}");
            assert!(seen.insert(Fingerprint::of(a).text(b)), "{a:?} {b:?}");
        }
    }
}
