use reducible::reduce_op;

reduce_op! {
    fn twice(x: f64) -> f64 {
        2.0 * x
    }

    op Merge(a: f64, b: f64) {
        twice(a, b) + a.max()
    }
}

fn main() {}
