use reducible::{Tree, reduce_local};

#[derive(Clone, Copy)]
struct Logger;

fn main() {
    let _ = reduce_local(&mut [1.0f64], &[2.0], Tree(Logger));
}
