use reducible::reduce_op;

reduce_op! {
    fn gcd(x: u64, y: u64) -> u64 {
        if y == 0 { x } else { gcd(y, x % y) }
    }
}

fn main() {}
