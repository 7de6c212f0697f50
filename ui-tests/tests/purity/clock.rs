use reducible::reduce_op;

pub use std::time::Instant;

reduce_op! {
    op Merge(a: f64, b: f64) {
        a + b + Instant::now().elapsed().as_secs_f64()
    }
}

fn main() {}
