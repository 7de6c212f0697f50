use reducible::reduce_op;

type Step = fn(u8) -> u8;

reduce_op! {
    op Apply { step: Step } (a: u8, b: u8) { step(a) + b }
}

fn main() {}
