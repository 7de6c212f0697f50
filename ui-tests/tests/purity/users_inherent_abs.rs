use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Mass {
    kg: f64,
}

impl Mass {
    fn abs(self) -> Self {
        panic!()
    }
}

reduce_op! {
    op Merge(a: Mass, b: Mass) {
        Mass { kg: a.abs().kg + b.kg }
    }
}

fn main() {}
