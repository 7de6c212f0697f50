use reducible::{Complex, Reducible};

#[derive(Clone, Copy, Reducible)]
struct Wave {
    amplitude: Complex<i32>,
}

fn main() {}
