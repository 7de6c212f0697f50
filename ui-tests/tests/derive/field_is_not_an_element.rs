use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Particle {
    mass: f64,
    symbol: char,
    charge: Option<f64>,
}

fn main() {}
