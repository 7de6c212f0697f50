use reducible::reduce_op;

reduce_op! {
    fn pick(x: [f64; 4], k: i32) -> f64 {
        x[(k % 4) as usize]
    }
}

fn main() {}
