//! The built-in ops, as users name them. What they do is in the modules beside this one.

macro_rules! unit_ops {
    ($($(#[$attribute:meta])* $name:ident;)*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name;

        super::parameters::no_parameters!([] $name = $name);
    )*};
}

unit_ops! {
    /// Adds numbers. Integers wrap. Like every built-in op, it works on arrays item by item, and on
    /// tuples and plain derived structs field by field.
    ///
    /// ```
    /// use reducible::{Op, Sum};
    ///
    /// assert_eq!(Sum.combine([1.5, 2.0], [1.5, -4.0]), [3.0, -2.0]);
    /// assert_eq!(Sum.combine(200u8, 200), 144);
    /// ```
    #[doc(alias = "MPI_SUM")]
    Sum;

    /// Multiplies numbers. Integers wrap, and complex numbers get the complex product.
    #[doc(alias = "MPI_PROD")]
    Product;

    /// The lesser of two numbers, `bool`s or enum variants.
    ///
    /// For floats this is IEEE 754's `minimum`: NaN wins, and -0 is below +0. Complex numbers are
    /// ordered by real part, then imaginary part; enums by discriminant.
    #[doc(alias = "MPI_MIN")]
    Min;

    /// The greater of two numbers, `bool`s or enum variants, in the order of [`Min`]. NaN wins.
    ///
    /// ```
    /// use reducible::{Max, Op};
    ///
    /// assert!(Max.combine(1.0, f64::NAN).is_nan());
    /// assert!(Max.combine(0.0f64, -0.0).is_sign_positive());
    /// ```
    #[doc(alias = "MPI_MAX")]
    Max;

    /// Whether both are true. An integer is true unless it is 0, and the result is 0 or 1.
    #[doc(alias = "MPI_LAND")]
    LogicalAnd;

    /// Whether either is true. An integer is true unless it is 0, and the result is 0 or 1.
    #[doc(alias = "MPI_LOR")]
    LogicalOr;

    /// Whether exactly one is true. An integer is true unless it is 0, and the result is 0 or 1.
    #[doc(alias = "MPI_LXOR")]
    LogicalXor;

    /// `a & b`, on integers and `bool`.
    #[doc(alias = "MPI_BAND")]
    BitAnd;

    /// `a | b`, on integers and `bool`.
    #[doc(alias = "MPI_BOR")]
    BitOr;

    /// `a ^ b`, on integers and `bool`.
    #[doc(alias = "MPI_BXOR")]
    BitXor;

    /// The [`Loc`](crate::Loc) with the least value, in the order of [`Min`]. The lower index wins
    /// a tie. Arrays and structs compare by their first field, then by the next.
    ///
    /// ```
    /// use reducible::{Loc, MinLoc, Op};
    ///
    /// let (a, b) = (Loc { value: 0.5, index: 7 }, Loc { value: 0.5, index: 2 });
    /// assert_eq!(MinLoc.combine(a, b), b);
    /// ```
    #[doc(alias = "MPI_MINLOC")]
    MinLoc;

    /// The [`Loc`](crate::Loc) with the greatest value, in the order of [`Max`]. The lower index
    /// wins a tie.
    #[doc(alias = "MPI_MAXLOC")]
    MaxLoc;

    /// The later operand, for any element. Accumulating with it is an atomic write.
    #[doc(alias = "MPI_REPLACE")]
    Replace;

    /// The earlier operand, for any element. Fetching with it is an atomic read.
    #[doc(alias = "MPI_NO_OP")]
    NoOp;

    /// Reduces a derived struct by its `#[reduce(...)]` rules. It has the laws that all the rules
    /// share.
    ///
    /// ```
    /// use reducible::{Fieldwise, Op, Reducible};
    ///
    /// #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    /// struct Load {
    ///     #[reduce(sum)]
    ///     cells: u64,
    ///     #[reduce(max)]
    ///     seconds: f64,
    /// }
    ///
    /// let (a, b) = (Load { cells: 10, seconds: 0.5 }, Load { cells: 30, seconds: 0.2 });
    /// assert_eq!(Fieldwise.combine(a, b), Load { cells: 40, seconds: 0.5 });
    /// ```
    Fieldwise;
}

/// Wraps an op and drops its laws, so that a collective reduces strictly from the left, in rank
/// order.
///
/// `Ordered(Sum)` on floats gives the bits of a sequential loop over the ranks, however they are
/// placed on hosts.
///
/// ```
/// use reducible::{Ordered, Sum};
///
/// let terms = [1e16, 1.0, 1.0, 1.0];
/// let sums = reducible::threads(4, |world| world.allreduce_one(terms[world.rank()], Ordered(Sum)))?;
/// assert_eq!(sums, [((1e16 + 1.0) + 1.0) + 1.0; 4]);
/// # Ok::<(), reducible::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ordered<O>(pub O);

/// Wraps an op and drops its laws, but has a collective group the operands by one fixed binary tree
/// over all ranks.
///
/// The tree splits `n` operands at the largest power of two below `n`, and splits each side in the
/// same way, however the ranks are placed on hosts. It suits an op that is defined pairwise, and is
/// not associative.
///
/// ```
/// use reducible::{Tree, reduce_op};
///
/// reduce_op! {
///     op Mean(a: f64, b: f64) { (a + b) / 2 }
/// }
///
/// let means = reducible::threads(4, |world| world.allreduce_one(world.rank() as f64, Tree(Mean)))?;
/// assert_eq!(means, [1.5; 4]); // of 0.5 and 2.5
/// # Ok::<(), reducible::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tree<O>(pub O);
