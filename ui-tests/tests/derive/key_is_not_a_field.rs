use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
#[reduce(choose(max(vote)))]
struct Ballot {
    votes: u32,
    rank: u32,
}

fn main() {}
