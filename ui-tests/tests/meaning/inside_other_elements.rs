use reducible::ops::Moments;
use reducible::{Op, Reducible, Sum};

#[derive(Clone, Copy, Reducible)]
struct Report {
    speeds: [(u8, Moments); 3],
}

#[derive(Clone, Copy, Reducible)]
struct Ruled {
    #[reduce(sum)]
    speed: Moments,
}

fn add(a: Report, b: Report) -> Report {
    Sum.combine(a, b)
}

fn main() {}
