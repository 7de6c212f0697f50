use reducible::reduce_op;

#[macro_export]
macro_rules! twice {
    ($x:expr) => {
        $x + $x
    };
}

reduce_op! {
    op Merge(a: f64, b: f64) {
        twice!(a) + b
    }
}

fn main() {}
