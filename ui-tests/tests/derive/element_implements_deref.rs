use reducible::Reducible;

#[derive(Clone, Copy, Reducible)]
struct Metres {
    value: f64,
}

impl std::ops::Deref for Metres {
    type Target = f64;

    fn deref(&self) -> &f64 {
        &self.value
    }
}

fn main() {}
