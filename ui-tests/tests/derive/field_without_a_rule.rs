use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Stats {
    #[reduce(sum)]
    total: f64,
    count: u64,
}

fn main() {}
