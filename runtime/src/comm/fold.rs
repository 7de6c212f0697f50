//! Folds of an array that is spread over the ranks.

use std::fmt;

use super::fold_share::Share;
use super::{Comm, Members};
use crate::buffer::Owned;
use crate::check::{Call, Signature};
use crate::collective::array_fold;
use crate::op::{Leaves, Products};
use crate::p2p::Link;
use crate::request::ask_field;
use crate::{Buffer, Number, Op, Reducible, Request, Result, Sum, Wait};

impl Comm {
    /// Reduces a distributed array to one element, which every rank gets. The result is `None` if
    /// the array is empty. It is a collective.
    ///
    /// The array is the ranks' `part`s, of any lengths, concatenated in rank order. The result has
    /// the bits of [`fold`](crate::fold) on that whole array. So, unlike a local sum followed by an
    /// allreduce, it does not depend on the number of ranks, the split, the hosts or the CPU.
    ///
    /// If the op does not claim to be associative, and is not wrapped in [`Tree`](crate::Tree), the
    /// ranks work one after another.
    ///
    /// ```
    /// use reducible::{Sum, fold};
    ///
    /// let whole: Vec<f32> = (1..=600).map(|i| 1.0 / i as f32).collect();
    /// for ranks in [1, 2, 5] {
    ///     reducible::threads(ranks, |world| {
    ///         let mine = whole.chunks(600 / ranks).nth(world.rank()).unwrap();
    ///         assert_eq!(world.fold(mine, Sum)?, fold(&whole, Sum));
    ///         Ok(())
    ///     })?;
    /// }
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any collective](Comm#errors). The lengths of the parts need not agree.
    #[track_caller]
    pub fn fold<T: Reducible, O: Op<T>>(&self, part: &[T], op: O) -> Result<Option<T>> {
        let (call, _) = Call::collective("fold", &op);
        self.run(call, Signature::NONE, async |link| {
            self.members().fold_leaves(link, part, op).await
        })
        .map(|mut total| total.pop())
    }

    /// The dot product of two distributed arrays that are split in the same way. It has the bits of
    /// [`dot`](crate::dot) on the whole arrays. See [`fold`](Self::fold).
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let mine = vec![2.0; world.rank()];
    ///     assert_eq!(world.dot(&mine, &mine)?, 12.0);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `a` and `b` differ in length, and
    /// [those of any collective](Comm#errors).
    #[track_caller]
    pub fn dot<T: Number>(&self, a: &[T], b: &[T]) -> Result<T> {
        let (call, products) = (Call::moving::<T>("dot"), Products::new(a, b)?);
        self.run(call, Signature::NONE, async |link| {
            self.members().fold_leaves(link, products, Sum).await
        })
        .map(|mut total| total.pop().unwrap_or(T::ZERO))
    }

    /// The nonblocking form of [`fold`](Self::fold), which fails as that does.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let folding = world.ifold(vec![world.rank(); 2], reducible::Sum)?;
    ///     let (_mine, sum) = folding.wait()?;
    ///     assert_eq!(sum, Some(6));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[track_caller]
    pub fn ifold<B: Buffer, O: Op<B::Element>>(
        &self,
        part: B,
        op: O,
    ) -> Result<Folding<B, B::Element>> {
        let (call, buffers) = (Call::collective("ifold", &op).0, (part, Vec::new()));
        let request = self.defer(
            call,
            Ok(Signature::NONE),
            buffers,
            async move |comm, link, (part, total)| {
                *total = comm.fold_leaves(link, part.elements(), op).await?;
                Ok(())
            },
        )?;
        Ok(Folding { request, result: |total| total })
    }

    /// The nonblocking form of [`dot`](Self::dot), which fails as that does.
    ///
    /// ```
    /// reducible::threads(3, |world| {
    ///     let x = [1.0, 2.0];
    ///     let square = world.scope(|scope| {
    ///         let folding = world.idot(scope.lend(&x), scope.lend(&x))?;
    ///         // Other work may read `x` here.
    ///         Ok(folding.wait()?.1)
    ///     })?;
    ///     assert_eq!(square, 15.0);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    #[track_caller]
    pub fn idot<T: Number, A: Buffer<Element = T>, B: Buffer<Element = T>>(
        &self,
        a: A,
        b: B,
    ) -> Result<Folding<(A, B), T, T>> {
        let checked = Products::new(a.elements(), b.elements()).map(|_| Signature::NONE);
        let (call, buffers) = (Call::moving::<T>("idot"), ((a, b), Vec::new()));
        let request = self.defer(call, checked, buffers, async |comm, link, ((a, b), total)| {
            *total =
                comm.fold_leaves(link, Products::new(a.elements(), b.elements())?, Sum).await?;
            Ok(())
        })?;
        Ok(Folding { request, result: |total| total.unwrap_or(T::ZERO) })
    }
}

impl Members {
    /// Returns a vector with the total, or an empty one if the array is empty.
    async fn fold_leaves<T: Reducible, O: Op<T>>(
        &self,
        link: &Link<'_>,
        leaves: impl Leaves<T>,
        op: O,
    ) -> Result<Vec<T>> {
        let mut share = Share::new(leaves, op);
        array_fold(link, self.hierarchy(), &self.splits, &mut share).await?;
        Ok(share.into_totals())
    }
}

/// The request of [`Comm::ifold`] or [`Comm::idot`]. It owns the buffers `B`, whose elements are
/// `T`, and its result is an `R`.
#[must_use = "wait for it to get the result"]
pub struct Folding<B, T, R = Option<T>> {
    request: Request<(B, Vec<T>)>,
    result: fn(Option<T>) -> R,
}

impl<B: Owned, T: Reducible, R> Folding<B, T, R> {
    /// Blocks until the call has finished, and returns its buffers and its result. It fails as
    /// [`Request::wait`] does.
    pub fn wait(self) -> Result<(B, R)> {
        let (buffers, mut total) = self.request.wait()?;
        Ok((buffers, (self.result)(total.pop())))
    }

    /// Makes progress, and returns whether [`wait`](Self::wait) would return at once.
    pub fn test(&self) -> Result<bool> {
        self.request.test()
    }
}

impl<B: Owned, T: Reducible, R> Wait for Folding<B, T, R> {
    type Output = (B, R);

    ask_field!(request);

    fn wait(self) -> Result<(B, R)> {
        self.wait()
    }
}

impl<B, T, R> fmt::Debug for Folding<B, T, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.request.fmt(formatter)
    }
}
