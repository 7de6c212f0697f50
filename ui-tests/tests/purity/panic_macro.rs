use reducible::reduce_op;

reduce_op! {
    op Merge(a: f64, b: f64) {
        assert!(b > 0.0);
        a + b
    }
}

fn main() {}
