use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct View<'a> {
    owner: std::marker::PhantomData<&'a f64>,
}

fn main() {}
