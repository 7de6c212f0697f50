//! Objects and ndarray buffers. `as_launched` runs every case under a launcher too.

#[macro_use]
#[path = "../../../tests/conformance/harness.rs"]
mod harness;

mod book;

suite! {
    arrays,
    objects,
}

/// The previous rank, this one and the next.
fn ring(world: &reducible::Comm) -> (usize, usize, usize) {
    let (rank, size) = (world.rank(), world.size());
    ((rank + size - 1) % size, rank, (rank + 1) % size)
}
