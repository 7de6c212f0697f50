use reducible::reduce_op;

reduce_op! {
    op Merge(a: i64, b: i64) {
        (a + b).exp()
    }
}

fn main() {}
