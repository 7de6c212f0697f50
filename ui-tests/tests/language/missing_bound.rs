use reducible::reduce_op;

reduce_op! {
    op Merge<T>(a: T, b: T) {
        a + b
    }
}

fn main() {}
