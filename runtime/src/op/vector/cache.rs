//! Builds each op's program once for the process. Rust has no static for each instance of a generic
//! function, so the programs are kept in one table, which only grows and is read without a lock.

use std::any::TypeId;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::built_in::BuiltIns;
use super::compiled::{Compiled, PARAMETERS};
use super::graph::Graph;
use super::outline::Outline;
use super::primitives::stream_cost;
use super::{LARGE_ELEMENT, schedule, trace};
use crate::element::{Kind, Reducible, Shape};
use crate::op::Op;

const BUCKETS: usize = 256;

/// The most programs for rows, each of which has one width. This bounds the memory of a process whose
/// widths keep changing; the later ones get the scalar loop.
const MOST_ROW_PROGRAMS: usize = 256;

static TABLE: [OnceLock<Box<Entry>>; BUCKETS] = [const { OnceLock::new() }; BUCKETS];
static ROW_PROGRAMS: AtomicUsize = AtomicUsize::new(0);

struct Entry {
    id: TypeId,
    width: Option<usize>,
    compiled: Option<Compiled>,
    next: OnceLock<Box<Entry>>,
}

/// An op on one element type.
pub struct Subject {
    id: TypeId,
    hash: usize,
    element: &'static Shape,
    /// A list of pairs, each of a parameter and the rest.
    parameters: &'static Shape,
    outline: Option<Outline>,
    built_ins: BuiltIns,
}

impl Subject {
    #[inline(always)]
    pub fn of<T: Reducible, O: Op<T>>() -> &'static Self {
        const {
            let is_aligned = align_of::<O::Parameters>() >= O::Parameters::SHAPE.widest_scalar();
            &Self {
                id: TypeId::of::<(T, O)>(),
                hash: O::FINGERPRINT.part(T::SHAPE.fingerprint).0 as usize,
                element: T::SHAPE,
                parameters: O::Parameters::SHAPE,
                outline: if is_aligned { O::OUTLINE } else { None },
                built_ins: BuiltIns::of(T::SHAPE, O::OUTLINE),
            }
        }
    }

    /// The program, if there is one. With a width, the element is an array that takes that length.
    #[inline]
    pub fn compiled(&self, width: Option<usize>) -> Option<&'static Compiled> {
        let mut link = &TABLE[self.hash.wrapping_add(width.unwrap_or(0)) % BUCKETS];
        loop {
            let entry = link.get().map(Box::as_ref).or_else(|| self.add(link, width))?;
            if entry.id == self.id && entry.width == width {
                return entry.compiled.as_ref();
            }
            link = &entry.next;
        }
    }

    /// Fills the link, unless another thread does so first.
    #[cold]
    fn add(
        &self,
        link: &'static OnceLock<Box<Entry>>,
        width: Option<usize>,
    ) -> Option<&'static Entry> {
        if width.is_some() && ROW_PROGRAMS.load(Relaxed) >= MOST_ROW_PROGRAMS {
            return None;
        }
        Some(link.get_or_init(|| {
            ROW_PROGRAMS.fetch_add(width.is_some().into(), Relaxed);
            Box::new(Entry {
                id: self.id,
                width,
                compiled: self.compile(width),
                next: OnceLock::new(),
            })
        }))
    }

    fn compile(&self, width: Option<usize>) -> Option<Compiled> {
        let mut graph = Graph::new(self.element, self.built_ins);
        let element = match (width, &self.element.kind) {
            (Some(width), Kind::Array { item, .. }) => graph.array_shape(item, width),
            _ => self.element,
        };
        let mut arguments = vec![graph.input(0, element), graph.input(1, element)];
        let mut rest = graph.input(PARAMETERS, self.parameters);
        while let Some(parameter) = graph.field(&rest, "0") {
            arguments.push(parameter);
            rest = graph.field(&rest, "1")?;
        }
        let result = trace::function(&mut graph, self.outline?, arguments)?;
        let pieces = graph.pieces(&result, element)?;
        let program = schedule::elements(&graph, &pieces, element.size)?;
        let copies = if element.size < LARGE_ELEMENT || width.is_some() { 1 } else { 3 };
        let scalar_cost = graph.scalar_cost + copies * stream_cost(element.size);
        (program.cost < scalar_cost).then(|| Compiled::new(program, graph.constants, scalar_cost))
    }
}
