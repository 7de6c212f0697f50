use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
enum Never {}

fn main() {}
