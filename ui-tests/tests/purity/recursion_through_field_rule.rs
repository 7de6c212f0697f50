use reducible::{Fieldwise, Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Ruled(#[reduce(Merge)] f64);

reduce_op! {
    op Merge(a: f64, b: f64) {
        Fieldwise.combine(Ruled(a), Ruled(b)).0
    }
}

fn main() {}
