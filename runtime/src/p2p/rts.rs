//! The payload of the frame that announces a long message.

use crate::transport::Address;

const WORDS: usize = 4;
pub(crate) const RTS_BYTES: usize = 8 * WORDS;
/// Marks an address in the sender's own process. No address has this bit.
const PRIVATE: u64 = 1 << 63;

#[derive(Clone, Copy)]
pub(super) struct Rts {
    pub transfer: u64,
    pub count: u64,
    pub address: Option<Lying>,
    /// The bytes at `address`. The receiver compares them outright, since types are compared by hash.
    pub lent_bytes: u64,
    /// Set if the data is already on its way.
    pub shipping: Option<Shipping>,
}

/// Where a message lies on the receiver's host.
#[derive(Clone, Copy)]
pub(super) enum Lying {
    Shared(Address),
    /// Only the kernel can read it for another process.
    Private(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Shipping {
    /// It is not zero.
    pub element_size: u32,
    pub channel: u32,
}

impl Rts {
    pub fn encode(self) -> [u8; RTS_BYTES] {
        let address = match self.address {
            None => 0,
            Some(Lying::Shared(Address(address))) => address,
            Some(Lying::Private(address)) => address | PRIVATE,
        };
        let shipping =
            self.shipping.map_or(0, |it| u64::from(it.channel) << 32 | u64::from(it.element_size));
        let last = if self.address.is_some() { self.lent_bytes } else { shipping };
        let mut bytes = [0; RTS_BYTES];
        bytes.copy_from_slice(
            [self.transfer, self.count, address, last].map(u64::to_le_bytes).as_flattened(),
        );
        bytes
    }

    /// The RTS at the end of a payload. The head of a shipped message comes before it.
    pub fn decode(payload: &[u8]) -> Option<Self> {
        let words = payload.last_chunk::<RTS_BYTES>()?.as_chunks().0;
        let [transfer, count, address, last] =
            std::array::from_fn(|at| u64::from_le_bytes(words[at]));
        let (lent_bytes, shipping) = if address != 0 { (last, 0) } else { (0, last) };
        let (element_size, channel) = (shipping as u32, (shipping >> 32) as u32);
        Some(Self {
            transfer,
            count,
            address: match address {
                0 => None,
                1..PRIVATE => Some(Lying::Shared(Address(address))),
                _ => Some(Lying::Private(address & !PRIVATE)),
            },
            lent_bytes,
            shipping: (element_size != 0).then_some(Shipping { element_size, channel }),
        })
    }

    /// The first elements of a shipped message, from a payload that has decoded.
    pub fn head(payload: &[u8]) -> &[u8] {
        &payload[..payload.len() - RTS_BYTES]
    }
}
