use reducible::{Op, reduce_op};

use Merge as Again;

reduce_op! {
    op Merge<T>(a: T, b: T) {
        Again.combine(b, a)
    }
}

fn main() {
    Merge.combine(1, 2);
}
