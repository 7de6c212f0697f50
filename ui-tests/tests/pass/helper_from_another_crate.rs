use reducible::{Op, reduce_op};
use reducible_ui_tests::square;

reduce_op! {
    op AddSquare(a: u32, b: u32) {
        a + square(b)
    }
}

fn main() {
    assert_eq!(AddSquare.combine(1, 3), 10);
    assert_eq!(square(1.5), 2.25);
}
