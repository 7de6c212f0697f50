//! The `WIDTH` of a row op's impl on arrays must not hide the user's.

use reducible::{Op, reduce_op};

const WIDTH: usize = 2;

reduce_op! {
    op Later(_a: [[u8; WIDTH]], b: [[u8; WIDTH]]) { b }

    op Shift(mut a: [usize], _b: [usize]) { a[0] += WIDTH; a }
}

fn main() {
    assert_eq!(Later.combine([[0; 2]; 3], [[1; 2]; 3]), [[1; 2]; 3]);
    assert_eq!(Shift.combine([0; 3], [0; 3]), [2, 0, 0]);
}
