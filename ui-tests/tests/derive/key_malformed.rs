use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
#[reduce(choose(votes))]
struct Ballot {
    votes: u32,
}

#[derive(Clone, Copy, Reducible)]
#[reduce(choose(min(row, column)))]
struct Place {
    row: u32,
    column: u32,
}

fn main() {}
