use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
#[reduce(choose(max(votes)))]
struct Ballot {
    votes: u32,
    #[reduce(sum)]
    turnout: u32,
}

fn main() {}
