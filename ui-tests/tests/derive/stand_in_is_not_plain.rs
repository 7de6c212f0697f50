use reducible::Reducible;

#[derive(Clone, Copy)]
#[repr(C)]
struct Vector([f64; 3]);

#[derive(Clone, Copy, Reducible)]
struct Body(#[reduce(as = [f64; 3])] Vector);

fn main() {}
