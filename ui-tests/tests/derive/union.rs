use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
union Bits {
    float: f64,
    integer: u64,
}

fn main() {}
