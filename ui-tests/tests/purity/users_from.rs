use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Mass {
    kg: f64,
}

impl From<Mass> for f64 {
    fn from(_: Mass) -> Self {
        panic!()
    }
}

reduce_op! {
    op Merge(a: f64, b: f64) {
        a + f64::from(Mass { kg: b })
    }
}

fn main() {}
