use reducible::reduce_op;

#[allow(non_camel_case_types)]
struct logged {
    checked_helper: std::marker::PhantomData<()>,
}

fn logged(x: f64) -> f64 {
    println!("{x}");
    x
}

reduce_op! {
    op Merge(a: f64, b: f64) {
        logged(a + b)
    }
}

fn main() {}
