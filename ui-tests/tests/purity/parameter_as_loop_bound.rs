use reducible::reduce_op;

reduce_op! {
    op Repeat { turns: u64 } (mut a: u64, b: u64) {
        for _ in 0..turns {
            a += b;
        }
        a
    }
}

fn main() {}
