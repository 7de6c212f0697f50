//! The one-sided route. A window holds a copy of the roots that have leaves, and the leaves' ranks work
//! on it in one fence epoch, whose order is the forest's: by rank, and then as issued.

use std::any::{Any, TypeId};
use std::cell::{OnceCell, RefCell};
use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::exchange::{Fetch, Goal};
use super::pattern::Pattern;
use super::side::{Edges, Source, Target};
use super::{Direction, StarForest};
use crate::buffer::{Payload, Selection, Sink, Slice, SliceMut};
use crate::check::Call;
use crate::element::{ElementType, any_value};
use crate::{Op, Reducible, Result, Window};

/// What the route keeps between calls.
#[derive(Default)]
pub(super) struct Windows {
    /// A `RootWindow<T>` for each element type and block size that has been used.
    by_type: RefCell<FxHashMap<(TypeId, usize), Box<dyn Any>>>,
    /// The roots that have leaves.
    used: OnceCell<Selection>,
}

struct RootWindow<T: Reducible> {
    window: Window<T>,
    /// What the leaves have read, packed.
    read: Vec<T>,
    accesses: Vec<Access>,
}

/// What this rank's leaves reach at one owner, counted in elements.
struct Access {
    owner: usize,
    /// In the owner's window.
    places: Selection,
    /// In a packed array of the leaves.
    packed: Range<usize>,
}

impl Pattern {
    fn used_roots(&self) -> Result<Selection> {
        let mut used =
            Vec::from_iter(self.roots.peers.iter().flat_map(|edges| edges.places.places()));
        used.sort_unstable();
        used.dedup();
        Selection::indexed(used)
    }

    fn accesses(&self, block_size: usize) -> Result<Vec<Access>> {
        let block = |at: usize| at * block_size..(at + 1) * block_size;
        let access = |(edges, named): (&Edges, &Selection)| {
            let places = match block_size {
                1 => named.clone(),
                _ => Selection::indexed(Vec::from_iter(named.places().flat_map(block)))?,
            };
            let packed = edges.range.start * block_size..edges.range.end * block_size;
            Ok(Access { owner: edges.rank, places, packed })
        };
        self.leaves.peers.iter().zip(&self.named).map(access).collect()
    }
}

/// Each access, with its part of a packed array of the leaves.
fn beside<'a, T>(
    accesses: &'a [Access],
    mut packed: &'a mut [T],
) -> impl Iterator<Item = (&'a Access, &'a mut [T])> {
    accesses.iter().map(move |access| {
        (access, packed.split_off_mut(..access.packed.len()).expect("it has a value for each edge"))
    })
}

fn copy(places: &Selection, from: Slice<'_>, to: SliceMut<'_>) -> Result<()> {
    Sink::selected(to, places, None).take(0, Payload::selected(from, places))
}

impl StarForest {
    fn used_roots(&self) -> Result<&Selection> {
        if let Some(used) = self.routes.windows.used.get() {
            return Ok(used);
        }
        let used = self.pattern.used_roots()?;
        Ok(self.routes.windows.used.get_or_init(|| used))
    }

    #[track_caller]
    pub(super) fn through_window<T: Reducible>(
        &self,
        call: &Call,
        direction: Direction,
        values: Slice<'_>,
        goal: Goal<'_>,
        op: impl Op<T>,
    ) -> Result<()> {
        // Origins choose their own ops in an epoch, so only this compares the ranks' calls.
        self.comm.meet(*call, self.signature())?;
        let (pattern, used) = (&*self.pattern, self.used_roots()?);
        let mut by_type = self.routes.windows.by_type.borrow_mut();
        let window = match by_type.entry((TypeId::of::<T>(), self.block_size)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(room) => {
                let (filler, size) = (any_value::<T>(), self.block_size);
                room.insert(Box::new(RootWindow {
                    window: self.comm.allocate_window(used.extent().end * size, filler)?,
                    read: vec![filler; pattern.leaves.edge_count() * size],
                    accesses: pattern.accesses(size)?,
                }))
            }
        };
        let RootWindow::<T> { window, read, accesses } =
            window.downcast_mut().expect("it was filed under its type");
        let block = values.element();
        let unpack = |read: &[T], to| pattern.leaves.unpack(Slice::new(read).in_blocks(block), to);
        let publish = |roots: Slice<'_>, window: &mut Window<T>| {
            copy(used, roots, SliceMut::new(&mut window.local_mut()?).in_blocks(block))
        };

        let (mut roots, fetched) = match (direction, goal) {
            (Direction::ToLeaves, Goal::Combine(leaves, op)) => {
                publish(values, window)?;
                window.fence(|epoch| {
                    beside(accesses, read)
                        .try_for_each(|(it, part)| epoch.get(part, it.owner, &it.places))
                })?;
                return unpack(read, Target::Placed(leaves, Some(op)));
            }
            (Direction::ToRoots, Goal::Combine(roots, _)) => (roots, None),
            (_, Goal::Fetch(Fetch { roots, fetched, .. })) => (roots, Some(fetched)),
        };
        let packed = pattern.leaves.pack(Source::Placed(values), &pattern.leaves.peers)?;
        let operands: &[T] = packed.slice().in_blocks(ElementType::of::<T>()).typed();
        publish(roots.shared(), window)?;
        window.fence(|epoch| {
            beside(accesses, read).try_for_each(|(Access { owner, places, packed }, before)| {
                let operands = &operands[packed.clone()];
                match fetched {
                    Some(_) => epoch.get_accumulate(operands, before, *owner, places, op),
                    None => epoch.accumulate_lent(operands, *owner, places, op),
                }
            })
        })?;
        copy(used, Slice::new(&window.local()?).in_blocks(block), roots.reborrow())?;
        fetched.map_or(Ok(()), |fetched| unpack(read, Target::Placed(fetched, None)))
    }
}
