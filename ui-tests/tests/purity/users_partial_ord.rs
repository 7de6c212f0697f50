use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, PartialEq, PartialOrd, Reducible)]
struct Mass {
    kg: f64,
}

reduce_op! {
    op Merge(a: Mass, b: Mass) {
        if a < b { b } else { a }
    }
}

fn main() {}
