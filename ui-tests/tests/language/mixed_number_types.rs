use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Mean {
    sum: f64,
    count: u64,
}

reduce_op! {
    op Merge(a: Mean, b: Mean) {
        Mean { sum: a.sum + b.count, count: a.count }
    }
}

fn main() {}
