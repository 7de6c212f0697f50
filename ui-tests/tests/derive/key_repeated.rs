use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
#[reduce(choose(max(votes), min(votes)))]
struct Ballot {
    votes: u32,
}

fn main() {}
