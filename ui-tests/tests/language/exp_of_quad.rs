use reducible::{Quad, reduce_op};

reduce_op! {
    op Merge(a: Quad, b: Quad) {
        (a + b).exp()
    }
}

fn main() {}
