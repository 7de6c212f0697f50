use reducible::reduce_op;

reduce_op! {
    op Merge(a: f64, b: f64) {
        let twice = |x| x + x;
        a + b
    }
}

fn main() {}
