use reducible::reduce_op;

static mut LAST: u8 = 0;

reduce_op! {
    op Remember(mut a: u8, b: u8) {
        std::mem::swap(&mut a, &mut LAST);
        a + b
    }
}

fn main() {}
