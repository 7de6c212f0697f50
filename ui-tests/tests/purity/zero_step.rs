use reducible::reduce_op;

reduce_op! {
    op Merge(mut a: u32, b: u32) {
        for i in (0..4).step_by(0) {
            a += i;
        }
        a + b
    }
}

fn main() {}
