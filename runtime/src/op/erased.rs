//! An op as a table, so that the runtime is compiled once for all ops.
//!
//! Every kernel is entered from here, so this is where the float environment is set.

use super::parameters::op_at;
use super::scattered::Scattered;
use super::{Law, Laws, Op, unit};
use crate::element::{ElementType, Fingerprint, Reducible, in_default_environment};

/// [`Op::kernel`] with its types erased. `op` points to the op's parameters.
type Kernel = unsafe fn(op: *const u8, *mut u8, *const u8, *const u8, count: usize);

/// What the runtime needs to know of an op on one element type.
pub(crate) struct Reduction {
    pub element: &'static ElementType,
    /// Covers the op, the element, and the version of this crate, whose code they run.
    pub fingerprint: Fingerprint,
    /// The op's full path, for messages.
    pub name: fn() -> &'static str,
    /// What a collective may take for granted.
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
}

impl Reduction {
    pub const fn of<T: Reducible, O: Op<T>>() -> &'static Self {
        const TREE: Laws = Laws { associative: Law::Assumed, ..Laws::NONE };
        const VERSION: Fingerprint = Fingerprint::of(env!("CARGO_PKG_VERSION"));
        const {
            let _: O = unit();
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
            }
        }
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

    /// For work that makes many short calls: it looks at the float environment once.
    #[inline(always)]
    pub fn with_kernels(&self, work: impl FnOnce(Kernels<'_>)) {
        let work = move || work(Kernels(self));
        if self.floats { in_default_environment(work) } else { work() }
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
        std::ptr::dangling()
    }

    /// # Safety
    ///
    /// As for [`Op::kernel`].
    #[inline(always)]
    pub unsafe fn run(self, out: *mut u8, earlier: *const u8, later: *const u8, count: usize) {
        // SAFETY: the same contract, and the value is that of the kernel's op.
        unsafe { (self.0.kernel)(self.value(), out, earlier, later, count) }
    }

    /// The loops for places that lie apart, unless the kernel serves better.
    #[inline(always)]
    pub fn scattered(self) -> Option<Scattered> {
        self.0.scattered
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
