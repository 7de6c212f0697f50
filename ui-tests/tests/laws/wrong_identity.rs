use reducible::reduce_op;

reduce_op! {
    #[laws(identity = 0)]
    op Largest(a: i32, b: i32) { a.max(b) }
}

fn main() {}
