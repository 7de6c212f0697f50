use reducible::reduce_op;

reduce_op! {
    #[laws(idempotent)]
    op Merge(a: f64, b: f64) {
        a.max(b)
    }
}

fn main() {}
