//! Selections and views, which stand in for MPI's derived datatypes.

mod copy;
mod data;
#[cfg(feature = "ndarray")]
mod ndarray;
mod packed;
mod parts;
mod reduce;
mod rounds;
mod selection;
mod wire;

pub use data::{Data, DataMut, OwnedData, OwnedDataMut, View};
pub(crate) use packed::{Packed, Pool, SHORT_BYTES};
pub use parts::{Parts, PartsMut, Spare};
pub use selection::Selection;
