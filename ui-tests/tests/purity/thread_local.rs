use reducible::reduce_op;

thread_local!(static BIAS: std::cell::Cell<f64> = const { std::cell::Cell::new(0.0) });

reduce_op! {
    op Merge(a: f64, b: f64) {
        a + b + BIAS.with(|bias| bias.get())
    }
}

fn main() {}
