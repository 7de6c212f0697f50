use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
enum Vote {
    Yes,
    No,
}

reduce_op! {
    op Merge(a: Vote, b: Vote) {
        match a {
            Vote::Yes => b,
        }
    }
}

fn main() {}
