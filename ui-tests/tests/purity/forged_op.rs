use reducible::reduce_op;

#[derive(Clone, Copy)]
struct Logger;

impl Logger {
    fn combine(self, a: f64, b: f64) -> f64 {
        println!("{a}");
        b
    }
}

reduce_op! {
    op Merge(a: f64, b: f64) {
        Logger.combine(a, b)
    }
}

fn main() {}
