use half::f16;
use reducible::reduce_op;

reduce_op! {
    fn widened(x: f16) -> f32 { x.to_f32() }
}

reduce_op! {
    fn narrowed(x: f32) -> f16 { f16::from_f32(x) }
}

fn main() {}
