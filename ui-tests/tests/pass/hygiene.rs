#![forbid(unsafe_code)]

fn main() {
    assert!(!reducible::Law::Unclaimed.is_claimed());
}
