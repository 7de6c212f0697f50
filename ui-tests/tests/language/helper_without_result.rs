use reducible::reduce_op;

reduce_op! {
    fn check(x: f64) {}
}

fn main() {}
