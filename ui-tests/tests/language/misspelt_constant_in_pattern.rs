use reducible::reduce_op;

pub const UNSET: i32 = -1;

reduce_op! {
    op Merge(a: i32, b: i32) {
        match b {
            UNSTE => a,
            _ => b,
        }
    }
}

fn main() {}
