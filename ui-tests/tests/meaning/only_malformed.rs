use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
#[reduce(only(key))]
struct Empty(u8);

#[derive(Clone, Copy, Reducible)]
#[reduce(only(add = Add))]
struct Misspelt(u8);

#[derive(Clone, Copy, Reducible)]
#[reduce(as = u8)]
struct Misplaced(#[reduce(only(sum))] u8);

fn main() {}
