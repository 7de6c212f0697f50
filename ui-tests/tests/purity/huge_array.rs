use reducible::reduce_op;

reduce_op! {
    op Merge(a: f64, b: f64) {
        let scratch = [a; 1 << 24];
        scratch[7] + b
    }
}

fn main() {}
