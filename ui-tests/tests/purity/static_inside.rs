use reducible::reduce_op;

reduce_op! {
    op Merge(a: f64, b: f64) {
        static SEEN: f64 = 0.0;
        a + b
    }
}

fn main() {}
