use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Stats {
    #[reduce(Average)]
    mean: f64,
}

fn main() {}
