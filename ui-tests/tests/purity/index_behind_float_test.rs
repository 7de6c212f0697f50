use reducible::reduce_op;

reduce_op! {
    fn first(empty: [f64; 0]) -> f64 {
        let half: f64 = 1 / 2;
        if half > 0 { empty[0] } else { half }
    }
}

fn main() {}
