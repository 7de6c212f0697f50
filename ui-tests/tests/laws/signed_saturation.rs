use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Level {
    value: i64,
}

reduce_op! {
    #[laws(associative)]
    op Add(a: Level, b: Level) { Level { value: a.value.saturating_add(b.value) } }
}

fn main() {}
