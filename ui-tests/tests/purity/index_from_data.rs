use reducible::reduce_op;

reduce_op! {
    op Merge(a: [usize; 2], b: [usize; 2]) {
        [a[b[0]], b[1]]
    }
}

fn main() {}
