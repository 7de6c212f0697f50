use reducible::reduce_op;

#[derive(Clone, Copy)]
struct Mass {
    kg: f64,
}

reduce_op! {
    op Merge(a: Mass, b: Mass) {
        Mass { kg: a.kg + b.kg }
    }
}

fn main() {}
