//! The buffers of a reducing call.

use super::check_len;
use crate::buffer::{InOut, Slice, SliceMut};
use crate::check::Call;
use crate::op::Reduction;
use crate::{Buffer, BufferMut, Owned, Reducible, Result};

/// The buffers of a nonblocking or persistent collective: a pair `(send, recv)` of a [`Buffer`] and
/// a [`BufferMut`], or one `BufferMut` to work in place.
///
/// This trait is sealed: it can't be implemented outside this crate.
#[diagnostic::on_unimplemented(
    message = "a nonblocking reduction must own its buffers, and `{Self}` is not what it can own",
    note = "pass a `Vec`, a pair `(send, recv)` of them, or slices lent by `world.scope(...)`"
)]
pub trait Operands: Owned {
    /// The type of the elements.
    type Element: Reducible;

    /// The send buffer, if it is separate, and the receive buffer.
    #[doc(hidden)]
    fn buffers(&mut self) -> Buffers<'_, Self::Element>;
}

/// A send buffer, unless the call is in place, and a receive buffer.
pub type Buffers<'a, T> = (Option<&'a [T]>, &'a mut [T]);

impl<B: BufferMut> Operands for B {
    type Element = B::Element;

    fn buffers(&mut self) -> Buffers<'_, B::Element> {
        (None, self.elements_mut())
    }
}

impl<S: Buffer, R: BufferMut<Element = S::Element>> Operands for (S, R) {
    type Element = S::Element;

    fn buffers(&mut self) -> Buffers<'_, S::Element> {
        (Some(self.0.elements()), self.1.elements_mut())
    }
}

/// Erases a buffer's type, and counts it in the op's elements, which may be rows.
#[inline(always)]
pub(super) fn input<'a, T: Reducible>(
    call: &Call,
    op: &Reduction,
    buffer: &'a [T],
) -> Result<Slice<'a>> {
    op.check_rows(call, buffer.len())?;
    Ok(Slice::new(buffer).in_blocks(op.element))
}

/// As [`input`].
#[inline(always)]
pub(super) fn output<'a, T: Reducible>(
    call: &Call,
    op: &Reduction,
    buffer: &'a mut [T],
) -> Result<SliceMut<'a>> {
    op.check_rows(call, buffer.len())?;
    Ok(SliceMut::new(buffer).in_blocks(op.element))
}

/// Pairs the send and receive buffers, which must have the same length.
#[inline(always)]
pub(super) fn in_out<'a, T: Reducible>(
    call: &Call,
    op: &Reduction,
    (send, recv): Buffers<'a, T>,
) -> Result<InOut<'a>> {
    let Some(send) = send else { return output(call, op, recv).map(InOut::in_place) };
    check_len(call, "receive buffer", recv.len(), send.len())?;
    Ok(InOut::new(input(call, op, send)?, output(call, op, recv)?))
}

#[inline(always)]
pub(super) fn in_place<T: Reducible>(buffer: &mut [T]) -> InOut<'_> {
    InOut::in_place(SliceMut::new(buffer))
}
