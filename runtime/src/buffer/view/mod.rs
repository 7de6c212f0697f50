//! Selections and views, which stand in for MPI's derived datatypes.

mod copy;
mod data;
mod packed;
mod reduce;
mod rounds;
mod selection;
mod wire;

pub use data::{Data, DataMut, OwnedData, OwnedDataMut, View};
pub(crate) use packed::{Packed, Pool, SHORT_BYTES};
pub use selection::Selection;
