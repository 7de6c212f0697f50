use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Cell {
    x: u32,
}

reduce_op! {
    #[laws(commutative)]
    op Earlier(a: Cell, b: Cell) {
        let mut u = Cell { x: a.x + b.x };
        u.r#x = a.x;
        Cell { x: u.x }
    }
}

fn main() {}
