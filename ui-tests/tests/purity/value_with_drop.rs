use reducible::reduce_op;

struct Noisy {}

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropped");
    }
}

reduce_op! {
    op Merge(a: f64, b: f64) {
        let _noisy = Noisy {};
        a + b
    }
}

fn main() {}
