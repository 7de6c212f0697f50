use reducible::reduce_op;

reduce_op! {
    fn first(x: &[f64; 2]) -> f64 {
        x[0]
    }

    op Merge(a: f64, b: f64) {
        *&a + b
    }
}

fn main() {}
