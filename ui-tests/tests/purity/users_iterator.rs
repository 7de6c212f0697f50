use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Endless;

impl Iterator for Endless {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        Some(1.0)
    }
}

reduce_op! {
    op Merge(mut a: f64, b: f64) {
        for x in Endless {
            a += x;
        }
        a + b
    }
}

fn main() {}
