use reducible::reduce_op;

reduce_op! {
    fn twice(x: f32) -> f32 {
        2.0 * x
    }

    op Merge(a: f64, b: f64) {
        twice(a) as f64 + b
    }
}

fn main() {}
