use reducible::reduce_op;

reduce_op! {
    op Shuffle(mut a: [u8; 4], b: [u8; 4]) {
        a.swap(0, b[0] as usize);
        a
    }
}

fn main() {}
