use reducible::reduce_op;

#[allow(non_upper_case_globals)]
const other: i32 = 0;

reduce_op! {
    op Merge(a: i32, b: i32) {
        match b {
            other => a + other,
        }
    }
}

fn main() {}
