//! Buffers with their element types erased, pooled memory, and views.

mod copy;
mod lent;
pub(crate) mod nontemporal;
mod owned;
mod payload;
mod pool;
mod scratch;
mod shared;
mod slice;
mod uninit;
mod view;

pub(crate) use copy::copy_bytes;
pub use lent::{Lent, Loans, Ticket};
pub(crate) use owned::Sealed;
pub use owned::{Buffer, BufferMut, Owned};
pub use payload::{Payload, Side, Sink};
pub(crate) use pool::pooled;
pub use pool::{Bytes, Pooled};
pub use scratch::Scratch;
pub use shared::SharedVec;
pub use slice::{InOut, Slice, SliceMut};
pub(crate) use uninit::{filled_one, filled_vec};
pub use view::{Data, DataMut, OwnedData, OwnedDataMut, Parts, PartsMut, Selection, Spare, View};
pub(crate) use view::{Packed, Pool, SHORT_BYTES};
