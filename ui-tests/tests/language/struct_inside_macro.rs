use reducible::reduce_op;

reduce_op! {
    struct Mass(f64);
}

fn main() {}
