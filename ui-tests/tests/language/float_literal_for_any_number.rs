use reducible::{Number, reduce_op};

reduce_op! {
    op Merge<T: Number>(a: T, b: T) {
        0.5 * (a + b)
    }
}

fn main() {}
