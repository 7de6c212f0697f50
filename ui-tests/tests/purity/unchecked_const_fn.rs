use reducible::reduce_op;

const fn inverse(x: i32) -> i32 {
    100 / x
}

reduce_op! {
    op Merge(a: i32, b: i32) {
        inverse(a + b)
    }
}

fn main() {}
