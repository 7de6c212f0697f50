use reducible::{Op, reduce_op};

reduce_op! {
    op Better(a: [f64], b: [f64]) { if b[0] > a[0] { b } else { a } }
}

fn reduce(_: impl Op<f64>) {}

fn main() {
    reduce(Better);
}
