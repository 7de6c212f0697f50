use reducible::ops::ExactSum;
use reducible::{Min, Op};

fn main() {
    Min.combine(ExactSum::from(1e20), ExactSum::from(1.0));
}
