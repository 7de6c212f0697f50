//! Elements: the values that ranks exchange and reduce.

mod erased;
mod fingerprint;
mod leaves;
pub(crate) mod quad;
mod shape;

pub(crate) use erased::ElementType;
pub use fingerprint::Fingerprint;
pub use quad::Quad;
pub use shape::{Field, Kind, Leaf, Shape};

/// A value that ranks can exchange and reduce. Implement it with `#[derive(Reducible)]`.
///
/// # Safety
///
/// `SHAPE` must describe the type's layout exactly, the type must hold no pointers, and the hidden
/// methods must do what their comments say.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element",
    label = "not an element",
    note = "elements are numbers, `bool`, arrays of elements, and types with `#[derive(Reducible)]`"
)]
pub unsafe trait Reducible: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const SHAPE: &'static Shape;

    /// Copies every leaf, and leaves the padding of `to` as it was. The default suits a type with
    /// no padding.
    ///
    /// # Safety
    ///
    /// Both are aligned and do not overlap; `from` holds a value and `to` is writable.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn copy_leaves(from: *const Self, to: *mut Self) {
        // SAFETY: the caller's promise.
        unsafe { to.write(from.read()) }
    }

    /// Whether the bytes are a value of this type. The default suits a type that admits any bits.
    ///
    /// # Safety
    ///
    /// `bytes` is aligned, and every byte outside the padding is initialised.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn is_valid(_bytes: *const Self) -> bool {
        true
    }
}
