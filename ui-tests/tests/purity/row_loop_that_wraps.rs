use reducible::reduce_op;

reduce_op! {
    op Inner(mut a: [f64], b: [f64]) {
        for _ in 0..a.len() - 2 {
            a[0] += b[0];
        }
        a
    }
}

fn main() {}
