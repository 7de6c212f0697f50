use reducible::{Complex, reduce_op};

#[derive(Clone, Copy)]
struct Noisy(Complex<f64>);

impl std::ops::Deref for Noisy {
    type Target = Complex<f64>;

    fn deref(&self) -> &Self::Target {
        println!("read");
        &self.0
    }
}

reduce_op! {
    fn real_part(x: Noisy) -> f64 {
        x.re
    }
}

fn main() {}
