use reducible::{Reducible, reduce_op};

#[derive(Clone, Copy)]
#[repr(C)]
struct Vector([f64; 3]);

unsafe impl bytemuck::Zeroable for Vector {}
unsafe impl bytemuck::Pod for Vector {}

impl std::ops::Deref for Vector {
    type Target = [f64; 3];

    fn deref(&self) -> &[f64; 3] {
        println!("read");
        &self.0
    }
}

#[derive(Clone, Copy, Reducible)]
struct Body(#[reduce(as = [f64; 3])] Vector);

reduce_op! {
    fn first(Body(force): Body) -> f64 { force[0] }

    fn length(body: Body) -> usize { body.0.len() }
}

fn main() {}
