use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
enum Tag {
    Low,
    High,
}

reduce_op! {
    #[laws(commutative)]
    op Pick(a: Tag, b: Tag) {
        match a {
            Tag::Low {} => Tag::Low,
            _ => if b == Tag::Low { Tag::High } else { b },
        }
    }
}

fn main() {}
