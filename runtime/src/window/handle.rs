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

/// Memory that the ranks of a communicator open to each other's one-sided calls. It is made by
/// [`Comm::window`](crate::Comm::window), and each rank's part may have its own length.
///
/// Other ranks are reached only inside an epoch: [`fence`](Self::fence), [`lock`](Self::lock),
/// [`lock_all`](Self::lock_all) or [`start`](Self::start). A rank uses its own part through a guard,
/// such as [`local`](Self::local), or copies it with [`read`](Self::read).
///
/// Dropping a window never blocks. Its memory lives until every rank has dropped it.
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
    /// The number of this rank's elements, without any attached ones.
    pub fn len(&self) -> usize {
        self.origin.own().len()
    }

    /// Whether this rank has no elements, without any attached ones.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of elements of `rank`, without any attached ones.
    ///
    /// If the ranks' lengths differ, a rank on another host is asked for its length once.
    #[track_caller]
    pub fn len_of(&self, rank: usize) -> Result<usize> {
        self.origin.len_of(&Call::moving::<T>("len_of"), rank)
    }

    /// This rank's elements. Until the guard is dropped, calls that would change them wait.
    ///
    /// A rank may hold 16 guards on a window. One that it forgets lasts until its next epoch, or until
    /// it drops the window.
    #[track_caller]
    pub fn local(&self) -> Result<Local<'_, T>> {
        Local::new(self, Call::moving::<T>("local"), self.wanted(..))
    }

    /// This rank's elements, to change. Until the guard is dropped, all calls on them wait. It is an
    /// error if this rank holds another guard on them.
    #[track_caller]
    pub fn local_mut(&self) -> Result<LocalMut<'_, T>> {
        LocalMut::new(self, Call::moving::<T>("local_mut"), self.wanted(..))
    }

    /// As [`local`](Self::local), for some elements. Calls on the others go on.
    #[track_caller]
    pub fn local_range(&self, range: impl RangeBounds<usize>) -> Result<Local<'_, T>> {
        Local::new(self, Call::moving::<T>("local_range"), self.wanted(range))
    }

    /// As [`local_mut`](Self::local_mut), for some elements. Calls on the others go on.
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

    /// Copies some of this rank's own elements, each atomically. It needs no epoch and leaves no guard.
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

    /// Advances all pending work. A window has one copy of its memory, so there is nothing else to
    /// synchronise.
    #[doc(alias = "MPI_Win_sync")]
    pub fn sync(&self) -> Result<()> {
        self.origin.comm.engine.poll()
    }

    /// Adds memory to this rank's part of the window. Other ranks take no part in the call; they reach
    /// the memory once they have been sent its [`Region`].
    ///
    /// ```
    /// # reducible::threads(2, |world| {
    /// let mut window = world.window(Vec::new())?;
    /// let mine = window.attach(vec![0.0; 4])?;
    /// let first = world.broadcast_one(mine, 0)?;
    /// window.fence(|epoch| epoch.put(&[1.5], 0, (first, world.rank())))?;
    /// let values = window.detach(mine)?;
    /// assert!(world.rank() != 0 || values == [1.5, 1.5, 0.0, 0.0]);
    /// # Ok(()) }).unwrap();
    /// ```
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

    /// Takes attached memory back. A later call on it is an error.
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

    /// Takes all stripes, at a time when no other host holds a run.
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
