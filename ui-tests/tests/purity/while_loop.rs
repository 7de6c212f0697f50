use reducible::reduce_op;

reduce_op! {
    op Merge(mut a: f64, b: f64) {
        while a < b {
            a += 1.0;
        }
        a
    }
}

fn main() {}
