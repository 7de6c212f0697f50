use reducible::{Fieldwise, Op, Reducible, Sum};

#[derive(Clone, Copy, Reducible)]
struct Stats {
    #[reduce(summ)]
    total: f64,
    #[reduce(min, max)]
    range: f64,
    count: u64,
}

fn main() {
    // The uses add no errors of their own.
    let stats = Stats { total: 0.0, range: 0.0, count: 0 };
    Fieldwise.combine(stats, stats);
    Sum.combine([stats], [stats]);
}
