use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
#[reduce(choose())]
struct Ballot {
    votes: u32,
}

fn main() {}
