use reducible::{Op, Reducible, Sum};

#[derive(Clone, Copy, Reducible)]
struct Stats {
    total: f64,
    converged: bool,
}

fn main() {
    let stats = Stats { total: 0.0, converged: true };
    Sum.combine(stats, stats);
}
