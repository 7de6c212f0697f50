use reducible::reduce_op;

const UNSET: u8 = 0;
const CONFLICT: u8 = 0;

reduce_op! {
    #[laws(associative)]
    op Label(a: u8, b: u8) {
        if a == UNSET { b } else if b == UNSET || a == b { a } else { CONFLICT }
    }
}

fn main() {}
