use reducible::reduce_op;

fn main() {
    let weight = std::env::args().count() as f64;
    reduce_op! {
        op Merge(a: f64, b: f64) {
            a + weight * b
        }
    }
}
