use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Mass {
    kg: f64,
}

reduce_op! {
    op Merge(a: Mass, b: Mass) {
        a.logged(b)
    }
}

fn main() {}
