//! The window as users hold it: its own memory, and memory attached later.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::action::Action;
use super::fence::Stage;
use super::guard::Wanted;
use super::memory::Memory;
use super::origin::{Origin, not_attached};
use super::place::Places;
use super::stripes::{Locked, Stripes};
use super::{Local, LocalMut, Place, Region};
use crate::buffer::DataMut;
use crate::check::Call;
use crate::error::error;
use crate::{Reducible, Result};

/// Memory that the ranks of a communicator expose to each other's one-sided calls.
/// [`Comm::window`](crate::Comm::window) makes one. Each rank has its own part, of any length.
///
/// A one-sided call is made by its *origin*, on the part of its *target*, inside an *epoch*. Here
/// an epoch is a closure, and the calls are methods of its argument:
///
/// | Epoch | Who takes part | Its calls |
/// |---|---|---|
/// | [`fence`](Self::fence) | Every rank | [`Fence`](crate::Fence): they take effect at its end, in a fixed order |
/// | [`lock`](Self::lock), [`lock_all`](Self::lock_all) | Only the origin (passive target) | [`Epoch`](crate::Epoch): they take effect in order of arrival |
/// | [`start`](Self::start) | The origin, and targets that [`post`](Self::post) | [`Epoch`](crate::Epoch) |
///
/// A rank reads and writes its own part through a *guard*, from [`local`](Self::local) or
/// [`local_mut`](Self::local_mut). A guard derefs to a slice, and makes conflicting one-sided calls
/// wait until it is dropped.
///
/// ```
/// reducible::threads(2, |world| {
///     let mut window = world.window(vec![0; 2])?;
///     window.local_mut()?[0] = 10 + world.rank();
///     let (other, mut theirs) = (1 - world.rank(), [0]);
///     window.fence(|epoch| {
///         epoch.get(&mut theirs, other, 0)?; // buffer, target, offset
///         epoch.put(&[7], other, 1)
///     })?;
///     assert_eq!(theirs, [10 + other]);
///     assert_eq!(window.local()?[..], [10 + world.rank(), 7]);
///     Ok(())
/// })?;
/// # Ok::<(), reducible::Error>(())
/// ```
///
/// Dropping a window is not a collective, and never blocks. Its memory lives until every rank has
/// dropped it.
///
/// # Errors
///
/// A one-sided call fails with [`InvalidArgument`](crate::Error::InvalidArgument), and does
/// nothing, if:
///
/// - the target is not a rank, or the elements do not lie inside the target's part;
/// - the data, the result buffer and the [`Selection`](crate::Selection) differ in length;
/// - the op works on [`Rows`](crate::Rows), and the data is not whole rows;
/// - a [`Region`] was not attached to this window by the target.
///
/// A call on a region that has since been detached is an `InvalidArgument` too, which may come from
/// the next flush or the end of the epoch. A call to another host fails with
/// [`Limit`](crate::Error::Limit) if one element is larger than 96 KiB. Any call that waits can
/// fail with [`Deadlock`](crate::Error::Deadlock) or [`PeerFailed`](crate::Error::PeerFailed).
#[doc(alias = "MPI_Win", alias = "MPI_Win_free")]
pub struct Window<T> {
    /// Its elements are of type `T`.
    origin: Origin,
    pub(super) staged: RefCell<Stage<T>>,
    element: PhantomData<fn(T) -> T>,
}

impl<T> Window<T> {
    /// # Safety
    ///
    /// The origin's elements are of type `T`.
    pub(super) unsafe fn new(origin: Origin) -> Self {
        Self { origin, staged: RefCell::default(), element: PhantomData }
    }

    #[inline(always)]
    pub(super) fn origin(&self) -> &Origin {
        &self.origin
    }

    #[inline]
    pub(super) fn release_forgotten_guards(&mut self) {
        self.origin.release_forgotten_guards();
    }
}

impl<T: Reducible> Window<T> {
    /// The length of this rank's part, not counting attached memory.
    pub fn len(&self) -> usize {
        self.origin.own().len()
    }

    /// Whether this rank's part is empty, not counting attached memory.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length of the part of `rank`, not counting attached memory. If the ranks' lengths
    /// differ, the first call for a rank on another host asks that rank.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if there is no such rank.
    #[track_caller]
    pub fn len_of(&self, rank: usize) -> Result<usize> {
        self.origin.len_of(&Call::moving::<T>("len_of"), rank)
    }

    /// A guard through which to read this rank's part. Until it is dropped, one-sided calls that
    /// would change those elements wait.
    ///
    /// A guard that is leaked with `mem::forget` lasts until this rank's next epoch, or until it
    /// drops the window.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if this rank holds a mutable guard on any
    /// of the elements, and [`Limit`](crate::Error::Limit) if it already holds 16 guards on this
    /// window.
    #[track_caller]
    pub fn local(&self) -> Result<Local<'_, T>> {
        Local::new(self, Call::moving::<T>("local"), self.wanted(..))
    }

    /// A guard through which to change this rank's part. Until it is dropped, all one-sided calls
    /// on those elements wait.
    ///
    /// # Errors
    ///
    /// As for [`local`](Self::local), but any other guard on the elements is a conflict.
    #[track_caller]
    pub fn local_mut(&self) -> Result<LocalMut<'_, T>> {
        LocalMut::new(self, Call::moving::<T>("local_mut"), self.wanted(..))
    }

    /// As [`local`](Self::local), for a range of elements. One-sided calls on the others do not
    /// wait. It also fails if the range is out of bounds.
    #[track_caller]
    pub fn local_range(&self, range: impl RangeBounds<usize>) -> Result<Local<'_, T>> {
        Local::new(self, Call::moving::<T>("local_range"), self.wanted(range))
    }

    /// As [`local_mut`](Self::local_mut), for a range of elements. One-sided calls on the others do
    /// not wait. It also fails if the range is out of bounds.
    #[track_caller]
    pub fn local_range_mut(&self, range: impl RangeBounds<usize>) -> Result<LocalMut<'_, T>> {
        LocalMut::new(self, Call::moving::<T>("local_range_mut"), self.wanted(range))
    }

    /// As [`local`](Self::local), for memory that this rank has attached.
    #[track_caller]
    pub fn local_region(&self, region: Region) -> Result<Local<'_, T>> {
        Local::new(self, Call::moving::<T>("local_region"), whole(&region))
    }

    /// As [`local_mut`](Self::local_mut), for memory that this rank has attached.
    #[track_caller]
    pub fn local_region_mut(&self, region: Region) -> Result<LocalMut<'_, T>> {
        LocalMut::new(self, Call::moving::<T>("local_region_mut"), whole(&region))
    }

    fn wanted(&self, range: impl RangeBounds<usize>) -> Wanted<'static> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len().max(start),
        };
        Wanted { region: None, range: start..end, writes: false }
    }

    /// Copies elements of this rank's own part into `buffer`, each atomically. It needs no epoch
    /// and keeps no guard, so it suits polling a flag that another rank sets.
    ///
    /// # Errors
    ///
    /// As for [a one-sided call](Window#errors), and
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if this rank holds a mutable guard on the
    /// elements.
    #[track_caller]
    pub fn read(&self, buffer: &mut (impl DataMut<T> + ?Sized), at: impl Place) -> Result<()> {
        let (call, origin) = (Call::moving::<T>("read"), &self.origin);
        let spare = &mut None;
        let (buffers, place) = ((None, Some(buffer.parts_mut(spare))), (origin.rank(), at.parts()));
        let access = self.access(&call, Action::Get, buffers, place)?;
        access.check_unguarded(&call)?;
        origin.keep_moving()?;
        origin.quiesce(&call)?;
        access.finish(&call)
    }

    /// Makes progress. Windows follow MPI's unified memory model, so there is no private copy to
    /// synchronise. It fails only if the job has failed.
    #[doc(alias = "MPI_Win_sync")]
    pub fn sync(&self) -> Result<()> {
        self.origin.comm.engine.poll()
    }

    /// Adds memory to this rank's part of the window. It is not a collective. Other ranks can
    /// access the memory once this rank has sent them the returned [`Region`].
    ///
    /// ```
    /// reducible::threads(2, |world| {
    ///     let mut window = world.window(Vec::new())?;
    ///     let mine = window.attach(vec![0.0; 4])?;
    ///     let first = world.broadcast_one(mine, 0)?;
    ///     window.fence(|epoch| epoch.put(&[1.5], 0, (first, world.rank())))?;
    ///     let values = window.detach(mine)?;
    ///     assert!(world.rank() != 0 || values == [1.5, 1.5, 0.0, 0.0]);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), reducible::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Limit`](crate::Error::Limit) if the memory can't be allocated.
    /// [`Error::take_buffer`](crate::Error::take_buffer) then recovers the vector.
    #[doc(alias = "MPI_Win_attach")]
    #[track_caller]
    pub fn attach(&self, values: Vec<T>) -> Result<Region> {
        let (call, origin, len) = (Call::moving::<T>("attach"), &self.origin, values.len());
        let memory = Memory::adopt(origin.state().host(), values).map_err(|mut cause| {
            let error = error!(Limit, "{call}: no room for {len} elements: {cause}");
            cause.take_buffer::<Vec<T>>().into_iter().fold(error, crate::Error::returning)
        })?;
        origin.regions.update(|count| count + 1);
        let (locked, serial) = (self.shut_out(&call)?, origin.regions.get());
        // SAFETY: this is the owner, with all stripes, and the elements are of the window's type.
        let number = unsafe { origin.own().attach(&locked, serial, memory)? };
        Ok(Region { number, len, rank: origin.rank(), window: origin.identity })
    }

    /// Removes attached memory from the window, and returns its elements. A later call on the
    /// region is an error.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::Error::InvalidArgument) unless this rank attached the region to
    /// this window, and has not yet detached it.
    #[doc(alias = "MPI_Win_detach")]
    #[track_caller]
    pub fn detach(&mut self, region: Region) -> Result<Vec<T>> {
        self.release_forgotten_guards();
        let (call, origin) = (Call::moving::<T>("detach"), &self.origin);
        origin.locate(&call, (origin.rank(), (Some(&region), Places::From(0))), 0)?;
        origin.quiesce(&call)?;
        // SAFETY: this is the owner, with all stripes, and no slot is in use.
        let memory = unsafe { origin.own().detach(&self.shut_out(&call)?, region.number) };
        let memory = memory.ok_or_else(|| not_attached(&call, origin.rank()))?;
        // SAFETY: only `attach` adds memory, and of this type.
        Ok(unsafe { memory.into_vec() })
    }

    /// Locks all stripes, once no transfer from another host holds a range of elements.
    fn shut_out(&self, call: &Call) -> Result<Locked<'_>> {
        let own = self.origin.own();
        let (stripes, has_failed) = (&own.words().stripes, || own.state().has_failed());
        let lock = || stripes.lock(Stripes::ALL, has_failed).filter(|_| !stripes.is_held());
        self.origin.retry(call, (self.origin.rank(), own), lock)
    }
}

fn whole(region: &Region) -> Wanted<'_> {
    Wanted { region: Some(region), range: 0..region.len, writes: false }
}

impl<T> std::fmt::Debug for Window<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (comm, len) = (&self.origin.comm, self.origin.own().len());
        write!(f, "Window({len} elements on rank {} of {})", comm.rank(), comm.size())
    }
}
