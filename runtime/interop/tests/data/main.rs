//! Objects and ndarray buffers. `as_launched` runs every case under a launcher too.

#[macro_use]
#[path = "../../../tests/conformance/harness.rs"]
mod harness;

mod book;

suite! {
    arrays,
    objects,
}
