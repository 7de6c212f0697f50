use reducible::reduce_op;

reduce_op! {
    op Scale(a: f64, b: f32) {
        a * b as f64
    }
}

fn main() {}
