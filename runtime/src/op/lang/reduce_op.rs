//! The macro that users call.

/// Defines ops, in a subset of Rust that is pure and can't panic. It takes the place of
/// `MPI_Op_create`.
///
/// An op works in every call that reduces, with nothing to register or free. The macro also defines
/// *helpers*: functions in the same subset, and the only functions that an op may call. Code outside
/// the subset is a compile error.
///
/// ```
/// use reducible::{Op, Reducible, reduce_op};
///
/// #[derive(Clone, Copy, Reducible)]
/// struct Affine {
///     scale: i64,
///     shift: i64,
/// }
///
/// reduce_op! {
///     /// Applies `a`, then `b`.
///     #[laws(associative, identity = Affine { scale: 1, shift: 0 })]
///     pub op Then(a: Affine, b: Affine) {
///         Affine { scale: b.scale * a.scale, shift: b.scale * a.shift + b.shift }
///     }
///
///     fn hypot(x: f64, y: f64) -> f64 {
///         (x * x + y * y).sqrt()
///     }
///
///     #[laws(assume(associative))]
///     op Norms<const N: usize>(mut a: [f64; N], b: [f64; N]) {
///         for i in 0..N {
///             a[i] = hypot(a[i], b[i]);
///         }
///         a
///     }
/// }
///
/// assert_eq!(Then.combine(Affine { scale: 2, shift: 1 }, Affine { scale: 3, shift: 1 }).shift, 4);
/// assert_eq!(Norms.combine([3.0, 5.0], [4.0, 12.0]), [5.0, 13.0]);
/// assert_eq!(hypot(8.0, 15.0), 17.0);
/// ```
///
/// # Items
///
/// - `op Name(earlier: T, later: T) { .. }` defines a unit struct that implements
///   [`Op<T>`](crate::Op). Its type and const parameters come from `T`. Bound a number with
///   [`Number`](crate::Number), [`Scalar`](crate::Scalar), [`Integer`](crate::Integer),
///   [`Fractional`](crate::Fractional), [`Real`](crate::Real) or
///   [`Transcendental`](crate::Transcendental).
/// - `op Name { alpha: T } (earlier: T, later: T) { .. }` has parameters, which must be elements.
///   They are the fields of its struct, so a call takes `Name { alpha: 0.5 }`. In a collective, all
///   ranks must pass parameters with the same bits.
/// - `op Name(earlier: [T], later: [T]) { .. }` works on [rows](crate::Rows), whose width is known only at run
///   time: a call takes `Name.rows(width)`.
/// - `fn name(..) -> R { .. }` defines a helper. Ops, helpers and ordinary Rust can all call it, from
///   any module or crate, after a normal `use`.
/// - `#[laws(associative, commutative, identity = VALUE)]` claims [laws](crate::Laws), which let a
///   collective regroup the operands. The macro must be able to prove them at compile time. Those inside
///   `assume(..)` need no proof; test them with [`assert_laws`](crate::assert_laws).
///
/// # Bodies
///
/// A body has `let`, assignment, `if`, `match`, `for`, `break`, `continue` and `return`; structs,
/// tuples, arrays, options, constants and fieldless enums; operators, casts and the usual methods of numbers;
/// and calls of helpers and of ops, as in `Sum.combine(a, b)`. It has no references, closures,
/// macros, `unsafe`, `while` or recursion. It differs from Rust in these ways:
///
/// | Code | In an op |
/// |---|---|
/// | `x + y` on integers | Wraps, in every profile. A shift takes its amount modulo the width |
/// | `2`, `0.1` | Takes any number type from its context, `Quad` and type parameters too |
/// | `x.min(y)`, `x.max(y)` | The ops [`Min`](crate::Min) and [`Max`](crate::Max): NaN wins |
/// | `x.wins_min(y)`, `x.wins_max(y)`, `x.ties(y)` | Compare numbers or tuples in the order of those ops. Use them to choose by a float key |
/// | `x.clamp(low, high)` | `x.max(low).min(high)`, whatever the bounds |
/// | `x.isqrt()`, `x.ilog2()` | 0 where Rust would panic |
/// | `a[i]` | Must be provably in range; else use `a.get_or(i, fallback)` or `a.set_or_skip(i, value)` |
/// | `x / y`, `x % y` on integers | `y` must be provably nonzero; else use `x.div_or(y, fallback)` or `rem_or` |
/// | `for i in start..end` | Constants must limit it to 2<sup>24</sup> iterations, unless a row's `len()` bounds it |
///
/// An item has at most 20,000 tokens, and an expression nests at most 128 deep. The book's chapter on
/// the op language lists every method, and the next one explains the errors.
#[macro_export]
macro_rules! reduce_op {
    ($($items:tt)*) => {
        $crate::__private::reduce_op_in! { $crate; $($items)* }
    };
}
