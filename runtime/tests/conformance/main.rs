//! Checks every call against a sequential model, on any transport.
//!
//! A case is a function of a communicator. `cargo test` runs each on threads, at many rank counts and
//! in every mode. `as_launched` runs them all on whatever `reducible::run` finds:
//!
//! ```text
//! RUST_MIN_STACK=8388608 mpirun -n 4 target/debug/deps/conformance-HASH --exact as_launched
//! ```

#[macro_use]
mod harness;
mod model;

suite! {
    alltoall,
    background,
    broadcast,
    built_in,
    communicators,
    folds,
    forest,
    gather,
    host_tables,
    intercomm,
    topology,
    long_messages,
    messages,
    odd_elements,
    partitioned,
    reductions,
    requests,
    views,
    window_errors,
    window_model,
    windows,
}
