//! Guards, through which a rank uses its own memory as a slice.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;

use super::Window;
use super::origin::{Origin, not_attached};
use super::place::{Places, Region};
use super::stripes::{GUARDS, HOLD, OWNERS, Waiting, ones};
use crate::buffer::{Data, DataMut, Parts, PartsMut, Spare};
use crate::check::Call;
use crate::error::error;
use crate::progress::Holding;
use crate::{Error, Result};

/// The guards that a rank holds on its memory, by slot.
#[derive(Default)]
pub struct Guards {
    slots: Cell<u32>,
    calls: RefCell<[Option<(Call, Holding)>; GUARDS]>,
}

/// Releases its slot when dropped.
struct Kept<'a>(&'a Origin, usize);

impl Drop for Kept<'_> {
    fn drop(&mut self) {
        // SAFETY: the guard that owns this is being dropped, and its references borrow it.
        unsafe { self.0.release_guards(1 << self.1) }
    }
}

/// Which elements to guard.
pub struct Wanted<'a> {
    pub region: Option<&'a Region>,
    pub range: Range<usize>,
    pub writes: bool,
}

impl Origin {
    /// Gives the start of the elements, and what keeps them.
    fn guard(&self, call: Call, wanted: &Wanted<'_>) -> Result<(*mut u8, Kept<'_>)> {
        let (Wanted { region, range, writes }, own, rank) = (wanted, self.own(), self.rank());
        if range.start > range.end {
            return Err(error!(InvalidArgument, "{call}: the range {range:?} runs backwards"));
        }
        let spot = self.locate(&call, (rank, (*region, Places::From(range.start))), range.len())?;
        let (footprint, stripes) = (spot.footprint(0..range.len(), *writes), &own.words().stripes);
        // SAFETY: this is the owner. It detaches nothing while a guard borrows the window.
        let start = unsafe { own.find(spot.region, range.end) };
        let start = start.ok_or_else(|| not_attached(&call, rank))?;
        if let Some(slot) = stripes.barring(&footprint, OWNERS) {
            return Err(self.guarded_by(&call, slot));
        }
        let Some(slot) = ones((!self.guards.slots.get() & OWNERS).into()).next() else {
            return Err(error!(Limit, "{call}: a rank holds at most {GUARDS} guards on a window"));
        };
        self.keep_moving()?;
        self.quiesce(&call)?;
        self.wait(&call, &mut || stripes.is_owed_nothing())?;
        let mut waiting = Waiting::default();
        self.retry(&call, (rank, own), || own.try_enter(&footprint, 1 << HOLD, &mut waiting))?
            .keep(slot, &footprint);
        self.guards.slots.set(self.guards.slots.get() | 1 << slot);
        self.guards.calls.borrow_mut()[slot] =
            Some((call, Holding::new(&self.comm.engine, call, None)));
        Ok((start.wrapping_add(range.start * self.state().element().size), Kept(self, slot)))
    }

    #[cold]
    pub fn guarded_by(&self, call: &Call, slot: usize) -> Error {
        let calls = self.guards.calls.borrow();
        let (held, _) = calls[slot].as_ref().expect("a slot in use has its call");
        error!(InvalidArgument, "{call}: this rank holds a guard on those elements, from {held}")
    }

    /// # Safety
    ///
    /// The guards of these slots are never used again.
    unsafe fn release_guards(&self, slots: u32) {
        self.guards.slots.set(self.guards.slots.get() & !slots);
        ones(slots.into()).for_each(|slot| self.guards.calls.borrow_mut()[slot] = None);
        // SAFETY: the caller's promise.
        unsafe { self.own().release(slots) }
    }

    #[inline]
    pub fn release_forgotten_guards(&mut self) {
        if let slots @ 1.. = self.guards.slots.get() {
            // SAFETY: every guard borrows this, so none is alive.
            unsafe { self.release_guards(slots) }
        }
    }
}

/// A guard from [`Window::local`], which derefs to a slice of this rank's elements. Other ranks can
/// still read them, but a call that would change one waits until the guard is dropped.
pub struct Local<'a, T> {
    elements: NonNull<[T]>,
    _kept: Kept<'a>,
}

/// A guard from [`Window::local_mut`], which derefs to a mutable slice of this rank's elements. Any
/// other rank's call on one of them waits until the guard is dropped.
pub struct LocalMut<'a, T>(Local<'a, T>, PhantomData<&'a mut [T]>);

impl<'a, T> Local<'a, T> {
    pub(super) fn new(window: &'a Window<T>, call: Call, wanted: Wanted<'_>) -> Result<Self> {
        let (start, kept) = window.origin().guard(call, &wanted)?;
        let start = NonNull::new(start.cast()).expect("a region has an address");
        Ok(Self { elements: NonNull::slice_from_raw_parts(start, wanted.range.len()), _kept: kept })
    }
}

impl<'a, T> LocalMut<'a, T> {
    pub(super) fn new(window: &'a Window<T>, call: Call, wanted: Wanted<'_>) -> Result<Self> {
        Ok(Self(Local::new(window, call, Wanted { writes: true, ..wanted })?, PhantomData))
    }
}

impl<T> Deref for Local<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: they are values in a region that stays attached, and the slot bars all writers.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> Deref for LocalMut<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for LocalMut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `Local`, and the slot bars all readers too.
        unsafe { self.0.elements.as_mut() }
    }
}

macro_rules! like_a_slice {
    ($($guard:ident),*) => {$(
        impl<T> Data<T> for $guard<'_, T> {
            #[inline]
            fn parts<'a>(&'a self, _: &'a mut Spare) -> Parts<'a, T> {
                Parts::new(self, None)
            }
        }

        impl<T> AsRef<[T]> for $guard<'_, T> {
            fn as_ref(&self) -> &[T] {
                self
            }
        }

        impl<T: std::fmt::Debug> std::fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self[..].fmt(f)
            }
        }
    )*};
}

like_a_slice!(Local, LocalMut);

impl<T> DataMut<T> for LocalMut<'_, T> {
    #[inline]
    fn parts_mut<'a>(&'a mut self, _: &'a mut Spare) -> PartsMut<'a, T> {
        PartsMut::new(self, None)
    }
}

impl<T> AsMut<[T]> for LocalMut<'_, T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}
