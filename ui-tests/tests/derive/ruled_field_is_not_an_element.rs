use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Particle {
    #[reduce(max)]
    symbol: char,
}

fn main() {}
