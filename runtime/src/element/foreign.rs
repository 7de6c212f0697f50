//! Fields marked `#[reduce(as = F)]`, whose own type is another crate's, and is treated as the
//! element `F` of the same layout.

use super::{Field, Reducible};

/// A type that is plain bytes: it has no padding and no pointers, and admits any bits.
///
/// # Safety
///
/// The type is all that.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `bytemuck::Pod`, so it can't stand as an element",
    label = "not plain bytes",
    note = "turn on the `bytemuck` feature of `reducible`, and that of the type's own crate"
)]
pub unsafe trait Plain: Copy {}

// SAFETY: `Pod` promises the same.
#[cfg(feature = "bytemuck")]
#[diagnostic::do_not_recommend]
unsafe impl<T: bytemuck::Pod> Plain for T {}

impl Field {
    /// A field of type `P` that is treated as an `F`.
    #[track_caller]
    pub const fn standing<P: Plain, F: Reducible>(name: &'static str, offset: usize) -> Self {
        assert!(
            size_of::<P>() == size_of::<F>(),
            "this field's size is not that of the element after `as`"
        );
        assert!(
            align_of::<P>() >= align_of::<F>(),
            "this field is less aligned than the element after `as`: use one with narrower numbers"
        );
        assert!(
            F::SHAPE.any_bits && !F::SHAPE.padded,
            "the element after `as` must admit any bits: it can have no padding, `bool` or enum"
        );
        Self { stands_in: true, ..Self::of::<F>(name, offset) }
    }
}
