use reducible::reduce_op;

reduce_op! {
    op Shift(mut a: [f64], b: [f64]) {
        for i in 0..a.len() {
            a[i] = b[i + 1] + b[i - 1] + b[1];
        }
        a
    }
}

fn main() {}
