//! The system's MPI, loaded at run time.

mod calls;
mod closures;
mod eager;
mod export;
mod library;
mod team;
mod wire;

pub use calls::Handle;
pub use export::{export_datatype, export_op};
pub use library::{Abi, Library, ThreadLevel};
pub use team::Team;
pub use wire::MpiWire;
