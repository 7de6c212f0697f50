use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Count(u8);

reduce_op! {
    op Merge(a: Count, b: Count) {
        Count(a.0 + b.0 + 300)
    }
}

fn main() {}
