//! A body as the macro hands it over: nested lists, and a table of what rustc resolved.

use std::any::TypeId;
use std::str::FromStr;

use super::primitives::Primitive;
use crate::element::{Reducible, Shape};
use crate::op::Op;
use crate::op::lang::{Element, Helper, Site};

/// The body of an op or a helper.
#[derive(Clone, Copy)]
pub struct Outline {
    /// Lists such as `(call add (local 0) (int 1))`.
    pub text: &'static str,
    /// What the text refers to by position.
    pub items: &'static [Item],
}

impl Outline {
    pub(crate) const NONE: Self = Self { text: "(?)", items: &[] };

    /// Whether `word` occurs here or in a callee. Constants are slow to evaluate, so it reads only the
    /// first few kilobytes.
    pub(super) const fn mentions(&self, word: &str) -> bool {
        self.search(word.as_bytes(), &mut 4096)
    }

    const fn search(&self, word: &[u8], budget: &mut usize) -> bool {
        let (mut rest, mut same) = (self.text.as_bytes(), 0);
        while let ([next, tail @ ..], 1..) = (rest, *budget) {
            same = if *next == word[same] { same + 1 } else { (*next == word[0]) as usize };
            if same == word.len() {
                return true;
            }
            (rest, *budget) = (tail, *budget - 1);
        }
        let mut items = self.items;
        while let ([Item(item), rest @ ..], 1..) = (items, *budget) {
            if matches!(item, Meaning::Body(callee) if callee.search(word, budget)) {
                return true;
            }
            items = rest;
        }
        false
    }
}

/// A constant, a type or a callee.
#[derive(Clone, Copy)]
pub struct Item(pub(super) Meaning);

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Constant(Constant),
    Type(TypeId),
    Body(Outline),
    /// An op with a kernel of its own.
    Kernel(Primitive),
    Unknown,
}

impl Item {
    /// A constant. Generic code can't hold a reference to one.
    pub const fn constant<T>(get: fn() -> Element<T>) -> Self {
        Self(Meaning::Constant(Constant::new(get)))
    }

    /// A type.
    pub const fn of_type<T: ?Sized + 'static>() -> Self {
        Self(Meaning::Type(TypeId::of::<T>()))
    }

    /// A helper.
    pub const fn helper<H: Helper>(_: &H) -> Self {
        Self(Meaning::Body(H::CHECKED.outline))
    }

    /// An op.
    pub const fn op<O: Op<T>, T: Reducible>(_: &Site<O, T>) -> Self {
        Self(match O::OUTLINE {
            Some(outline) => Meaning::Body(outline),
            // A program aligns its columns as their numbers need.
            None if size_of::<O>() == 0 && align_of::<T>() <= T::SHAPE.widest_scalar() => {
                Meaning::Kernel(Primitive::of_op(kernel::<T, O>, T::SHAPE, O::BATCHED))
            }
            None => Meaning::Unknown,
        })
    }
}

/// The op's kernel, in the form that a program calls.
///
/// # Safety
///
/// As for [`Op::kernel`].
pub(super) unsafe fn kernel<T: Reducible, O: Op<T>>(
    out: *mut u8,
    a: *const u8,
    b: *const u8,
    count: usize,
) {
    // SAFETY: the same contract.
    unsafe { crate::op::unit::<T, O>().kernel(out.cast(), a.cast(), b.cast(), count) }
}

/// A function that returns a constant, with its type erased.
#[derive(Clone, Copy)]
pub(super) struct Constant {
    get: fn(),
    write: unsafe fn(get: fn(), to: *mut u8) -> &'static Shape,
    pub size: usize,
}

impl Constant {
    const fn new<T>(get: fn() -> Element<T>) -> Self {
        unsafe fn write<T>(get: fn(), to: *mut u8) -> &'static Shape {
            // SAFETY: `new` erased this type, and the caller has room for a `T`.
            unsafe {
                let Element { value, shape } =
                    std::mem::transmute::<fn(), fn() -> Element<T>>(get)();
                to.cast::<T>().write_unaligned(value);
                shape
            }
        }
        // SAFETY: only `write` calls it, as the type that it has.
        let get = unsafe { std::mem::transmute::<fn() -> Element<T>, fn()>(get) };
        Self { get, write: write::<T>, size: size_of::<T>() }
    }

    /// Equal addresses mean equal constants.
    pub fn address(self) -> (usize, usize) {
        (self.get as usize, self.write as usize)
    }

    /// Writes the value, and returns its shape.
    ///
    /// # Safety
    ///
    /// `size` bytes are writable.
    pub unsafe fn write(self, to: *mut u8) -> &'static Shape {
        // SAFETY: the two functions were made for one type; the rest is the caller's promise.
        unsafe { (self.write)(self.get, to) }
    }
}

/// A list, or a word, which has no parts.
pub(super) struct Tree {
    pub tag: &'static str,
    pub parts: Vec<Tree>,
}

impl Tree {
    pub fn parse(text: &'static str) -> Option<Self> {
        let mut open = vec![Self { tag: "", parts: Vec::new() }];
        for word in text.split(' ') {
            let name = word.trim_end_matches(')');
            match name.strip_prefix('(') {
                Some(tag) => open.push(Self { tag, parts: Vec::new() }),
                None => open.last_mut()?.parts.push(Self { tag: name, parts: Vec::new() }),
            }
            for _ in name.len()..word.len() {
                let closed = open.pop()?;
                open.last_mut()?.parts.push(closed);
            }
        }
        open.pop()?.parts.pop()
    }

    pub fn form(&self) -> (&'static str, &[Self]) {
        (self.tag, &self.parts)
    }

    pub fn word<T: FromStr>(&self) -> Option<T> {
        self.tag.parse().ok()
    }
}
