use reducible::reduce_op;

reduce_op! {
    op Scale { a: f64 } (a: f64, b: f64) { a * b }
}

fn main() {}
