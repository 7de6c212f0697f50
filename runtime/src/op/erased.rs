//! A type-erased op: its properties and a table of functions. The runtime uses these, so it is
//! compiled once for all ops.
//!
//! Every kernel is entered from here, so this is where the float environment is set.

use std::borrow::Cow;
use std::fmt::Display;

use super::parameters::{ParameterBytes, op_at};
use super::rows::{MAX_WIDTH, is_whole_rows};
use super::scattered::Scattered;
use super::{Law, Laws, Op, derive_checks};
use crate::Result;
use crate::element::{ElementType, Fingerprint, Reducible, in_default_environment};
use crate::error::error;

/// [`Op::kernel`] with its types erased. `op` points to the op's parameters.
type Kernel = unsafe fn(op: *const u8, *mut u8, *const u8, *const u8, count: usize);

/// What the runtime needs to know of an op's type, on one element type.
pub(crate) struct OpType {
    pub element: &'static ElementType,
    /// Covers the op, the element, and the version of this crate, whose code they run.
    pub fingerprint: Fingerprint,
    /// The op's full path, for messages.
    pub name: fn() -> &'static str,
    /// The laws by which a collective may regroup operands.
    pub laws: Laws,
    /// See [`Op::TREE`].
    pub tree: bool,
    /// See [`Op::COSTLY`].
    pub costly: bool,
    /// See [`Op::BATCHED`].
    pub batched: bool,
    floats: bool,
    kernel: Kernel,
    scattered: Option<Scattered>,
    /// Rebuilds the op from the bytes of its [`parameters`](Reduction::parameters). It returns
    /// `None` if they are not valid.
    pub with_parameters: fn(&[u8]) -> Option<Cow<'static, Reduction>>,
}

impl OpType {
    pub const fn of<T: Reducible, O: Op<T>>() -> &'static Self {
        const TREE: Laws = Laws { associative: Law::Assumed, ..Laws::NONE };
        const VERSION: Fingerprint = Fingerprint::of(env!("CARGO_PKG_VERSION"));
        const {
            &Self {
                element: ElementType::of::<T>(),
                fingerprint: VERSION.part(O::FINGERPRINT).part(T::SHAPE.fingerprint),
                name: std::any::type_name::<O>,
                laws: if O::TREE { TREE } else { O::LAWS },
                tree: O::TREE,
                costly: O::COSTLY,
                batched: O::BATCHED,
                floats: O::FLOATS,
                kernel: kernel::<T, O>,
                scattered: Scattered::of::<T, O>(),
                with_parameters: Reduction::decode::<T, O>,
            }
        }
    }
}

/// An op's value, on one element type.
#[derive(Clone)]
pub(crate) struct Reduction {
    op: &'static OpType,
    /// A value of the parameters of `op`.
    parameters: ParameterBytes,
    /// The elements that the op takes together. Whoever cuts a buffer keeps them together.
    pub width: usize,
    /// The element type of `op`, or a [block](ElementType::block) of such elements.
    pub element: &'static ElementType,
    /// How many of the op's own elements `element` holds.
    block: usize,
}

impl std::ops::Deref for Reduction {
    type Target = OpType;

    #[inline(always)]
    fn deref(&self) -> &OpType {
        self.op
    }
}

impl Reduction {
    /// An op that has no parameters.
    pub const fn of<T: Reducible, O: Op<T>>() -> &'static Self {
        const { derive_checks::has_no_parameters::<O>() };
        Self::without_parameters::<T, O>()
    }

    const fn without_parameters<T: Reducible, O: Op<T>>() -> &'static Self {
        const { &Self::with(OpType::of::<T, O>(), ParameterBytes::NONE, 1) }
    }

    /// Any op. One with no parameters costs nothing.
    #[inline(always)]
    pub fn new<T: Reducible, O: Op<T>>(op: &O) -> Cow<'static, Self> {
        if const { size_of::<O::Parameters>() == 0 } {
            return Cow::Borrowed(Self::without_parameters::<T, O>());
        }
        let parameters = ParameterBytes::of(&op.parameters());
        Cow::Owned(Self::with(OpType::of::<T, O>(), parameters, op.row_width()))
    }

    #[inline(always)]
    const fn with(op: &'static OpType, parameters: ParameterBytes, width: usize) -> Self {
        Self { op, parameters, width, element: op.element, block: 1 }
    }

    /// The op with each row as one element, which no algorithm can split. [`count_of`](Self::count_of)
    /// refuses a width that is not allowed.
    #[inline(always)]
    pub fn by_rows<T: Reducible, O: Op<T>>(op: &O) -> Cow<'static, Self> {
        match Self::new(op) {
            op if O::HAS_ROWS && is_whole_rows(0, op.width) => Cow::Owned(op.on_blocks(op.width)),
            op => op,
        }
    }

    /// The same op, on blocks of `len` elements, which are whole rows.
    pub fn on_blocks(&self, len: usize) -> Self {
        assert!(self.block == 1 && is_whole_rows(len, self.width));
        let element = if len == 1 { self.element } else { self.element.block(len) };
        Self { element, width: 1, block: len, ..self.clone() }
    }

    /// Converts a count of the user's elements to a count of [`element`](Self::element)s, which may
    /// be blocks.
    #[inline(always)]
    pub fn count_of(&self, call: &impl Display, count: usize) -> Result<usize> {
        match self.block * self.width {
            1 => Ok(count),
            row if is_whole_rows(count, row) => Ok(count / row),
            row => Err(broken_row(call, count, row)),
        }
    }

    fn decode<T: Reducible, O: Op<T>>(bytes: &[u8]) -> Option<Cow<'static, Self>> {
        if const { size_of::<O::Parameters>() == 0 } {
            return Some(Cow::Borrowed(Self::without_parameters::<T, O>()));
        }
        // SAFETY: the bytes are a value of the parameters.
        let op = unsafe { op_at::<O>(ParameterBytes::checked::<O::Parameters>(bytes)?.start()) };
        Some(Self::new(&op))
    }

    /// The bytes of the parameters, and of any width. Their padding is zeroed.
    #[inline(always)]
    pub fn parameters(&self) -> &[u8] {
        self.parameters.bytes()
    }

    /// Whether the two surely compute the same.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.op, other.op)
            && (&self.parameters, self.block) == (&other.parameters, other.block)
    }

    /// Checks that `count` elements are whole rows.
    #[inline(always)]
    pub fn check_rows(&self, call: &impl Display, count: usize) -> Result<()> {
        self.count_of(call, count).map(drop)
    }

    /// Rounds a count of the user's elements down to whole blocks.
    #[inline(always)]
    pub fn whole_blocks(&self, count: usize) -> usize {
        if self.block == 1 { count } else { count - count % self.block }
    }

    /// Rounds `count` down to whole rows, but not below one row.
    #[inline(always)]
    pub fn whole_rows(&self, count: usize) -> usize {
        if self.width == 1 { count.max(1) } else { (count / self.width).max(1) * self.width }
    }

    /// Computes `out[i] = op(earlier[i], later[i])`.
    ///
    /// # Safety
    ///
    /// As for [`Op::kernel`].
    #[inline(always)]
    pub unsafe fn run(&self, out: *mut u8, earlier: *const u8, later: *const u8, count: usize) {
        // SAFETY: the same contract.
        self.with_kernels(move |kernels| unsafe { kernels.run(out, earlier, later, count) });
    }

    /// Runs `work`, which makes many short kernel calls, with a single check of the float
    /// environment.
    #[inline(always)]
    pub fn with_kernels(&self, work: impl FnOnce(Kernels<'_>)) {
        let work = move || work(Kernels(self));
        if self.floats { in_default_environment(work) } else { work() }
    }
}

#[cold]
fn broken_row(call: &dyn Display, count: usize, width: usize) -> crate::Error {
    match width {
        1..=MAX_WIDTH => {
            error!(
                InvalidArgument,
                "{call}: {count} elements are no whole number of rows of {width}"
            )
        }
        _ => error!(InvalidArgument, "{call}: a row has 1 to 2^31 elements, not {width}"),
    }
}

/// An op's kernels, while the thread has the float environment that they need.
#[derive(Clone, Copy)]
pub(crate) struct Kernels<'a>(&'a Reduction);

impl std::ops::Deref for Kernels<'_> {
    type Target = Reduction;

    fn deref(&self) -> &Reduction {
        self.0
    }
}

impl Kernels<'_> {
    #[inline(always)]
    pub(super) fn value(self) -> *const u8 {
        self.0.parameters.start()
    }

    /// # Safety
    ///
    /// As for [`Op::kernel`].
    #[inline(always)]
    pub unsafe fn run(self, out: *mut u8, earlier: *const u8, later: *const u8, count: usize) {
        // SAFETY: the same contract, and the value is that of the kernel's op.
        unsafe { (self.0.op.kernel)(self.value(), out, earlier, later, count * self.block) }
    }

    /// The loops for non-contiguous targets, unless calling the kernel is faster.
    #[inline(always)]
    pub fn scattered(self) -> Option<Scattered> {
        self.0.op.scattered.filter(|_| self.block == 1)
    }
}

/// [`Reduction::run`] for a caller that has the types, and wants the kernel inlined.
///
/// # Safety
///
/// As for [`Op::kernel`].
#[inline(always)]
pub(crate) unsafe fn run<T: Reducible, O: Op<T>>(
    op: &O,
    out: *mut T,
    earlier: *const T,
    later: *const T,
    count: usize,
) {
    // SAFETY: the same contract.
    let work = move || unsafe { op.kernel(out, earlier, later, count) };
    if O::FLOATS { in_default_environment(work) } else { work() }
}

/// # Safety
///
/// As for [`Op::kernel`], and `op` points to the parameters of an `O`.
#[inline]
pub(super) unsafe fn kernel<T: Reducible, O: Op<T>>(
    op: *const u8,
    out: *mut u8,
    earlier: *const u8,
    later: *const u8,
    count: usize,
) {
    // SAFETY: the same contract.
    unsafe { op_at::<O>(op).kernel(out.cast(), earlier.cast(), later.cast(), count) }
}
