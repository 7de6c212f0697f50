use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Node {
    name: &'static str,
    children: [*const Node; 2],
    visit: fn(f64),
}

fn main() {}
