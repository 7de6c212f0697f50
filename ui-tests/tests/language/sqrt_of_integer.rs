use reducible::reduce_op;

reduce_op! {
    op Merge(a: u32, b: u32) {
        (a + b).sqrt()
    }
}

fn main() {}
