use reducible::{Op, reduce_op};

reduce_op! {
    op Merge<const N: usize>(mut a: [f64; N], b: [f64; N]) {
        a[2] += b[0];
        a
    }
}

fn main() {
    Merge.combine([1.0; 2], [2.0; 2]);
}
