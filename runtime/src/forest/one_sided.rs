//! The one-sided route. A window holds a copy of the roots that have leaves, and the leaves' ranks work
//! on it in one fence epoch, whose order is the forest's: by rank, and then as issued.

use std::any::{Any, TypeId};
use std::cell::{OnceCell, RefCell};
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::exchange::{Fetch, Goal};
use super::pattern::Pattern;
use super::side::{Source, Target};
use super::{Direction, StarForest};
use crate::buffer::{Payload, Selection, Sink, Slice, SliceMut};
use crate::check::Call;
use crate::{Op, Reducible, Result, Window};

/// What the route keeps between calls.
#[derive(Default)]
pub(super) struct Windows {
    /// A `RootWindow<T>` for each element type that has been used.
    by_type: RefCell<FxHashMap<TypeId, Box<dyn Any>>>,
    /// The roots that have leaves.
    used: OnceCell<Selection>,
}

struct RootWindow<T: Reducible> {
    window: Window<T>,
    /// What the leaves have read, packed.
    read: Vec<T>,
}

impl Pattern {
    fn used_roots(&self) -> Result<Selection> {
        let mut used =
            Vec::from_iter(self.roots.peers.iter().flat_map(|edges| edges.places.places()));
        used.sort_unstable();
        used.dedup();
        Selection::indexed(used)
    }

    /// Divides a packed array of the leaves by owner, beside each owner's rank and the roots named there.
    fn by_owner<'a, T>(
        &'a self,
        mut packed: &'a mut [T],
    ) -> impl Iterator<Item = (&'a mut [T], usize, &'a Selection)> {
        self.leaves.peers.iter().zip(&self.named).map(move |(edges, named)| {
            let part =
                packed.split_off_mut(..edges.range.len()).expect("it has a value for each edge");
            (part, edges.rank, named)
        })
    }
}

fn copy(places: &Selection, from: Slice<'_>, to: SliceMut<'_>) -> Result<()> {
    Sink::selected(to, places, None).take(0, Payload::selected(from, places))
}

impl StarForest {
    fn used_roots(&self) -> Result<&Selection> {
        if let Some(used) = self.windows.used.get() {
            return Ok(used);
        }
        let used = self.pattern.used_roots()?;
        Ok(self.windows.used.get_or_init(|| used))
    }

    #[track_caller]
    pub(super) fn through_window<T: Reducible>(
        &self,
        call: &Call,
        direction: Direction,
        values: &[T],
        goal: Goal<'_>,
        op: impl Op<T>,
    ) -> Result<()> {
        // Origins choose their own ops in an epoch, so only this compares the ranks' calls.
        self.comm.meet(*call, self.signature())?;
        let (pattern, used) = (&*self.pattern, self.used_roots()?);
        let mut by_type = self.windows.by_type.borrow_mut();
        let window = match by_type.entry(TypeId::of::<T>()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(room) => {
                let filler = crate::element::any_value::<T>();
                let window = self.comm.allocate_window(used.extent().end, filler)?;
                room.insert(Box::new(RootWindow {
                    window,
                    read: vec![filler; pattern.leaves.edge_count()],
                }))
            }
        };
        let RootWindow::<T> { window, read } =
            window.downcast_mut().expect("it was filed under its type");

        let (mut roots, fetched) = match (direction, goal) {
            (Direction::ToLeaves, Goal::Combine(leaves, op)) => {
                copy(used, Slice::new(values), SliceMut::new(&mut window.local_mut()?))?;
                window.fence(|epoch| {
                    pattern
                        .by_owner(read)
                        .try_for_each(|(part, owner, named)| epoch.get(part, owner, named))
                })?;
                return pattern.leaves.unpack(Slice::new(read), Target::Placed(leaves, Some(op)));
            }
            (Direction::ToRoots, Goal::Combine(roots, _)) => (roots, None),
            (_, Goal::Fetch(Fetch { roots, fetched, .. })) => (roots, Some(fetched)),
        };
        let packed =
            pattern.leaves.pack(Source::Placed(Slice::new(values)), &pattern.leaves.peers)?;
        let operands: &[T] = packed.slice().typed();
        copy(used, roots.shared(), SliceMut::new(&mut window.local_mut()?))?;
        window.fence(|epoch| {
            let parts = pattern.by_owner(read).zip(&pattern.leaves.peers);
            parts.into_iter().try_for_each(|((before, owner, named), edges)| {
                let operands = &operands[edges.range.clone()];
                match fetched {
                    Some(_) => epoch.get_accumulate(operands, before, owner, named, op),
                    None => epoch.accumulate_lent(operands, owner, named, op),
                }
            })
        })?;
        copy(used, Slice::new(&window.local()?), roots.reborrow())?;
        fetched.map_or(Ok(()), |fetched| {
            pattern.leaves.unpack(Slice::new(read), Target::Placed(fetched, None))
        })
    }
}
