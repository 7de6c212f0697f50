use reducible::reduce_op;

pub use std::sync::atomic::{AtomicU64, Ordering};

static CALLS: AtomicU64 = AtomicU64::new(0);

reduce_op! {
    op Merge(a: u64, b: u64) {
        a + b + CALLS.fetch_add(1, Ordering::Relaxed)
    }
}

fn main() {}
