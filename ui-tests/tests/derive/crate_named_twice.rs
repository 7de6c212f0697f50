use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
#[reduce(crate = reducible, crate = ::reducible)]
struct Stats {
    total: f64,
}

fn main() {}
