use reducible::reduce_op;

const PRIME: u64 = (1 << 32) + 15;

reduce_op! {
    #[laws(associative)]
    op Add(a: u32, b: u32) { ((a as u64 + b as u64) % PRIME) as u32 }
}

fn main() {}
