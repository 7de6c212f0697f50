use reducible::reduce_op;

reduce_op! {
    fn total(x: [f64; 4], mut i: usize) -> f64 {
        let mut sum = 0.0;
        if i < 4 {
            for _ in 0..2 {
                sum += x[i];
                i += 1;
            }
        }
        sum
    }
}

fn main() {}
