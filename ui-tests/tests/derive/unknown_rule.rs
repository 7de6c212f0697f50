use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Stats {
    #[reduce(add)]
    total: f64,
}

fn main() {}
