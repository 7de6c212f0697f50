use reducible::reduce_op;

static mut CALLS: u64 = 0;

reduce_op! {
    op Merge(a: f64, b: f64) {
        CALLS += 1;
        a + b
    }
}

fn main() {}
