use reducible::reduce_op;

reduce_op! {
    op Merge(a: f64, b: f64) {
        let sum;
        a + b
    }
}

fn main() {}
