//! Programs that must not compile, and the errors that they get. The cases are in `tests/`.

reducible::reduce_op! {
    /// A checked helper, which a passing case calls from its own crate.
    pub fn square<T: reducible::Number>(x: T) -> T {
        x * x
    }
}
