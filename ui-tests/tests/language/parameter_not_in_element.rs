use reducible::reduce_op;

reduce_op! {
    op Merge<const K: u32>(a: u32, b: u32) {
        a + b * K
    }
}

fn main() {}
