use reducible::{Reducible, Scalar, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Cell<T> {
    value: T,
}

reduce_op! {
    #[laws(commutative)]
    op Minus<T: Scalar>(a: Cell<T>, b: Cell<T>) { Cell { value: a.value - b.value } }

    #[laws(commutative)]
    op Plain<T: Scalar>(a: T, b: T) { a - b }
}

fn main() {}
