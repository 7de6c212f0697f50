use reducible::{Reducible, reduce_op};

reduce_op! {
    op Capped { cap: u8 } (a: u8, b: u8) { (a + b).min(cap) }
}

#[derive(Clone, Copy, Reducible)]
struct Load(#[reduce(Capped)] u8);

fn main() {}
