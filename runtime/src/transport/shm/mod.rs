//! The memory that the ranks of one host share.

pub mod abort;
pub mod doorbell;
pub mod heap;
pub mod host;
pub mod ledger;
pub mod process;
pub mod ring;
pub mod segment;
pub mod token;
