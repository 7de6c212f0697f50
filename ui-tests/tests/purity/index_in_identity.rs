use reducible::{Op, reduce_op};

reduce_op! {
    #[laws(assume(identity = [0.0][1]))]
    op Merge(a: f64, b: f64) {
        a + b
    }
}

fn main() {
    Merge::identity();
}
