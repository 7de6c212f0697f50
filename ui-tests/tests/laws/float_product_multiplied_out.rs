use reducible::{Number, Op, reduce_op};

reduce_op! {
    #[laws(associative)]
    op Then<T: Number>(a: [T; 2], b: [T; 2]) { [b[0] * a[0], b[0] * a[1] + b[1]] }
}

fn main() {
    Then.combine([2, 1], [3, 1]);
    Then.combine([2.0, 1.0], [3.0, 1.0]);
}
