use reducible::reduce_op;

reduce_op! {
    fn first(empty: [f64; 0]) -> f64 {
        let one = f64::NAN.clamp(1, 1);
        if one <= 5 { one } else { empty[0] }
    }
}

fn main() {}
