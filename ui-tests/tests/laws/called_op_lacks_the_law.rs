use reducible::{Replace, reduce_op};

reduce_op! {
    #[laws(associative, commutative)]
    op Latest(a: u8, b: u8) { Replace.combine(a, b) }
}

fn main() {}
