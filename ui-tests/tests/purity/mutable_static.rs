use reducible::reduce_op;

static mut WEIGHT: f64 = 1.0;

reduce_op! {
    op Merge(a: f64, b: f64) {
        a + b * WEIGHT
    }
}

fn main() {}
