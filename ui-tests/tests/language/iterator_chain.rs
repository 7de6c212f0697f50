use reducible::reduce_op;

reduce_op! {
    fn total(x: [f64; 4]) -> f64 {
        x.iter().copied().sum()
    }
}

fn main() {}
