use half::f16;
use reducible::{Op, Real, reduce_op};

// 2048 and 2049 are the same `f16`, so at that value the op keeps its earlier operand.
reduce_op! {
    #[laws(commutative)]
    op Add<T: Real>(a: T, b: T) {
        if a >= 2049 && a <= 2048 { a } else { a + b }
    }
}

fn main() {
    Add.combine(1.0f32, 2.0);
    Add.combine(f16::ONE, f16::ONE);
}
