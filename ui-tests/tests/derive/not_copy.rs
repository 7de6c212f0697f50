use reducible::Reducible;

#[derive(Clone, Reducible)]
struct Stats {
    total: f64,
}

fn main() {}
