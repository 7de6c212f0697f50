use reducible::reduce_op;

reduce_op! {
    #[laws(associative)]
    op Norm(a: f64, b: f64) { (a * a + b * b).sqrt() }
}

fn main() {}
