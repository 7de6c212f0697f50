use reducible::reduce_op;

reduce_op! {
    op Merge(mut a: u64, b: u64) {
        for i in 0.. {
            a += i;
        }
        a + b
    }
}

fn main() {}
