use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy, Reducible)]
struct Loud(u8);

#[allow(dead_code)]
impl Loud {
    fn isqrt(self) -> Self { panic!() }
    fn ilog2(self) -> u32 { panic!() }
    fn frexp(self) -> (Self, i32) { panic!() }
    fn ldexp(self, _: i32) -> Self { panic!() }
}

reduce_op! {
    fn root(x: Loud) -> Loud { x.isqrt() }
    fn logarithm(x: Loud) -> u32 { x.ilog2() }
    fn split(x: Loud) -> (Loud, i32) { x.frexp() }
    fn scale(x: Loud) -> Loud { x.ldexp(1) }
}

fn main() {}
