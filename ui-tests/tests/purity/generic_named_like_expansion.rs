use reducible::reduce_op;

reduce_op! {
    op Merge<__lang>(a: __lang, b: __lang) {
        a + b
    }
}

fn main() {}
