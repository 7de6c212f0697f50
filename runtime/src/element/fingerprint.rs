//! A compile-time hash that identifies a type or an op between ranks, and between builds.

/// A 64-bit FNV-1a hash, built up in constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    /// The hash of `name` alone.
    pub const fn of(name: &str) -> Self {
        Self(0xcbf2_9ce4_8422_2325).text(name)
    }

    /// Adds text. The length goes in too, so that "ab", "c" differs from "a", "bc".
    pub const fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes()).number(text.len() as u64)
    }

    /// Adds a number.
    pub const fn number(self, number: u64) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    /// Adds the fingerprint of a part.
    pub const fn part(self, part: Self) -> Self {
        self.number(part.0)
    }

    const fn bytes(mut self, mut bytes: &[u8]) -> Self {
        while let [byte, rest @ ..] = bytes {
            self.0 = (self.0 ^ *byte as u64).wrapping_mul(0x0100_0000_01b3);
            bytes = rest;
        }
        self
    }
}
