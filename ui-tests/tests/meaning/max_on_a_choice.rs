use reducible::ops::Top;
use reducible::{Max, Op, Reducible};

#[derive(Clone, Copy, Reducible)]
#[reduce(choose(max(error)))]
struct Worst {
    error: f64,
    cell: u64,
}

fn worst(a: Worst, b: Worst) -> Worst {
    Max.combine(a, b)
}

fn best(a: Top<f64, 2>, b: Top<f64, 2>) -> Top<f64, 2> {
    Max.combine(a, b)
}

fn main() {}
