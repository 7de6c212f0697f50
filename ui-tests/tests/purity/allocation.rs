use reducible::reduce_op;

reduce_op! {
    op Merge(a: f64, b: f64) {
        let _boxed = Box::new(a);
        let _list = vec![a, b];
        a + b
    }
}

fn main() {}
