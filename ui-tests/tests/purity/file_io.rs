use reducible::reduce_op;

const PATH: &str = "log.txt";

reduce_op! {
    op Merge(a: f64, b: f64) {
        std::fs::remove_file(PATH);
        a + b
    }
}

fn main() {}
