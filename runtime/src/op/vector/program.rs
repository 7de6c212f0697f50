//! Runs a program: each step in turn on a block of elements, through columns that stay in the cache.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::primitives::{Cost, Kernel};
use crate::element::quad::slices::{Column, ColumnKernel, Columns};

/// The most inputs of a program.
pub const MOST_INPUTS: usize = 30;

/// The scratch bytes that a call finds on its stack.
const STACK_BYTES: usize = 16 << 10;

/// From this size in bytes, a value is worth a kernel call of its own, which spares gathering it.
pub const LARGE_VALUE: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Base {
    Out,
    Input(usize),
    /// Scratch memory. Until that is laid out, each column has a number of its own.
    Scratch(usize),
}

/// Where a program finds one value for each element.
#[derive(Clone, Copy, PartialEq)]
pub struct View {
    pub base: Base,
    pub offset: usize,
    pub stride: usize,
    pub size: usize,
}

#[derive(Clone)]
pub enum Action {
    Copy,
    /// The second operand where the first is true, and else the third.
    Select,
    /// Needs contiguous columns, unless its values are large.
    Kernel(Kernel),
    Loop(ColumnKernel),
    /// Runs a program along each element's arrays.
    Map(Arc<Program>),
}

pub struct Step {
    pub action: Action,
    pub out: View,
    pub operands: Vec<View>,
    /// Its result is the same in every block, so only the first runs it.
    pub once: bool,
}

pub struct Program {
    pub steps: Vec<Step>,
    /// The bytes from one element to the next in each input, or zero if all elements share it.
    pub strides: Vec<usize>,
    /// The size of an element of the output.
    pub size: usize,
    /// The most elements in a block.
    pub block: usize,
    /// The scratch bytes of its own, after which lie those of the programs that it runs.
    pub own_scratch: usize,
    pub all_scratch: usize,
    pub cost: Cost,
}

/// Where one block lies.
struct Block<'a> {
    out: *mut u8,
    inputs: &'a [*mut u8],
    scratch: *mut u8,
    first: usize,
}

impl Block<'_> {
    #[inline(always)]
    fn column(&self, &View { base, offset, stride, .. }: &View) -> Column {
        let (start, first) = match base {
            Base::Scratch(_) => (self.scratch, 0),
            Base::Input(input) => (self.inputs[input], self.first),
            Base::Out => (self.out, self.first),
        };
        Column { start: start.wrapping_add(offset + first * stride), stride }
    }
}

impl Program {
    /// # Safety
    ///
    /// The inputs and `out` hold `count` aligned elements. `out` overlaps no input, but it may be any
    /// that has its stride. `scratch` has room for `all_scratch` bytes, and is aligned as a quad.
    unsafe fn run(&self, out: *mut u8, inputs: &[*mut u8], scratch: *mut u8, count: usize) {
        let mut block = Block { out, inputs, scratch, first: 0 };
        while block.first < count {
            let len = self.block.min(count - block.first);
            for step in self.steps.iter().filter(|step| !step.once || block.first == 0) {
                let mut columns = [block.column(&step.out); 4];
                let mut last = columns[0];
                for (at, column) in columns[1..].iter_mut().enumerate() {
                    last = step.operands.get(at).map_or(last, |view| block.column(view));
                    *column = last;
                }
                // SAFETY: the schedule gives each step columns of the types that it takes, writes a
                // column before it is read, and overwrites no input that is yet to be read.
                unsafe {
                    match &step.action {
                        Action::Loop(function) => function(&columns, len),
                        Action::Copy => copy(&columns, step.out.size, len),
                        Action::Select => select(&columns, step.out.size, len),
                        Action::Kernel(kernel) => call(*kernel, &columns, step.out.size, len),
                        Action::Map(program) => program.map(step, &block, self.own_scratch, len),
                    }
                }
            }
            block.first += len;
        }
    }

    /// # Safety
    ///
    /// As for [`Self::run`].
    #[inline(never)]
    pub unsafe fn run_with_scratch(&self, out: *mut u8, inputs: &[*mut u8], count: usize) {
        #[repr(align(64))]
        struct Line(#[expect(dead_code)] [u8; 64]);

        let mut stack = MaybeUninit::<[Line; STACK_BYTES / size_of::<Line>()]>::uninit();
        let mut heap = Vec::<Line>::new();
        let scratch = if self.all_scratch <= STACK_BYTES {
            stack.as_mut_ptr().cast()
        } else {
            heap.reserve_exact(self.all_scratch.div_ceil(size_of::<Line>()));
            heap.as_mut_ptr().cast()
        };
        // SAFETY: the caller's promise.
        unsafe { self.run(out, inputs, scratch, count) }
    }

    /// Runs along each of the step's first `count` arrays, in the scratch memory after `used` bytes.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`], for each of those.
    #[inline(never)]
    unsafe fn map(&self, step: &Step, block: &Block, used: usize, count: usize) {
        let (out, len) = (block.column(&step.out), step.out.size / self.size);
        let (calls, len) = if self.is_end_to_end(step) { (1, count * len) } else { (count, len) };
        let mut inputs = [out.start; MOST_INPUTS];
        for index in 0..calls {
            for (input, view) in inputs.iter_mut().zip(&step.operands) {
                *input = block.column(view).at(index);
            }
            // SAFETY: the caller's promise.
            unsafe { self.run(out.at(index), &inputs, block.scratch.add(used), len) }
        }
    }

    /// Whether the arrays of a step that maps this program are as good as one long array.
    fn is_end_to_end(&self, step: &Step) -> bool {
        let mut inputs = step.operands.iter().zip(&self.strides);
        step.out.stride == step.out.size
            && inputs.all(|(input, &item)| input.stride * self.size == step.out.size * item)
    }

    /// The one step that is the whole program, if it works on whole inputs.
    pub fn only_step(&self) -> Option<&Step> {
        let [step] = &self.steps[..] else { return None };
        let is_whole = |view: &View| view.offset == 0 && view.size == view.stride;
        step.operands.iter().chain([&step.out]).all(is_whole).then_some(step)
    }
}

/// # Safety
///
/// The columns hold `count` values of the kernel's type, which has `size` bytes.
#[inline(never)]
unsafe fn call(kernel: Kernel, &[out, x, y, _]: &Columns, size: usize, count: usize) {
    let contiguous = [out, x, y].iter().all(|column| column.stride == size);
    let (calls, count) = if contiguous { (1, count) } else { (count, 1) };
    for index in 0..calls {
        // SAFETY: the caller's promise.
        unsafe { kernel(out.at(index), x.at(index), y.at(index), count) }
    }
}

/// # Safety
///
/// The first two columns hold `count` values of `size` bytes.
#[inline(never)]
unsafe fn copy(&[out, from, ..]: &Columns, size: usize, count: usize) {
    if from.start != out.start {
        // SAFETY: the caller's promise.
        unsafe { fill(out, size, count, |index| from.at(index)) }
    }
}

/// # Safety
///
/// The second column holds `count` of `bool`, and the others as many values of `size` bytes.
#[inline(never)]
unsafe fn select(&[out, condition, then, otherwise]: &Columns, size: usize, count: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        fill(out, size, count, |index| {
            let holds = condition.at(index).cast::<bool>().read();
            select_unpredictable(holds, then.at(index), otherwise.at(index))
        });
    }
}

/// # Safety
///
/// For each index below `count`, `size` bytes can be copied from `source` to `out`.
#[inline(always)]
unsafe fn fill(out: Column, size: usize, count: usize, source: impl Fn(usize) -> *mut u8) {
    macro_rules! by_size {
        ($($size:literal)*) => {
            match size {
                $($size => for index in 0..count {
                    type Value = MaybeUninit<[u8; $size]>;
                    // SAFETY: the caller's promise.
                    unsafe { out.at(index).cast::<Value>().write(source(index).cast::<Value>().read()) }
                })*
                _ => for index in 0..count {
                    // SAFETY: the caller's promise.
                    unsafe { out.at(index).copy_from(source(index), size) }
                }
            }
        };
    }
    by_size!(1 4 8 16 32 48);
}
