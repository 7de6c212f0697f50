use reducible::reduce_op;

reduce_op! {
    op Merge(mut a: u64, b: u64) {
        for _ in 0..b {
            a *= 2;
        }
        a
    }
}

fn main() {}
