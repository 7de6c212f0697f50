use reducible::ops::ExactSum;
use reducible::{Loc, MaxLoc, Op};

fn main() {
    let located = Loc { value: ExactSum::ZERO, index: 0 };
    MaxLoc.combine(located, located);
}
