use reducible::reduce_op;

reduce_op! {
    op Count { calls: u8 } (a: u8, b: u8) {
        calls += 1;
        a + b + calls
    }
}

fn main() {}
