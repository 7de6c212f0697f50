use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
#[reduce(sum)]
#[reduce(product)]
struct Stats {
    #[reduce(min, max)]
    range: f64,
}

fn main() {}
