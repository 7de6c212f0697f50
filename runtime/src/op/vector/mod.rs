//! Vector code for the bodies that the compiler can't vectorise well: those with quad arithmetic,
//! and those on long arrays.
//!
//! The macro sees no types, so the code is built at an op's first use on each element type.
//!
//! | Pass | Makes |
//! |---|---|
//! | `outline` | The body as a tree, from the text that the macro wrote |
//! | `trace` | A `graph` with no control flow, by running the tree on unknown `value`s |
//! | `schedule` | A `program`: steps that each apply one of the `primitives` to a block of elements |
//!
//! A pass gives `None` for what it can't handle, and the op then keeps its scalar loop. So it does if
//! the program would be no faster. Every operation is pure and total, so a program may compute both
//! sides of a branch, and has the bits of `combine`.

mod arithmetic;
mod built_in;
mod compiled;
mod graph;
mod loops;
mod outline;
mod patterns;
mod primitives;
mod program;
mod schedule;
mod trace;
mod value;

use std::any::TypeId;
use std::sync::OnceLock;

pub use outline::{Item, Outline};

use super::Op;
use crate::element::{Kind, Level, Reducible, Shape};
use compiled::Compiled;
use graph::Graph;

/// On fewer elements than this, no vector gains anything.
const FEWEST_ELEMENTS: usize = 2;

/// From this many items, an array's vectors run along it, and not across elements.
const LONG_ARRAY: usize = 16;

/// From this size in bytes, the scalar loop spends much of its time on copying an element.
const LARGE_ELEMENT: usize = 256;

/// Whether it is worth looking for a program.
pub(super) const fn may_gain<T: Reducible, O: Op<T>>() -> bool {
    let large = size_of::<T>() >= LARGE_ELEMENT && has_long_array(T::SHAPE);
    O::OUTLINE.is_some()
        && (T::SHAPE.has_quad || large)
        && align_of::<T>() >= T::SHAPE.widest_scalar()
}

const fn has_long_array(shape: &Shape) -> bool {
    match shape.kind {
        Kind::Array { item, len } => len >= LONG_ARRAY || has_long_array(item),
        Kind::Struct(mut fields) => {
            while let [field, rest @ ..] = fields {
                if has_long_array(field.shape) {
                    return true;
                }
                fields = rest;
            }
            false
        }
        _ => false,
    }
}

/// Whether the op's kernel runs a program on long runs. For tests.
pub fn has_vector_code<T: Reducible, O: Op<T>>(_: O) -> bool {
    may_gain::<T, O>() && compiled::<T, O>().is_some()
}

/// Runs the op's program if it has one that suits the call, and returns whether it did.
///
/// # Safety
///
/// As for [`Op::kernel`], and the op [`may_gain`].
#[inline]
pub(super) unsafe fn run<T: Reducible, O: Op<T>>(
    out: *mut T,
    earlier: *const T,
    later: *const T,
    count: usize,
) -> bool {
    // The baseline's quad kernels are little faster than scalar code.
    if (count < FEWEST_ELEMENTS && const { !has_long_array(T::SHAPE) })
        || (T::SHAPE.has_quad && Level::current() == Level::Baseline)
    {
        return false;
    }
    // SAFETY: the program was built for this op and element.
    compiled::<T, O>()
        .is_some_and(|it| unsafe { it.run(out.cast(), earlier.cast(), later.cast(), count) })
}

/// An op on one element type.
struct Subject {
    id: TypeId,
    bucket: usize,
    element: &'static Shape,
    outline: Option<Outline>,
    built_in: built_in::Finder,
}

#[inline]
fn compiled<T: Reducible, O: Op<T>>() -> Option<&'static Compiled> {
    let subject = const {
        &Subject {
            id: TypeId::of::<(T, O)>(),
            bucket: O::FINGERPRINT.part(T::SHAPE.fingerprint).0 as usize % BUCKETS,
            element: T::SHAPE,
            outline: O::OUTLINE,
            built_in: built_in::find::<T, O>,
        }
    };
    subject.compiled()
}

const BUCKETS: usize = 64;

/// A link of a list that only grows. Rust has no static for each instance of a generic function.
struct Entry {
    id: TypeId,
    compiled: Option<Compiled>,
    next: OnceLock<Box<Entry>>,
}

impl Subject {
    fn compiled(&self) -> Option<&'static Compiled> {
        static CACHE: [OnceLock<Box<Entry>>; BUCKETS] = [const { OnceLock::new() }; BUCKETS];
        let mut link = &CACHE[self.bucket];
        loop {
            let entry = link.get_or_init(|| {
                Box::new(Entry { id: self.id, compiled: self.compile(), next: OnceLock::new() })
            });
            if entry.id == self.id {
                return entry.compiled.as_ref();
            }
            link = &entry.next;
        }
    }

    #[cold]
    fn compile(&self) -> Option<Compiled> {
        let mut graph = Graph::new(self.element, self.built_in);
        let operands = [0, 1].map(|position| graph.input(position, self.element));
        let result = trace::function(&mut graph, self.outline?, operands.into())?;
        let pieces = graph.pieces(&result, self.element)?;
        let program = schedule::elements(&graph, &pieces, self.element.size)?;
        let copies = if self.element.size < LARGE_ELEMENT { 1 } else { 3 };
        let scalar_cost = graph.scalar_cost + copies * primitives::stream_cost(self.element.size);
        (program.cost < scalar_cost).then(|| Compiled::new(program, graph.constants, scalar_cost))
    }
}
