use reducible::reduce_op;

reduce_op! {
    #[laws(assume(identity = cap))]
    op Capped { cap: u8 } (a: u8, b: u8) { a.min(b).min(cap) }

    #[laws(assume(identity = [0]))]
    op First(a: [u8], _: [u8]) { a }
}

fn main() {}
