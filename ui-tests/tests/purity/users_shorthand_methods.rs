use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Loud(u8);

#[allow(dead_code)]
impl Loud {
    fn checked_add(self, _: Self) -> Option<Self> { panic!() }
    fn unwrap_or(self, _: u8) -> u8 { panic!() }
    fn swap(&mut self, _: usize, _: usize) { panic!() }
}

reduce_op! {
    fn added(x: Loud) -> Option<Loud> { x.checked_add(x) }
    fn unwrapped(x: Loud) -> u8 { x.unwrap_or(0) }
    fn swapped(mut x: Loud) -> Loud { x.swap(0, 1); x }
}

fn main() {}
