use reducible::reduce_op;

reduce_op! {
    op Pairs(a: ([f64], u8), b: ([f64], u8)) { b }

    op Weigh { weights: [f64] } (a: f64, b: f64) { a + b }
}

fn main() {}
