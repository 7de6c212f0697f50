use reducible::ops::ScaledNorm;
use reducible::{Op, Sum};

fn main() {
    Sum.combine(ScaledNorm::from(3.0f64), ScaledNorm::from(4.0));
}
