use reducible::reduce_op;

reduce_op! {
    fn before(x: [f64; 4], byte: u8) -> f64 {
        x[((byte & 3) - 1) as usize]
    }
}

fn main() {}
