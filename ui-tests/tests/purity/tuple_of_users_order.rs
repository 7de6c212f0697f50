use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, PartialEq, PartialOrd, Reducible)]
struct Key(u8);

reduce_op! {
    op Least(a: Key, b: Key) { if (b, 0) < (a, 1) { b } else { a } }
    op Greatest(a: Key, b: Key) { if b.wins_max(a) { b } else { a } }
}

fn main() {}
