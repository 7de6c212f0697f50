use reducible::reduce_op;

reduce_op! {
    op Shared { cell: &std::cell::Cell<u8> } (a: u8, b: u8) { a + b }
}

fn main() {}
