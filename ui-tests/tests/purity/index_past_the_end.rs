use reducible::reduce_op;

reduce_op! {
    op Merge(mut a: [f64; 4], b: [f64; 4]) {
        for i in 0..4 {
            a[i] += b[i + 1];
        }
        a
    }
}

fn main() {}
