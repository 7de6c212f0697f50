use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
#[repr(u8, align(8))]
enum Mode {
    Off,
    On,
}

fn main() {}
