use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Ballot {
    #[reduce(choose(max(votes)))]
    votes: u32,
}

fn main() {}
