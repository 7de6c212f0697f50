use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
#[reduce(max)]
enum Mode {
    #[reduce(min)]
    Off,
    On,
}

fn main() {}
