use reducible::reduce_op;

reduce_op! {
    op Merge(a: i32, b: i32) {
        a / b
    }
}

fn main() {}
