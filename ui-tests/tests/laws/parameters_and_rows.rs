use reducible::reduce_op;

reduce_op! {
    #[laws(commutative)]
    op AddScaled { alpha: i32 } (y: i32, x: i32) { y + alpha * x }

    // It holds for rows of one item.
    #[laws(commutative)]
    op AddFirst(mut a: [u8], b: [u8]) {
        a[0] += b[0];
        a
    }
}

fn main() {}
