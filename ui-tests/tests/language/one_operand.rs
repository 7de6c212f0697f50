use reducible::reduce_op;

reduce_op! {
    op Double(a: f64) {
        2.0 * a
    }
}

fn main() {}
