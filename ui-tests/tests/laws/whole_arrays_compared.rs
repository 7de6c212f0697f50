use reducible::reduce_op;

reduce_op! {
    #[laws(associative, commutative)]
    op Later<const N: usize>(a: [u32; N], b: [u32; N]) {
        let (mut high, mut x, mut y) = (a, a, a);
        for i in 0..N { high[i] = if a[i] < b[i] { b[i] } else { a[i] }; x[i] = a[i]; y[i] = b[i]; }
        if high == x || high == y { high } else { a }
    }
}

fn main() {}
