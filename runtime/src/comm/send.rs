//! Sends, in MPI's four modes.

use super::forms::Deferred;
use super::messenger::Outgoing;
use super::{Destination, Messenger, Tag};
use crate::buffer::Payload;
use crate::check::Call;
use crate::p2p::{Device, Envelope, SendMode, Transfer};
use crate::request::{OneTransfer, Task};
use crate::{Data, OwnedData, Persistent, Reducible, Request, Result, kind};

#[derive(Clone, Copy)]
pub(super) enum Mode {
    Standard,
    Synchronous,
    Buffered,
}

#[inline(always)]
fn start<'a>(
    device: &'a Device,
    address: Outgoing,
    data: Payload<'a>,
    mode: Mode,
) -> Result<Transfer<'a>> {
    let mode = match mode {
        Mode::Standard => SendMode::Standard,
        Mode::Synchronous => SendMode::Synchronous,
        Mode::Buffered => {
            return address
                .send_buffered(device, data)
                .map(|()| Transfer::finished(device, Envelope::default()));
        }
    };
    Ok(address.send(device, data, mode))
}

macro_rules! sends {
    ($($(#[$doc:meta])* $mode:ident: $send:ident $mpi:literal, $isend:ident $impi:literal, $init:ident $init_mpi:literal;)*) => {$(
        $(#[$doc])*
        #[doc(alias = $mpi)]
        #[track_caller]
        #[inline]
        pub fn $send<T: Reducible>(&self, data: &(impl Data<T> + ?Sized), to: impl Into<Destination>, tag: Tag) -> Result<()> {
            let call = &Call::moving::<T>(stringify!($send));
            self.send_erased(call, Payload::of(call, data.parts(&mut None))?, to.into(), tag, Mode::$mode)
        }

        #[doc = concat!("The nonblocking form of [`", stringify!($send), "`](Self::", stringify!($send), ").")]
        #[doc(alias = $impi)]
        #[track_caller]
        #[inline]
        pub fn $isend<B: OwnedData>(&self, data: B, to: impl Into<Destination>, tag: Tag) -> Result<Request<B, kind::Message>> {
            self.defer_send(&Call::moving::<B::Element>(stringify!($isend)), data, to.into(), tag, Mode::$mode)
        }

        #[doc = concat!("The persistent form of [`", stringify!($send), "`](Self::", stringify!($send), ").")]
        #[doc(alias = $init_mpi)]
        #[track_caller]
        pub fn $init<B: OwnedData>(&self, data: B, to: impl Into<Destination>, tag: Tag) -> Result<Persistent<B, kind::Message>> {
            self.defer_send(&Call::moving::<B::Element>(stringify!($init)), data, to.into(), tag, Mode::$mode)
        }
    )*};
}

impl Messenger {
    sends! {
        /// Sends `data`, which is a slice or a [`View`](crate::View), to the rank `to`.
        ///
        /// This is MPI's standard mode: a short message usually leaves at once, but the call may
        /// block until a receive has matched.
        /// [`Job::synchronous_sends`](crate::Job::synchronous_sends) tests that a program does not
        /// rely on buffering.
        ///
        /// ```
        /// reducible::threads(2, |world| {
        ///     if world.rank() == 0 {
        ///         world.send(&[1.5, 2.5], 1, 0)?;
        ///     } else {
        ///         let mut buffer = [0.0; 8];
        ///         let status = world.recv(&mut buffer, 0, 0)?;
        ///         assert_eq!(buffer[..status.count], [1.5, 2.5]);
        ///     }
        ///     Ok(())
        /// })?;
        /// # Ok::<(), reducible::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [Those of any point-to-point call](Messenger#errors). If the message does not fit the
        /// receive, only the receiver gets an error.
        Standard: send "MPI_Send", isend "MPI_Isend", send_init "MPI_Send_init";
        /// As [`send`](Self::send), but always blocks until a receive has matched.
        Synchronous: ssend "MPI_Ssend", issend "MPI_Issend", ssend_init "MPI_Ssend_init";
        /// As [`send`](Self::send), but copies `data` and never blocks. There is no buffer to
        /// attach.
        ///
        /// # Errors
        ///
        /// As for [`send`](Self::send), and [`Limit`](crate::Error::Limit) if this rank's
        /// undelivered copies would exceed 1 GiB.
        Buffered: bsend "MPI_Bsend", ibsend "MPI_Ibsend", bsend_init "MPI_Bsend_init";
        /// MPI's ready mode. Here it is the same as [`send`](Self::send), so it is correct even if
        /// the receive is not yet posted.
        Standard: rsend "MPI_Rsend", irsend "MPI_Irsend", rsend_init "MPI_Rsend_init";
    }

    pub(super) fn send_erased(
        &self,
        call: &Call,
        data: Payload<'_>,
        to: Destination,
        tag: Tag,
        mode: Mode,
    ) -> Result<()> {
        let address = self.outgoing(call, to, tag)?;
        self.engine
            .block_on(address.site, async |device| start(device, address, data, mode)?.await)
            .map(drop)
    }

    #[inline(always)]
    pub(super) fn defer_send<B: OwnedData, R: Deferred<B>>(
        &self,
        &call: &Call,
        data: B,
        to: Destination,
        tag: Tag,
        mode: Mode,
    ) -> Result<R> {
        let address = Payload::of(&call, data.owned_parts(Some(&mut None)))
            .and_then(|_| self.outgoing(&call, to, tag));
        if const { B::NEEDS_SPARE } {
            return self.defer_message(address, data, |address| {
                let task = Task(async move |device: &Device, data: &mut B| {
                    let spare = &mut None;
                    let data = Payload::of(&call, data.owned_parts(Some(spare)))?;
                    start(device, address, data, mode)?.cancellable().await
                });
                (address.site, task)
            });
        }
        self.defer_message(address, data, |address| {
            let send = OneTransfer::new(move |device, data: &mut B| {
                start(device, address, Payload::of(&call, data.owned_parts(None))?, mode)
            });
            (address.site, send)
        })
    }
}
