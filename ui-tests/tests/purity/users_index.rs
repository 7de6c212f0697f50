use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Mass {
    kg: f64,
}

impl std::ops::Index<usize> for Mass {
    type Output = f64;

    fn index(&self, _: usize) -> &f64 {
        panic!()
    }
}

reduce_op! {
    op Merge(a: Mass, b: Mass) {
        Mass { kg: a[0] + b.kg }
    }
}

fn main() {}
