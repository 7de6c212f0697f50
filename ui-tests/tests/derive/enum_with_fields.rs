use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
enum Reading {
    Missing,
    Value(f64),
}

fn main() {}
