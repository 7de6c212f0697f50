use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Vote {
    count: u32,
    candidate: u32,
}

reduce_op! {
    #[laws(associative, commutative)]
    op Winner(a: Vote, b: Vote) {
        if a.count >= b.count { Vote { count: a.count, candidate: a.candidate } } else { b }
    }
}

fn main() {}
