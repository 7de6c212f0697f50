//! Proved laws, `assert_laws`, and the library of ops.

mod assumed;
mod exact;
mod library;
mod oracle;
mod proved;
mod ranks;
mod true_laws;
