//! Declares the three forms of a collective from one check and one future.

use std::sync::Arc;

use super::{Comm, Members, check_len};
use crate::buffer::{Slice, SliceMut};
use crate::check::{Call, Signature};
use crate::collective::{Blocks, Parts};
use crate::error::error;
use crate::{Buffer, BufferMut, Counts, Operands, Result, Root, Selection};

pub(super) const SEND: &str = "the send buffer";
pub(super) const RECV: &str = "the receive buffer";

/// An argument that a request owns, and lends to each run.
pub(super) trait Kept<'a> {
    type Lent;

    fn lend(&'a self) -> Self::Lent;
}

impl<'a> Kept<'a> for Counts {
    type Lent = &'a Counts;

    fn lend(&'a self) -> &'a Counts {
        self
    }
}

impl<'a> Kept<'a> for Vec<Selection> {
    type Lent = &'a [Selection];

    fn lend(&'a self) -> &'a [Selection] {
        self
    }
}

/// An argument that each run gets a copy of.
pub(super) trait Copied: Copy {}

impl Copied for usize {}
impl Copied for Root {}

impl<T: Copied> Kept<'_> for T {
    type Lent = T;

    fn lend(&self) -> T {
        *self
    }
}

impl Comm {
    /// The communicator that sequences this type's collectives. `Intercomm` has a method of the
    /// same name, so the macro below serves both.
    #[inline(always)]
    pub(super) fn carrier(&self) -> &Comm {
        self
    }

    /// The state that a call's check and future read. It is `Send`, since the progress thread may
    /// run the future.
    #[inline(always)]
    pub(super) fn shared(&self) -> &Arc<Members> {
        self.members()
    }
}

pub(super) fn erase_operands(buffers: &mut impl Operands) -> (Option<Slice<'_>>, SliceMut<'_>) {
    let (send, recv) = buffers.buffers();
    (send.map(Slice::new), SliceMut::new(recv))
}

pub(super) fn erase_pair(buffers: &mut (impl Buffer, impl BufferMut)) -> (Slice<'_>, SliceMut<'_>) {
    (Slice::new(buffers.0.elements()), SliceMut::new(buffers.1.elements_mut()))
}

/// For each entry, declares the blocking, nonblocking and persistent methods, and a private blocking one
/// on erased buffers. `from` is the send buffer and the arguments after it, and `into` the same for the
/// receive buffer. `check` gives the call's `Signature`, and `run` its future. They see a `Slice` and a
/// `SliceMut`; the first is an `Option` if the calls take `operands`, and so may be in place.
macro_rules! collectives {
    (impl $Type:ident with $buffers:ident; $(
        $(#[$doc:meta])*
        fn $blocking:ident, $nonblocking:ident, $persistent:ident, $erased:ident
        $(as $mpi:literal, $mpi_nonblocking:literal, $mpi_persistent:literal)?;
        from($send:ident $(, $early:ident: $Early:ty)*) into($recv:ident $(, $late:ident: $Late:ty)*)
        |$this:ident, $call:ident, $link:ident|
        check { $check:expr }
        run { $run:expr }
    )*) => {$(
        impl $Type {
            $(#[$doc])*
            $(#[doc(alias = $mpi)])?
            #[track_caller]
            #[inline]
            pub fn $blocking<T: $crate::Reducible>(
                &self, $send: &[T], $($early: $Early,)* $recv: &mut [T], $($late: $Late,)*
            ) -> $crate::Result<()> {
                let call = Call::moving::<T>(stringify!($blocking));
                self.$erased(&call, Slice::new($send).into(), $($early,)* SliceMut::new($recv), $($late,)*)
            }

            pub(in crate::comm) fn $erased(
                &self,
                $call: &Call,
                $send: collectives!(@send $buffers),
                $($early: $Early,)*
                $recv: SliceMut<'_>,
                $($late: $Late,)*
            ) -> $crate::Result<()> {
                let $this = &**self.shared();
                let signature = $check?;
                $crate::comm::forms::run_inline!(self.carrier(), $call, signature, |$link| $run)
            }

            collectives! {
                @$buffers $blocking, "nonblocking", $nonblocking, Request, [$($mpi_nonblocking)?],
                ($send, $recv $(, $early: $Early)* $(, $late: $Late)*) |$this, $call, $link| $check, $run
            }
            collectives! {
                @$buffers $blocking, "persistent", $persistent, Persistent, [$($mpi_persistent)?],
                ($send, $recv $(, $early: $Early)* $(, $late: $Late)*) |$this, $call, $link| $check, $run
            }
        }
    )*};
    (@send operands) => { Option<Slice<'_>> };
    (@send pairs) => { Slice<'_> };
    (@operands $($rest:tt)*) => {
        collectives! {
            @deferred [B: $crate::Operands] B, B::Element, erase_operands,
            "a pair `(send, recv)`, or one buffer to work in place", $($rest)*
        }
    };
    (@pairs $($rest:tt)*) => {
        collectives! {
            @deferred [S: $crate::Buffer, R: $crate::BufferMut<Element = S::Element>] (S, R),
            S::Element, erase_pair, "a pair `(send, recv)`", $($rest)*
        }
    };
    (
        @deferred [$($generics:tt)*] $Buffers:ty, $Element:ty, $erase:ident, $takes:literal,
        $blocking:ident, $form:literal, $name:ident, $Request:ident, [$($mpi:literal)?],
        ($send:ident, $recv:ident $(, $argument:ident: $Argument:ty)*)
        |$this:ident, $call:ident, $link:ident| $check:expr, $run:expr
    ) => {
        #[doc = concat!(
            "The ", $form, " form of [`", stringify!($blocking), "`](Self::", stringify!($blocking),
            "). It takes ", $takes, "."
        )]
        $(#[doc(alias = $mpi)])?
        #[track_caller]
        pub fn $name<$($generics)*>(
            &self, mut buffers: $Buffers, $($argument: $Argument,)*
        ) -> $crate::Result<$crate::$Request<$Buffers>> {
            let call = Call::moving::<$Element>(stringify!($name));
            let checked = {
                let ($this, $call) = (&**self.shared(), &call);
                #[allow(unused_variables)]
                let ($send, $recv) = $crate::comm::declare::$erase(&mut buffers);
                $check
            };
            let this = self.shared().clone();
            $(let $argument = $argument.to_owned();)*
            self.carrier().defer(call, checked, buffers, async move |_, $link, buffers| {
                #[allow(unused_variables)]
                let $this = &*this;
                let ($send, $recv) = $crate::comm::declare::$erase(buffers);
                $(let $argument = $crate::comm::declare::Kept::lend(&$argument);)*
                $run.await
            })
        }
    };
}
pub(super) use collectives;

/// Checks that a buffer holds a block for each of `peers`.
#[inline(always)]
pub(super) fn check_blocks(
    call: &Call,
    buffer: &str,
    len: usize,
    blocks: Blocks<'_>,
    peers: usize,
) -> Result<()> {
    match blocks {
        Blocks::Even(count) => match count.checked_mul(peers) {
            Some(needed) => check_len(call, buffer, len, needed),
            None => Err(error!(Limit, "{call}: {peers} blocks of {count} elements overflow")),
        },
        Blocks::Uneven(counts) if counts.len() != peers => Err(error!(
            InvalidArgument,
            "{call}: the {buffer} has {} counts, but needs {peers}",
            counts.len()
        )),
        Blocks::Uneven(counts) => check_len(call, buffer, len, len.max(counts.extent())),
    }
}

/// The length of each of `peers` equal blocks that fill a buffer.
#[inline(always)]
pub(super) fn block_len(call: &Call, buffer: &str, len: usize, peers: usize) -> Result<usize> {
    if len.is_multiple_of(peers) {
        return Ok(len.checked_div(peers).unwrap_or(0));
    }
    Err(error!(
        InvalidArgument,
        "{call}: the {buffer} has {len} elements, which do not make {peers} equal blocks"
    ))
}

/// Checks that a buffer has a selection for each of `peers`, and holds them.
pub(super) fn check_places(
    call: &Call,
    name: &str,
    buffer: Slice<'_>,
    places: &[Selection],
    peers: usize,
) -> Result<()> {
    if places.len() != peers {
        let given = places.len();
        return Err(error!(
            InvalidArgument,
            "{call}: {name} has {given} selections, but needs {peers}"
        ));
    }
    places
        .iter()
        .try_for_each(|places| places.check(call, name, buffer.len(), buffer.element().size))
}

/// Checks that a buffer has a part for each of `peers`.
#[inline(always)]
pub(super) fn check_parts(
    call: &Call,
    name: &str,
    (buffer, parts): (Slice<'_>, Parts<'_>),
    peers: usize,
) -> Result<()> {
    match parts {
        Parts::Whole => Ok(()),
        Parts::Blocks(blocks) => {
            let name = name.trim_start_matches("the ");
            if let Blocks::Even(_) = blocks {
                block_len(call, name, buffer.len(), peers)?;
            }
            check_blocks(call, name, buffer.len(), blocks, peers)
        }
        Parts::Places(places) => check_places(call, name, buffer, places, peers),
    }
}

/// Checks both buffers of a direct exchange. Each message's length is checked as it arrives.
#[inline(always)]
pub(super) fn check_exchange(
    call: &Call,
    send: (Slice<'_>, Parts<'_>),
    destinations: usize,
    recv: (Slice<'_>, Parts<'_>),
    sources: usize,
) -> Result<Signature> {
    check_parts(call, SEND, send, destinations)?;
    check_parts(call, RECV, recv, sources).map(|()| Signature::NONE)
}
