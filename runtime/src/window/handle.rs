//! The window as users hold it: its own memory, and memory attached later.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use super::access::{Action, Operand};
use super::fence::Stage;
use super::gate::{Entered, Stripes};
use super::guard::Wanted;
use super::memory::Memory;
use super::origin::{Origin, not_attached};
use super::place::Places;
use super::{Local, LocalMut, Place, Region};
use crate::buffer::DataMut;
use crate::check::Call;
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
    pub(super) origin: Origin,
    pub(super) staged: RefCell<Stage<T>>,
    pub(super) element: PhantomData<fn(T) -> T>,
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
    #[track_caller]
    pub fn len_of(&self, rank: usize) -> Result<usize> {
        self.origin.check_rank(&Call::moving::<T>("len_of"), rank)?;
        Ok(self.origin.len_of(rank))
    }

    /// This rank's elements. Until the guard is dropped, calls that would change them wait.
    ///
    /// A rank may hold 16 guards on a window. One that it forgets lasts until its next epoch, or until
    /// it drops the window.
    #[track_caller]
    pub fn local(&self) -> Result<Local<'_, T>> {
        Local::new(&self.origin, Call::moving::<T>("local"), self.wanted(..))
    }

    /// This rank's elements, to change. Until the guard is dropped, all calls on them wait. It is an
    /// error if this rank holds another guard on them.
    #[track_caller]
    pub fn local_mut(&self) -> Result<LocalMut<'_, T>> {
        LocalMut::new(&self.origin, Call::moving::<T>("local_mut"), self.wanted(..))
    }

    /// As [`local`](Self::local), for some elements. Calls on the others go on.
    #[track_caller]
    pub fn local_range(&self, range: impl RangeBounds<usize>) -> Result<Local<'_, T>> {
        Local::new(&self.origin, Call::moving::<T>("local_range"), self.wanted(range))
    }

    /// As [`local_mut`](Self::local_mut), for some elements. Calls on the others go on.
    #[track_caller]
    pub fn local_range_mut(&self, range: impl RangeBounds<usize>) -> Result<LocalMut<'_, T>> {
        LocalMut::new(&self.origin, Call::moving::<T>("local_range_mut"), self.wanted(range))
    }

    /// As [`local`](Self::local), for memory that this rank has attached.
    #[track_caller]
    pub fn local_region(&self, region: Region) -> Result<Local<'_, T>> {
        Local::new(&self.origin, Call::moving::<T>("local_region"), whole(&region))
    }

    /// As [`local_mut`](Self::local_mut), for memory that this rank has attached.
    #[track_caller]
    pub fn local_region_mut(&self, region: Region) -> Result<LocalMut<'_, T>> {
        LocalMut::new(&self.origin, Call::moving::<T>("local_region_mut"), whole(&region))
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
        let buffers = (Operand::NONE, Operand::results(&call, buffer.parts_mut())?);
        let access = origin.access(&call, Action::Get, buffers, origin.rank, at.parts())?;
        origin.check_unguarded(&call, &access)?;
        origin.keep_moving()?;
        origin.settle(&call)?;
        origin.begin(&call, &access).map(drop)
    }

    /// Advances all pending work. A window has one copy of its memory, so there is nothing else to
    /// synchronise.
    #[doc(alias = "MPI_Win_sync")]
    pub fn sync(&self) -> Result<()> {
        self.origin.engine.poll()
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
        let memory = Memory::adopt(&call, &origin.shared.host, values)?;
        let number = origin.regions.get() + 1;
        origin.regions.set(number);
        // SAFETY: this is the owner, with all stripes, and the numbers only grow.
        unsafe { origin.own().attach(&self.shut_out(&call)?, number, memory)? };
        Ok(Region { number, len, rank: origin.rank, window: origin.id })
    }

    /// Takes attached memory back. A later call on it is an error.
    #[doc(alias = "MPI_Win_detach")]
    #[track_caller]
    pub fn detach(&mut self, region: Region) -> Result<Vec<T>> {
        let (call, origin) = (Call::moving::<T>("detach"), &self.origin);
        origin.locate(&call, origin.rank, (Some(&region), Places::From(0)), 0)?;
        origin.release_forgotten_guards();
        origin.settle(&call)?;
        // SAFETY: this is the owner, with all stripes and no guard.
        let memory = unsafe { origin.own().detach(&self.shut_out(&call)?, region.number) };
        let memory = memory.ok_or_else(|| not_attached(&call, origin.rank))?;
        // SAFETY: only `attach` adds memory, and of this type.
        Ok(unsafe { memory.into_vec() })
    }

    fn shut_out(&self, call: &Call) -> Result<Entered<'_>> {
        let pane = self.origin.own();
        let lock = || pane.words().gate.lock(Stripes::ALL, || pane.shared.has_failed());
        self.origin.retry(call, pane, lock)
    }
}

fn whole(region: &Region) -> Wanted<'_> {
    Wanted { region: Some(region), range: 0..region.len, writes: false }
}

impl<T> std::fmt::Debug for Window<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Origin { rank, peers, .. } = &self.origin;
        let len = self.origin.own().len();
        write!(f, "Window({len} elements on rank {rank} of {})", peers.len())
    }
}
