use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Sample {
    error: f32,
    cell: u64,
}

reduce_op! {
    #[laws(associative)]
    op Worst(a: Sample, b: Sample) { if a.error > b.error { a } else { b } }
}

fn main() {}
