use reducible::reduce_op;

reduce_op! {
    op Longer(a: [f64], _: [f64]) {
        let n = a.len() + 1;
        [0.0; n]
    }
}

fn main() {}
