//! Buffers with their element types erased, room that is not yet initialised, and views.

pub(crate) mod nontemporal;
pub(crate) mod owned;
pub(crate) mod payload;
pub(crate) mod peer_copy;
pub(crate) mod scratch;
pub(crate) mod shared;
pub(crate) mod slice;
pub(crate) mod uninit;
pub(crate) mod view;

pub use owned::{Buffer, BufferMut, Owned};
pub use payload::{Payload, Side, Sink};
pub(crate) use peer_copy::copy_to_peer;
pub use scratch::Scratch;
pub use shared::SharedVec;
pub use slice::{InOut, Slice, SliceMut};
pub(crate) use uninit::{filled_one, filled_vec};
pub use view::{Data, DataMut, OwnedData, OwnedDataMut, Selection, View};
pub(crate) use view::{Packed, Pool, SHORT_BYTES};
