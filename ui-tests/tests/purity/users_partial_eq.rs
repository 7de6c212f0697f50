use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, PartialEq, Reducible)]
struct Mass {
    kg: f64,
}

reduce_op! {
    op Merge(a: Mass, b: Mass) {
        if a == b { a } else { Mass { kg: 0.0 } }
    }
}

fn main() {}
