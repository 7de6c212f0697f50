use reducible::reduce_op;

reduce_op! {
    op Merge(a: usize, b: usize) {
        unsafe { *(a as *const usize) + b }
    }
}

fn main() {}
