use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Stats {
    #[reduce(sum)]
    converged: bool,
    #[reduce(bit_or)]
    totals: [f64; 3],
}

fn main() {}
