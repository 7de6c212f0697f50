//! Reduce: to a root, and within one rank.

use std::borrow::Cow;

use super::forms::Deferred;
use super::forms::run_inline;
pub(super) use super::reduce_operands::in_place;
use super::reduce_operands::{Buffers, in_out, input};
use super::{Comm, Members, Operands, check_len};
use crate::buffer::{Side, Slice};
use crate::check::{Call, Signature};
use crate::collective::Role;
use crate::op::Reduction;
use crate::{Op, Persistent, Reducible, Request, Result, collective};

/// Computes `buffer[i] = op(buffer[i], incoming[i])` with the op's vector kernel. It does not
/// communicate, and needs no job.
///
/// ```
/// let mut totals = [1.0, 2.0];
/// reducible::reduce_local(&mut totals, &[0.5, 0.25], reducible::Sum)?;
/// assert_eq!(totals, [1.5, 2.25]);
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// # Errors
///
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the slices differ in length, or if the op
/// works on [`Rows`](crate::Rows) and they do not hold whole rows.
#[doc(alias = "MPI_Reduce_local")]
#[track_caller]
#[inline]
pub fn reduce_local<T: Reducible, O: Op<T>>(buffer: &mut [T], incoming: &[T], op: O) -> Result<()> {
    let (call, op) = (Call::reducing::<T, O>("reduce_local"), Reduction::new(&op));
    check_len(&call, "incoming buffer", incoming.len(), buffer.len())?;
    op.check_rows(&call, buffer.len())?;
    in_place(buffer).reduce(Slice::new(incoming), &op, Side::Later);
    Ok(())
}

impl Comm {
    /// As [`allreduce`](Self::allreduce), with the same bits, but only `root` gets the result. On
    /// other ranks `recv` is ignored, and may be empty.
    ///
    /// ```
    /// use reducible::Sum;
    ///
    /// reducible::threads(3, |world| {
    ///     let is_root = world.rank() == 0;
    ///     let mut totals = [0; 2];
    ///     world.reduce(&[1, world.rank()], &mut totals, Sum, 0)?;
    ///     assert_eq!(totals, if is_root { [3, 3] } else { [0, 0] });
    ///
    ///     assert_eq!(world.reduce_one(2, Sum, 0)?, is_root.then_some(6));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `root` is not a rank, and those of
    /// [`allreduce`](Self::allreduce).
    #[doc(alias = "MPI_Reduce")]
    #[track_caller]
    #[inline]
    pub fn reduce<T: Reducible, O: Op<T>>(
        &self,
        send: &[T],
        recv: &mut [T],
        op: O,
        root: usize,
    ) -> Result<()> {
        let (call, op) = Call::collective("reduce", &op);
        self.reduce_erased(&call, self.members().role(&call, &op, (Some(send), recv), root)?, &op)
    }

    /// As [`reduce`](Self::reduce), with the root's result in place of its input. The other ranks' buffers
    /// are only read.
    #[track_caller]
    #[inline]
    pub fn reduce_in_place<T: Reducible, O: Op<T>>(
        &self,
        buffer: &mut [T],
        op: O,
        root: usize,
    ) -> Result<()> {
        let (call, op) = Call::collective("reduce_in_place", &op);
        self.reduce_erased(&call, self.members().role(&call, &op, (None, buffer), root)?, &op)
    }

    /// As [`reduce`](Self::reduce), for one value. Only `root` gets `Some`.
    #[track_caller]
    #[inline]
    pub fn reduce_one<T: Reducible, O: Op<T>>(
        &self,
        mut value: T,
        op: O,
        root: usize,
    ) -> Result<Option<T>> {
        let (call, op) = Call::collective("reduce_one", &op);
        let role =
            self.members().role(&call, &op, (None, std::slice::from_mut(&mut value)), root)?;
        self.reduce_erased(&call, role, &op)?;
        Ok((self.rank() == root).then_some(value))
    }

    /// The nonblocking form of [`reduce`](Self::reduce).
    #[doc(alias = "MPI_Ireduce")]
    #[track_caller]
    pub fn ireduce<B: Operands, O: Op<B::Element>>(
        &self,
        buffers: B,
        op: O,
        root: usize,
    ) -> Result<Request<B>> {
        let (call, op) = Call::collective("ireduce", &op);
        self.defer_reduce(call, buffers, op, root)
    }

    /// The persistent form of [`reduce`](Self::reduce).
    #[doc(alias = "MPI_Reduce_init")]
    #[track_caller]
    pub fn reduce_init<B: Operands, O: Op<B::Element>>(
        &self,
        buffers: B,
        op: O,
        root: usize,
    ) -> Result<Persistent<B>> {
        let (call, op) = Call::collective("reduce_init", &op);
        self.defer_reduce(call, buffers, op, root)
    }

    fn reduce_erased(&self, call: &Call, role: Role<'_>, op: &Reduction) -> Result<()> {
        let signature = self.members().signature_of(&role);
        run_inline!(self, call, signature, |link| collective::reduce(
            link,
            self.hierarchy(),
            role,
            op
        ))
    }

    fn defer_reduce<B: Operands, R: Deferred<B>>(
        &self,
        call: Call,
        mut buffers: B,
        op: Cow<'static, Reduction>,
        root: usize,
    ) -> Result<R> {
        let checked = self
            .members()
            .role(&call, &op, buffers.buffers(), root)
            .map(|role| self.members().signature_of(&role));
        self.defer(call, checked, buffers, async move |comm, link, buffers| {
            collective::reduce(
                link,
                comm.hierarchy(),
                comm.role(&call, &op, buffers.buffers(), root)?,
                &op,
            )
            .await
        })
    }
}

impl Members {
    #[inline(always)]
    fn role<'a, T: Reducible>(
        &self,
        call: &Call,
        op: &Reduction,
        buffers: Buffers<'a, T>,
        root: usize,
    ) -> Result<Role<'a>> {
        self.check_root(call, root)?;
        if self.rank() == root {
            return in_out(call, op, buffers).map(Role::Root);
        }
        Ok(Role::Other { input: input(call, op, buffers.0.unwrap_or(buffers.1))?, root })
    }

    #[inline(always)]
    fn signature_of(&self, role: &Role<'_>) -> Signature {
        match role {
            Role::Root(buffer) => Signature::count(buffer.len()).root(self.rank()),
            Role::Other { input, root } => Signature::count(input.len()).root(*root),
        }
    }
}
