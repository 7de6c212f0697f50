use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Totals {
    mass: f64,
    energy: f64,
}

reduce_op! {
    #[laws(commutative)]
    op Add(mut a: Totals, b: Totals) {
        a.mass += b.mass;
        a
    }
}

fn main() {}
