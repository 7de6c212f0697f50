use reducible::reduce_op;

reduce_op! {
    op Merge(a: f64, b: f64) {
        #[cfg(test)]
        let a = 0.0;
        a + b
    }
}

fn main() {}
