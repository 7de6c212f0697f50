use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Longer(#[reduce(as = [f64; 4])] [f64; 3]);

#[derive(Clone, Copy, Reducible)]
struct MoreAligned(#[reduce(as = u64)] [u8; 8]);

#[derive(Clone, Copy, Reducible)]
struct FewerValues(#[reduce(as = bool)] u8);

fn main() {}
