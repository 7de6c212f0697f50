use reducible::reduce_op;

reduce_op! {
    #[laws(commutative)]
    op Total<const N: usize>(a: [u32; N], b: [u32; N]) {
        let mut total = 0;
        for i in 0..N {
            total += a[i] + b[i];
        }
        [total; N]
    }
}

fn main() {}
