//! Buffers with their element types erased, pooled memory, and views.

mod lent;
pub(crate) mod nontemporal;
mod owned;
mod payload;
mod peer_copy;
mod pool;
mod scratch;
mod shared;
mod slice;
mod uninit;
mod view;

pub use lent::{Lent, Loans, Ticket};
pub(crate) use owned::Sealed;
pub use owned::{Buffer, BufferMut, Owned};
pub use payload::{Payload, Side, Sink};
pub(crate) use peer_copy::copy_to_peer;
pub(crate) use pool::pooled;
pub use pool::{Bytes, Pooled};
pub use scratch::Scratch;
pub use shared::SharedVec;
pub use slice::{InOut, Slice, SliceMut};
pub(crate) use uninit::{filled_one, filled_vec};
pub use view::{Data, DataMut, OwnedData, OwnedDataMut, Selection, View};
pub(crate) use view::{Packed, Pool, SHORT_BYTES};
