use reducible::reduce_op;

reduce_op! {
    op Merge(a: u8, b: u8) {
        a.checked_add(b).unwrap()
    }
}

fn main() {}
