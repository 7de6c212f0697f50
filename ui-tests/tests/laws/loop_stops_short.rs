use reducible::reduce_op;

const PLANE: usize = 2;

reduce_op! {
    #[laws(commutative)]
    op Add(mut a: [u32; 3], b: [u32; 3]) {
        for i in 0..PLANE {
            a[i] += b[i];
        }
        a
    }
}

fn main() {}
