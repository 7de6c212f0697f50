use reducible::{Op, reduce_op};

reduce_op! {
    op Merge(a: f64, b: f64) {
        let sum = a + b;
        dbg!(sum);
        while sum > 0.0 {}
        sum
    }
}

fn main() {
    Merge.combine(1.0, 2.0);
}
