use reducible::reduce_op;

struct Point {
    x: f64,
}

static WEIGHT: &std::sync::LazyLock<Point> = &LAZY;
static LAZY: std::sync::LazyLock<Point> = std::sync::LazyLock::new(|| Point { x: 1.0 });

reduce_op! {
    op Merge(a: f64, b: f64) {
        a + b + WEIGHT.x
    }
}

fn main() {}
