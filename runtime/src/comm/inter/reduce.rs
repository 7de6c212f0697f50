//! The reductions of an intercommunicator.

use std::borrow::Cow;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Intercomm, Sides};
use crate::buffer::{Slice, SliceMut};
use crate::check::{Call, Signature};
use crate::comm::check_len;
use crate::comm::declare::{block_len, erase_pair};
use crate::comm::forms::Deferred;
use crate::op::Reduction;
use crate::p2p::Link;
use crate::{Buffer, BufferMut, Op, Persistent, Reducible, Request, Result, Root};

/// Which ranks get a group's result, as the caller's arguments give it.
#[derive(Clone, Copy)]
enum Receivers<'a> {
    One(Root),
    All,
    EqualBlocks,
    Blocks(&'a [usize]),
}

/// [`Receivers`], after its checks.
#[derive(Clone, Copy)]
enum Goal {
    One(Root),
    /// This rank's part starts here. Its group must agree on the checksum of their counts, if any.
    Part {
        start: usize,
        checksum: Option<u64>,
    },
}

macro_rules! reductions {
    ($(
        $(#[$doc:meta])*
        fn $blocking:ident, $nonblocking:ident, $persistent:ident
        ($($early:ident: $Early:ty)?; $($late:ident: $Late:ty)?) => $receivers:expr;
    )*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $blocking<T: Reducible, O: Op<T>>(
            &self, send: &[T], recv: &mut [T], $($early: $Early,)? op: O, $($late: $Late,)?
        ) -> Result<()> {
            let (call, op) = Call::collective(stringify!($blocking), &op);
            self.reduce_now(call, Slice::new(send), SliceMut::new(recv), &op, $receivers)
        }

        reductions!(@deferred $blocking, "nonblocking", $nonblocking, Request,
            ($($early: $Early)?; $($late: $Late)?) => $receivers);
        reductions!(@deferred $blocking, "persistent", $persistent, Persistent,
            ($($early: $Early)?; $($late: $Late)?) => $receivers);
    )*};
    (
        @deferred $blocking:ident, $form:literal, $name:ident, $Request:ident,
        ($($early:ident: $Early:ty)?; $($late:ident: $Late:ty)?) => $receivers:expr
    ) => {
        #[doc = concat!(
            "The ", $form, " form of [`", stringify!($blocking), "`](Self::", stringify!($blocking),
            "). It takes a pair `(send, recv)`."
        )]
        #[track_caller]
        pub fn $name<S: Buffer, R: BufferMut<Element = S::Element>, O: Op<S::Element>>(
            &self, buffers: (S, R), $($early: $Early,)? op: O, $($late: $Late,)?
        ) -> Result<$Request<(S, R)>> {
            let (call, op) = Call::collective(stringify!($name), &op);
            self.defer_reduce(call, buffers, op, $receivers)
        }
    };
}

impl Intercomm {
    reductions! {
        /// Reduces the `send` buffers of the group opposite the root into the root's `recv`. The
        /// root's group contributes nothing, and all ranks but the root ignore `recv`.
        fn reduce, ireduce, reduce_init(; root: Root) => Receivers::One(root);

        /// Gives each group the reduction of the other's `send` buffers. All buffers have one length.
        fn allreduce, iallreduce, allreduce_init(;) => Receivers::All;

        /// As [`allreduce`](Self::allreduce), but rank `r` gets only the `r`th block of the other group's
        /// result, which has `counts[r]` elements. Each group has its own counts, with the same sum.
        fn reduce_scatter, ireduce_scatter, reduce_scatter_init(counts: &[usize];)
            => Receivers::Blocks(counts);

        /// As [`reduce_scatter`](Self::reduce_scatter), with blocks of one length in each group.
        fn reduce_scatter_block, ireduce_scatter_block, reduce_scatter_block_init(;)
            => Receivers::EqualBlocks;
    }

    fn reduce_now(
        &self,
        call: Call,
        send: Slice<'_>,
        recv: SliceMut<'_>,
        op: &Reduction,
        receivers: Receivers<'_>,
    ) -> Result<()> {
        let (signature, goal) =
            self.shared().plan((&call, op), send.len(), recv.len(), receivers)?;
        self.carrier().run(call, signature, async |link| {
            self.shared().reach(link, (send, recv), op, goal).await
        })
    }

    fn defer_reduce<S: Buffer, R: BufferMut, D: Deferred<(S, R)>>(
        &self,
        call: Call,
        buffers: (S, R),
        op: Cow<'static, Reduction>,
        receivers: Receivers<'_>,
    ) -> Result<D> {
        let (send, recv) = (buffers.0.elements().len(), buffers.1.elements().len());
        let (signature, goal) = match self.shared().plan((&call, &op), send, recv, receivers) {
            Ok(plan) => plan,
            Err(error) => return Err(error.returning(buffers)),
        };
        let this = self.shared().clone();
        self.carrier().defer(call, Ok(signature), buffers, async move |_, link, buffers| {
            this.reach(link, erase_pair(buffers), &op, goal).await
        })
    }
}

impl Sides {
    fn plan(
        &self,
        (call, op): (&Call, &Reduction),
        send: usize,
        recv: usize,
        receivers: Receivers<'_>,
    ) -> Result<(Signature, Goal)> {
        let (start, len, checksum) = match receivers {
            Receivers::One(root) => {
                let count = if self.is_root(root) { recv } else { send };
                op.check_rows(call, count)?;
                return Ok((self.rooted(call, Signature::count(count), root)?, Goal::One(root)));
            }
            Receivers::All => (0, send, None),
            Receivers::EqualBlocks => {
                let len = block_len(call, "send buffer", send, self.size())?;
                (len * self.rank, len, None)
            }
            Receivers::Blocks(counts) => {
                check_len(call, "list of counts", counts.len(), self.size())?;
                let total =
                    counts.iter().fold(0, |total: usize, &count| total.saturating_add(count));
                check_len(call, "send buffer", send, total)?;
                counts.iter().try_for_each(|&count| op.check_rows(call, count))?;
                let checksum = Some(FxBuildHasher.hash_one(counts));
                (counts[..self.rank].iter().sum(), counts[self.rank], checksum)
            }
        };
        check_len(call, "receive buffer", recv, len)?;
        op.check_rows(call, len)?;
        Ok((Signature::count(send), Goal::Part { start: op.count_of(call, start)?, checksum }))
    }

    async fn reach(
        &self,
        link: &Link<'_>,
        (send, recv): (Slice<'_>, SliceMut<'_>),
        op: &Reduction,
        goal: Goal,
    ) -> Result<()> {
        let bridge = self.bridge(link);
        // A rooted call has not checked the buffer that it does not use.
        let (sent, received) = (op.whole_blocks(send.len()), op.whole_blocks(recv.len()));
        let send = send.part(0..sent).in_blocks(op.element);
        let recv = recv.split_at(received).0.in_blocks(op.element);
        match goal {
            Goal::One(root) => bridge.reduce(send, recv, op, root).await,
            Goal::Part { start, checksum } => {
                if let Some(checksum) = checksum {
                    bridge.compare_counts(checksum).await?;
                }
                bridge.allreduce(send, recv, start, op).await
            }
        }
    }
}
