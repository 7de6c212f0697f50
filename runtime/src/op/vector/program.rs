//! Runs a program: each step in turn on a block of elements, through columns that stay in the cache.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;
use std::sync::Arc;

use super::FEWEST_ELEMENTS;
use super::graph::Cell;
use super::primitives::{Cost, Kernel, Loop};

/// The most inputs of a program.
pub const MOST_INPUTS: usize = 30;

/// The scratch bytes that a call finds on its stack.
const STACK_BYTES: usize = 16 << 10;

/// From this size in bytes, a value is worth a kernel call of its own, which spares gathering it.
pub const LARGE_VALUE: usize = 256;

/// Values that lie `stride` bytes apart. With a stride of zero, they are all the same one.
#[derive(Clone, Copy)]
pub struct Column {
    pub start: *mut u8,
    pub stride: usize,
}

impl Column {
    #[inline(always)]
    pub fn at(self, index: usize) -> *mut u8 {
        self.start.wrapping_add(index * self.stride)
    }
}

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
    Loop(Loop),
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

impl Program {
    /// # Safety
    ///
    /// The inputs and `out` hold `count` aligned elements. `out` overlaps no input, but it may be any
    /// that has its stride. `scratch` has room for `all_scratch` bytes, and is aligned as a [`Cell`].
    unsafe fn run(&self, out: *mut u8, inputs: &[*mut u8], scratch: *mut u8, count: usize) {
        let mut start = 0;
        while start < count {
            let len = self.block.min(count - start);
            let column = |view: &View| {
                let (base, first) = match view.base {
                    Base::Out => (out, start),
                    Base::Input(input) => (inputs[input], start),
                    Base::Scratch(_) => (scratch, 0),
                };
                Column {
                    start: base.wrapping_add(view.offset + first * view.stride),
                    stride: view.stride,
                }
            };
            for Step { action, out, operands, once } in &self.steps {
                if *once && start > 0 {
                    continue;
                }
                // SAFETY: the schedule gives each step columns of the types that it takes, writes a
                // column before it is read, and overwrites no input that is yet to be read.
                unsafe {
                    if let Action::Map(program) = action {
                        let mut columns = [column(out); MOST_INPUTS];
                        columns.iter_mut().zip(operands).for_each(|(to, view)| *to = column(view));
                        let (columns, scratch) =
                            (&columns[..operands.len()], scratch.add(self.own_scratch));
                        program.map(column(out), columns, scratch, out.size / program.size, len);
                    } else {
                        let operand = |at: usize| column(&operands[at.min(operands.len() - 1)]);
                        action.run_simple(
                            column(out),
                            &[operand(0), operand(1), operand(2)],
                            out.size,
                            len,
                        );
                    }
                }
            }
            start += len;
        }
    }

    /// Runs along `count` arrays of `len` items.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`], for each of the columns' first `count` values.
    unsafe fn map(
        &self,
        out: Column,
        inputs: &[Column],
        scratch: *mut u8,
        len: usize,
        count: usize,
    ) {
        let end_to_end = out.stride == len * self.size
            && inputs.iter().zip(&self.strides).all(|(input, stride)| input.stride == len * stride);
        let (calls, len) = if end_to_end { (1, count * len) } else { (count, len) };
        let mut starts = [out.start; MOST_INPUTS];
        for index in 0..calls {
            starts.iter_mut().zip(inputs).for_each(|(start, input)| *start = input.at(index));
            // SAFETY: the caller's promise. Arrays that lie end to end are one long array.
            unsafe { self.run(out.at(index), &starts, scratch, len) }
        }
    }
}

impl Action {
    /// Runs any action but `Map`, whose result has `size` bytes.
    ///
    /// # Safety
    ///
    /// The columns hold `count` values of the action's types. `out` is an operand, or overlaps none.
    #[inline]
    pub unsafe fn run_simple(
        &self,
        out: Column,
        operands: &[Column; 3],
        size: usize,
        count: usize,
    ) {
        let [x, y, z] = *operands;
        // SAFETY: the caller's promise.
        unsafe {
            match *self {
                Self::Copy if x.start == out.start => {}
                Self::Copy => copy(out, size, count, move |index| x.at(index)),
                Self::Select => copy(out, size, count, move |index| {
                    select_unpredictable(
                        x.at(index).cast::<bool>().read(),
                        y.at(index),
                        z.at(index),
                    )
                }),
                Self::Kernel(kernel) => {
                    let contiguous =
                        size < LARGE_VALUE || [out, x, y].iter().all(|it| it.stride == size);
                    let (calls, count) = if contiguous { (1, count) } else { (count, 1) };
                    for index in 0..calls {
                        kernel(
                            out.at(index),
                            [x.at(index), y.at(index), z.at(index)].map(|it| it as _),
                            count,
                        );
                    }
                }
                Self::Loop(each) => each(out, operands, count),
                Self::Map(_) => unreachable!("a map needs scratch memory"),
            }
        }
    }
}

/// # Safety
///
/// For each index below `count`, `size` bytes can be copied from `source` to `out`.
#[inline(never)]
unsafe fn copy(out: Column, size: usize, count: usize, source: impl Fn(usize) -> *mut u8) {
    macro_rules! by_size {
        ($($size:literal)*) => {
            match size {
                $($size => for index in 0..count {
                    // SAFETY: the caller's promise.
                    unsafe { out.at(index).cast::<MaybeUninit<[u8; $size]>>().write(source(index).cast::<MaybeUninit<_>>().read()) }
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

/// An op's program, whose inputs are the two operands and the constants.
pub struct Compiled {
    program: Program,
    constants: Vec<Cell>,
    fewest_elements: usize,
}

impl Compiled {
    pub fn new(program: Program, constants: Vec<Cell>) -> Self {
        let is_long = |step: &Step| match step.action {
            Action::Map(_) => true,
            Action::Kernel(_) => step.out.size >= LARGE_VALUE,
            _ => false,
        };
        let fewest_elements = if program.steps.iter().any(is_long) { 1 } else { FEWEST_ELEMENTS };
        Self { program, constants, fewest_elements }
    }

    /// Returns whether there were enough elements to run on.
    ///
    /// # Safety
    ///
    /// As for the kernel of the op that this was built for.
    pub unsafe fn run(
        &self,
        out: *mut u8,
        earlier: *const u8,
        later: *const u8,
        count: usize,
    ) -> bool {
        #[repr(align(64))]
        struct Line(#[expect(dead_code)] [u8; 64]);

        if count < self.fewest_elements {
            return false;
        }
        let mut stack = MaybeUninit::<[Line; STACK_BYTES / size_of::<Line>()]>::uninit();
        let mut heap = Vec::<Line>::new();
        let scratch = if self.program.all_scratch <= STACK_BYTES {
            stack.as_mut_ptr().cast()
        } else {
            heap.reserve_exact(self.program.all_scratch.div_ceil(size_of::<Line>()));
            heap.as_mut_ptr().cast()
        };
        let inputs = [earlier, later, self.constants.as_ptr().cast()].map(<*const u8>::cast_mut);
        // SAFETY: the caller's promise, and no step writes to an input.
        unsafe { self.program.run(out, &inputs, scratch, count) };
        true
    }
}
