//! Scan and exscan.

use std::borrow::Cow;

use super::forms::Deferred;
use super::forms::run_inline;
use super::reduce_operands::in_out;
use super::{Comm, Operands};
use crate::buffer::InOut;
use crate::check::{Call, Signature};
use crate::collective::Prefix;
use crate::op::Reduction;
use crate::{Op, Persistent, Reducible, Request, Result, collective};

macro_rules! scans {
    ($($(#[$doc:meta])* $prefix:ident: $scan:ident $mpi:literal, $in_place:ident, $iscan:ident $impi:literal, $init:ident $init_mpi:literal;)*) => {$(
        $(#[$doc])*
        #[doc(alias = $mpi)]
        #[track_caller]
        #[inline]
        pub fn $scan<T: Reducible, O: Op<T>>(&self, send: &[T], recv: &mut [T], op: O) -> Result<()> {
            let (call, op) = Call::collective(stringify!($scan), &op);
            self.scan_erased(&call, in_out(&call, &op, (Some(send), recv))?, &op, Prefix::$prefix)
        }

        #[doc = concat!("As [`", stringify!($scan), "`](Self::", stringify!($scan), "), with the result in place of the input.")]
        #[track_caller]
        #[inline]
        pub fn $in_place<T: Reducible, O: Op<T>>(&self, buffer: &mut [T], op: O) -> Result<()> {
            let (call, op) = Call::collective(stringify!($in_place), &op);
            self.scan_erased(&call, in_out(&call, &op, (None, buffer))?, &op, Prefix::$prefix)
        }

        #[doc = concat!("The nonblocking form of [`", stringify!($scan), "`](Self::", stringify!($scan), ").")]
        #[doc(alias = $impi)]
        #[track_caller]
        pub fn $iscan<B: Operands, O: Op<B::Element>>(&self, buffers: B, op: O) -> Result<Request<B>> {
            let (call, op) = Call::collective(stringify!($iscan), &op);
            self.defer_scan(call, buffers, op, Prefix::$prefix)
        }

        #[doc = concat!("The persistent form of [`", stringify!($scan), "`](Self::", stringify!($scan), ").")]
        #[doc(alias = $init_mpi)]
        #[track_caller]
        pub fn $init<B: Operands, O: Op<B::Element>>(&self, buffers: B, op: O) -> Result<Persistent<B>> {
            let (call, op) = Call::collective(stringify!($init), &op);
            self.defer_scan(call, buffers, op, Prefix::$prefix)
        }
    )*};
}

impl Comm {
    scans! {
        /// The inclusive prefix reduction: rank `r` gets the reduction of the `send` buffers of
        /// ranks `0..=r`, element by element.
        ///
        /// ```
        /// reducible::threads(4, |world| {
        ///     let mut prefix = [0];
        ///     world.scan(&[world.rank() + 1], &mut prefix, reducible::Sum)?;
        ///     assert_eq!(prefix[0], [1, 3, 6, 10][world.rank()]);
        ///     Ok(())
        /// })?;
        /// # Ok::<(), reducible::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// As for [`allreduce`](Self::allreduce).
        Inclusive: scan "MPI_Scan", scan_in_place, iscan "MPI_Iscan", scan_init "MPI_Scan_init";
        /// The exclusive prefix reduction: as [`scan`](Self::scan), but over ranks `0..r`. Rank 0's
        /// `recv` is not changed. [`exscan_one`](Self::exscan_one) has an example.
        Exclusive: exscan "MPI_Exscan", exscan_in_place, iexscan "MPI_Iexscan", exscan_init "MPI_Exscan_init";
    }

    /// As [`scan`](Self::scan), for one value.
    #[track_caller]
    #[inline]
    pub fn scan_one<T: Reducible, O: Op<T>>(&self, mut value: T, op: O) -> Result<T> {
        let (call, op) = Call::collective("scan_one", &op);
        let buffer = in_out(&call, &op, (None, std::slice::from_mut(&mut value)))?;
        self.scan_erased(&call, buffer, &op, Prefix::Inclusive)?;
        Ok(value)
    }

    /// As [`exscan`](Self::exscan), for one value. Rank 0 gets `None`.
    ///
    /// ```
    /// // Where each rank's items start in the global numbering.
    /// let starts = reducible::threads(3, |world| {
    ///     let items = 10 + world.rank();
    ///     Ok(world.exscan_one(items, reducible::Sum)?.unwrap_or(0))
    /// })?;
    /// assert_eq!(starts, [0, 10, 21]);
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[track_caller]
    #[inline]
    pub fn exscan_one<T: Reducible, O: Op<T>>(&self, mut value: T, op: O) -> Result<Option<T>> {
        let (call, op) = Call::collective("exscan_one", &op);
        let buffer = in_out(&call, &op, (None, std::slice::from_mut(&mut value)))?;
        self.scan_erased(&call, buffer, &op, Prefix::Exclusive)?;
        Ok((self.rank() > 0).then_some(value))
    }

    fn scan_erased(
        &self,
        call: &Call,
        buffer: InOut<'_>,
        op: &Reduction,
        prefix: Prefix,
    ) -> Result<()> {
        let signature = Signature::count(buffer.len());
        run_inline!(self, call, signature, |link| collective::scan(
            link,
            self.hierarchy(),
            buffer,
            op,
            prefix
        ))
    }

    fn defer_scan<B: Operands, R: Deferred<B>>(
        &self,
        call: Call,
        mut buffers: B,
        op: Cow<'static, Reduction>,
        prefix: Prefix,
    ) -> Result<R> {
        let checked =
            in_out(&call, &op, buffers.buffers()).map(|buffer| Signature::count(buffer.len()));
        self.defer(call, checked, buffers, async move |comm, link, buffers| {
            collective::scan(
                link,
                comm.hierarchy(),
                in_out(&call, &op, buffers.buffers())?,
                &op,
                prefix,
            )
            .await
        })
    }
}
