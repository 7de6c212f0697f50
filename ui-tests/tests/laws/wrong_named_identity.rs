use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Range {
    low: i32,
    high: i32,
}

const EMPTY: Range = Range { low: i32::MAX, high: 0 };

reduce_op! {
    #[laws(identity = EMPTY)]
    op Hull(a: Range, b: Range) { Range { low: a.low.min(b.low), high: a.high.max(b.high) } }
}

fn main() {}
