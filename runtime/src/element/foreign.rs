//! Fields marked `#[reduce(as = F)]`, whose own type is another crate's, and is treated as the
//! element `F` of the same layout.

use std::marker::PhantomData;

use super::{Field, Fingerprint, Reducible};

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

/// `OwnType::<P>::FINGERPRINT` is that of `P` if it is an element, and otherwise the trait's.
pub struct OwnType<P>(PhantomData<P>);

impl<P: Reducible> OwnType<P> {
    /// That of `P`.
    pub const FINGERPRINT: Fingerprint = P::SHAPE.fingerprint;
}

/// See [`OwnType`].
pub trait NoElement {
    /// The same for all such types, on which a body can't compute.
    const FINGERPRINT: Fingerprint = Fingerprint(0);
}

impl<P> NoElement for OwnType<P> {}

impl Field {
    /// This field, with an own type that has the fingerprint `own`.
    pub const fn standing_for(self, own: Fingerprint) -> Self {
        Self { stands_in: Some(own), ..self }
    }

    /// Checks that a field of type `P` can stand as an `F`.
    #[track_caller]
    pub const fn check_stand_in<P: Plain, F: Reducible>() {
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
    }
}
