use reducible::reduce_op;

#[allow(non_camel_case_types)]
type u8 = f32;

reduce_op! {
    #[laws(associative)]
    op Larger(a: u8, b: u8) { if a > b { a } else { b } }
}

fn main() {}
