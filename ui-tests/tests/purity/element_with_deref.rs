use reducible::{Complex, Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Mass {
    kg: f64,
}

impl std::ops::Deref for Mass {
    type Target = Complex<f64>;

    fn deref(&self) -> &Self::Target {
        panic!()
    }
}

reduce_op! {
    op Merge(a: Mass, b: Mass) {
        Mass { kg: a.re + b.re }
    }
}

fn main() {}
