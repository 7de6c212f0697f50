use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Mass {
    kg: f64,
}

impl std::ops::Add for Mass {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        println!("adding");
        other
    }
}

reduce_op! {
    op Merge(a: Mass, b: Mass) {
        a + b
    }
}

fn main() {}
