//! Call sites. A frame carries its site's number; a peer is told once what the number stands for.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::num::NonZeroU64;
use std::panic::Location;

use rustc_hash::FxHashMap;

use super::Signature;
use crate::element::{ElementType, Fingerprint, Reducible};
use crate::op::{Op, OpType, Reduction};
use crate::transport::Header;

/// Endings that name another form of the same routine, which may match it.
const FORMS: [&str; 3] = ["_in_place", "_one", "_vec"];
/// A description fits the smallest ring's frame.
const MAX_TEXT: usize = 1000;
const CACHED: usize = 64;

/// What the program called, and where.
#[derive(Clone, Copy)]
pub struct Call {
    pub(crate) name: &'static str,
    element: &'static ElementType,
    op: Option<&'static OpType>,
    /// The hash of the op's parameters, which the ranks of a collective compare.
    parameters: Option<NonZeroU64>,
    location: Option<&'static Location<'static>>,
}

impl Call {
    /// A call that moves elements of type `T`.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn moving<T: Reducible>(name: &'static str) -> Self {
        Self {
            name,
            element: ElementType::of::<T>(),
            op: None,
            parameters: None,
            location: Some(Location::caller()),
        }
    }

    /// A call that reduces with `O`.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn reducing<T: Reducible, O: Op<T>>(name: &'static str) -> Self {
        Self { op: Some(OpType::of::<T, O>()), ..Self::moving::<T>(name) }
    }

    /// A collective that reduces with `op`, and that op on whole rows.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn collective<T: Reducible, O: Op<T>>(
        name: &'static str,
        op: &O,
    ) -> (Self, Cow<'static, Reduction>) {
        let (mut call, op) = (Self::reducing::<T, O>(name), Reduction::by_rows(op));
        if const { size_of::<O::Parameters>() > 0 } {
            let hash = Fingerprint(0).bytes(op.parameters()).0;
            call.parameters = Some(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN));
        }
        (call, op)
    }

    /// `signature`, with any parameters of the op.
    #[inline(always)]
    pub(crate) fn sign(&self, signature: Signature) -> Signature {
        self.parameters.map_or(signature, |hash| signature.parameters(hash.get()))
    }

    /// A call with no elements of the user's.
    #[track_caller]
    #[inline(always)]
    pub(crate) fn bare(name: &'static str) -> Self {
        Self::moving::<[u8; 0]>(name)
    }

    /// A step that is the runtime's own.
    pub(crate) fn nowhere(name: &'static str) -> Self {
        Self { location: None, ..Self::bare(name) }
    }

    #[inline(always)]
    fn key(&self) -> [usize; 4] {
        let table = self
            .op
            .map_or(std::ptr::from_ref(self.element).addr(), |op| std::ptr::from_ref(op).addr());
        [
            self.location.map_or(0, |location| std::ptr::from_ref(location).addr()),
            table,
            self.name.as_ptr().addr(),
            self.name.len(),
        ]
    }

    fn describe(&self) -> Description {
        let routine = FORMS.iter().fold(self.name, |name, form| name.trim_end_matches(form));
        let element = self.element.shape.fingerprint;
        let routine = Fingerprint::of(routine).part(self.op.map_or(element, |op| op.fingerprint));
        let mut text = self.to_string();
        text.truncate(text.floor_char_boundary(MAX_TEXT));
        Description { routine, element, text }
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)?;
        if self.element.shape.fingerprint != <[u8; 0]>::SHAPE.fingerprint {
            write!(f, " of {}", without_paths((self.element.name)()))?;
        }
        if let Some(op) = self.op {
            write!(f, " with {}", without_paths((op.name)()))?;
        }
        self.location
            .map_or(Ok(()), |location| write!(f, " at {}:{}", location.file(), location.line()))
    }
}

/// Turns `a::Ordered<b::Sum>` into `Ordered<Sum>`.
pub(crate) fn without_paths(name: &str) -> impl std::fmt::Display {
    let in_path = |c: char| c.is_alphanumeric() || "_:{}".contains(c);
    let names =
        name.split_inclusive(move |c| !in_path(c)).filter_map(|path| path.rsplit("::").next());
    std::fmt::from_fn(move |f| names.clone().try_for_each(|name| f.write_str(name)))
}

/// What a peer needs to know of a site.
#[derive(Clone)]
pub(crate) struct Description {
    /// Covers the routine, the element and the op.
    pub routine: Fingerprint,
    pub element: Fingerprint,
    pub text: String,
}

impl Description {
    pub fn encode(&self) -> Vec<u8> {
        [&self.routine.0.to_le_bytes(), &self.element.0.to_le_bytes(), self.text.as_bytes()]
            .concat()
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (routine, rest) = bytes.split_first_chunk()?;
        let (element, text) = rest.split_first_chunk()?;
        Some(Self {
            routine: Fingerprint(u64::from_le_bytes(*routine)),
            element: Fingerprint(u64::from_le_bytes(*element)),
            text: String::from_utf8(text.to_vec()).ok()?,
        })
    }
}

/// A call that the engine has numbered.
#[derive(Clone, Copy)]
pub struct Site {
    pub(crate) number: u32,
    pub(crate) routine: Fingerprint,
}

impl Site {
    /// The header of a point-to-point message from here, whose sender is `rank` in its communicator.
    #[inline(always)]
    pub(crate) fn message_header(
        self,
        context: u32,
        rank: usize,
        tag: u64,
        count: usize,
    ) -> Header {
        Header { tag, count: count as u64, context, rank: rank as u32, site: self.number }
    }
}

/// This rank's sites.
#[derive(Default)]
pub(crate) struct Sites {
    numbers: RefCell<FxHashMap<[usize; 4], Site>>,
    descriptions: RefCell<Vec<Description>>,
}

impl Sites {
    pub fn description(&self, number: u32) -> std::cell::Ref<'_, Description> {
        std::cell::Ref::map(self.descriptions.borrow(), |all| &all[number as usize])
    }

    #[cold]
    pub fn look_up(&self, call: &Call) -> Site {
        *self.numbers.borrow_mut().entry(call.key()).or_insert_with(|| {
            let mut descriptions = self.descriptions.borrow_mut();
            let description = call.describe();
            let site = Site { number: descriptions.len() as u32, routine: description.routine };
            descriptions.push(description);
            site
        })
    }
}

/// The sites that one thread has lately called from.
pub(crate) struct SiteCache([Cell<([usize; 4], Site)>; CACHED]);

impl SiteCache {
    pub fn new() -> Self {
        let none = Site { number: 0, routine: Fingerprint(0) };
        Self(std::array::from_fn(|_| Cell::new(([0; 4], none))))
    }

    #[inline(always)]
    pub fn get(&self, call: &Call, look_up: impl FnOnce() -> Site) -> Site {
        let key = call.key();
        let entry = &self.0[(key[0] ^ key[1]) / 8 % CACHED];
        let (cached, site) = entry.get();
        if (0..4).all(|index| cached[index] == key[index]) {
            return site;
        }
        entry.set((key, look_up()));
        entry.get().1
    }
}
