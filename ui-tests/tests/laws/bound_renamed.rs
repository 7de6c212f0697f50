use reducible::{Number, reduce_op};

trait Scalar: Number {
    const MAX: Self;
}

reduce_op! {
    #[laws(identity = T::MAX)]
    op Least<T: Scalar>(a: T, b: T) { a.min(b) }
}

fn main() {}
