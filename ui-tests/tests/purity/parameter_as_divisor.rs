use reducible::reduce_op;

reduce_op! {
    op Modulo { prime: u64 } (a: u64, b: u64) { (a + b) % prime }
}

fn main() {}
