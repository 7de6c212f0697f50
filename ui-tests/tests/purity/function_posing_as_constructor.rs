use reducible::reduce_op;

#[allow(non_snake_case)]
fn Meters(x: f64) -> f64 {
    println!("{x}");
    x
}

reduce_op! {
    op Merge(a: f64, b: f64) {
        Meters(a + b)
    }
}

fn main() {}
