//! The checks that a sender and a receiver, or the ranks of a collective, mean the same thing.

use super::{Description, Site};
use crate::buffer::Sink;
use crate::element::Fingerprint;
use crate::transport::{Header, PAYLOAD_ALIGN};

/// A communicator has an even context for messages, and the next for collectives.
#[inline(always)]
pub(crate) fn is_collective(context: u32) -> bool {
    context & 1 != 0
}

/// The numbers on which the ranks of a collective must agree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signature {
    pub(crate) count: u64,
    pub(crate) root: u32,
}

impl Signature {
    pub(crate) const NONE: Self = Self { count: u64::MAX, root: u32::MAX };
    /// Marks a `root` that is the hash of a list of counts.
    const HASHED: u32 = 1 << 31;
    /// Marks a `count` that is the number of a window.
    const WINDOW: u32 = Self::HASHED - 1;
    /// Marks a `count` that is the number of a star forest, and its block size in the high half.
    const FOREST: u32 = Self::HASHED - 2;
    /// Marks a `count` that is the hash of an op's parameters, and of the rest of the signature.
    const PARAMETERS: u32 = Self::HASHED - 3;

    #[inline]
    pub(super) fn parameters(self, hash: u64) -> Self {
        let count = Fingerprint(hash).number(self.count).number(self.root.into()).0;
        Self { count, root: Self::PARAMETERS }
    }

    pub(crate) const fn forest(number: u64, block_size: usize) -> Self {
        Self { count: (block_size as u64) << 32 | number as u32 as u64, root: Self::FOREST }
    }

    pub(crate) const fn window(number: u64) -> Self {
        Self { count: number, root: Self::WINDOW }
    }

    #[inline(always)]
    pub(crate) const fn count(count: usize) -> Self {
        Self { count: count as u64, ..Self::NONE }
    }

    #[inline(always)]
    pub(crate) const fn root(self, root: usize) -> Self {
        Self { root: root as u32, ..self }
    }

    /// For a call with no root, whose ranks must give the same list of counts.
    pub(crate) fn counts(self, counts: &[usize]) -> Self {
        let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, counts);
        Self { root: Self::HASHED | (hash ^ hash >> 32) as u32 & !1, ..self }
    }

    /// The header of a frame of the collective with this sequence number.
    #[inline(always)]
    pub(crate) fn header(self, context: u32, sequence: u64, site: Site) -> Header {
        Header { tag: sequence, count: self.count, context, rank: self.root, site: site.number }
    }

    #[inline(always)]
    pub(crate) fn of(header: &Header) -> Self {
        Self { count: header.count, root: header.rank }
    }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.root {
            Self::WINDOW => return write!(f, ", window {}", self.count),
            Self::FOREST => {
                return match (self.count as u32, self.count >> 32) {
                    (number, 1) => write!(f, ", forest {number}"),
                    (number, size) => write!(f, ", forest {number} in blocks of {size}"),
                };
            }
            Self::PARAMETERS => {
                return write!(
                    f,
                    ", parameters and other arguments with checksum {:x}",
                    self.count
                );
            }
            _ => {}
        }
        if self.count != Self::NONE.count {
            write!(f, ", count {}", self.count)?;
        }
        match self.root {
            u32::MAX => Ok(()),
            hash @ Self::HASHED.. => write!(f, ", a list of counts with checksum {hash:x}"),
            root => write!(f, ", root {root}"),
        }
    }
}

/// What a receive requires of its message.
#[derive(Clone, Copy)]
pub(crate) struct Expectation {
    pub site: Site,
    /// Set for a step of a collective, whose message must fill the buffer exactly.
    pub signature: Option<Signature>,
}

impl Expectation {
    #[inline(always)]
    pub fn message(site: Site) -> Self {
        Self { site, signature: None }
    }

    /// The elements in an eager frame, if it holds a whole number of them, aligned.
    #[inline(always)]
    pub fn eager_count(&self, header: &Header, len: usize, sink: &Sink<'_>) -> Option<usize> {
        let element = sink.element();
        let count = match self.signature {
            Some(_) if sink.is_growing() => len.checked_div(element.size)?,
            Some(_) => sink.len(),
            None => header.count as usize,
        };
        (count.checked_mul(element.size) == Some(len) && element.align <= PAYLOAD_ALIGN)
            .then_some(count)
    }

    #[inline(always)]
    pub fn admits(
        &self,
        theirs: &Description,
        header: &Header,
        count: usize,
        sink: &Sink<'_>,
    ) -> bool {
        match self.signature {
            Some(signature) => {
                theirs.routine == self.site.routine
                    && signature == Signature::of(header)
                    && (count == sink.len() || sink.is_growing())
            }
            None => {
                theirs.element == sink.element().shape.fingerprint
                    && (count <= sink.len() || sink.is_growing())
            }
        }
    }
}
