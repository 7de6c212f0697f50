use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Narrow {
    level: i8,
}

#[derive(Clone, Copy, Reducible)]
struct Natural {
    level: u16,
}

reduce_op! {
    #[laws(associative)]
    op Saturating(a: Narrow, b: Narrow) { Narrow { level: a.level.saturating_add(b.level) } }

    // True without a sign, though beyond the prover. It must not be called false.
    #[laws(commutative)]
    op Halved(a: Natural, b: Natural) { Natural { level: a.level / 2 + (b.level >> 1) } }
}

fn main() {}
