use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Stats {
    #[reduce]
    a: f64,
    #[reduce("sum")]
    b: f64,
    #[reduce(op = "sum")]
    c: f64,
    #[reduce(sum(d))]
    d: f64,
}

fn main() {}
