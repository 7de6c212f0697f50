use reducible::reduce_op;

reduce_op! {
    #[laws(associative)]
    op Larger(a: f64, b: f64) { if a > b { a } else { b } }
}

fn main() {}
