use reducible::{Fieldwise, Op, Reducible};

#[derive(Clone, Copy, Reducible)]
struct Stats {
    total: f64,
}

fn main() {
    let stats = Stats { total: 0.0 };
    Fieldwise.combine(stats, stats);
}
