use reducible::reduce_op;

const PERIOD: u32 = 0;

reduce_op! {
    op Merge(a: u32, b: u32) {
        (a + b) % PERIOD
    }
}

fn main() {}
