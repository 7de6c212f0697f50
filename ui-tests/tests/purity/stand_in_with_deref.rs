use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy)]
#[repr(C)]
struct Vector([f64; 3]);

unsafe impl bytemuck::Zeroable for Vector {}
unsafe impl bytemuck::Pod for Vector {}

#[derive(Clone, Copy)]
struct Coordinates {
    x: f64,
}

impl std::ops::Deref for Vector {
    type Target = Coordinates;

    fn deref(&self) -> &Coordinates {
        println!("read");
        &Coordinates { x: 0.0 }
    }
}

#[derive(Clone, Copy, Reducible)]
struct Body(#[reduce(as = [f64; 3])] Vector);

reduce_op! {
    fn read(Body(force): Body) -> f64 { force.x }

    fn nested(body: Body) -> f64 { body.0.x }
}

fn main() {}
