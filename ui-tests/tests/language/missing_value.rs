use reducible::reduce_op;

reduce_op! {
    op Merge(a: f64, b: f64) {
        a + b;
    }
}

fn main() {}
