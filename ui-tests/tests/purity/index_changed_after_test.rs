use reducible::reduce_op;

reduce_op! {
    fn next(x: [f64; 4], mut i: usize) -> f64 {
        if i < 4 {
            i += 1;
            return x[i];
        }
        0.0
    }
}

fn main() {}
