use reducible::reduce_op;

reduce_op! {
    #[laws(associative, commutative)]
    op Average(a: f64, b: f64) { (a + b) / 2.0 }
}

fn main() {}
