use reducible::reduce_op;

reduce_op! {
    unsafe fn peek(x: usize) -> usize {
        x
    }
}

fn main() {}
