//! An op's finished program, and the choice of how to run it on each call.

use super::FEWEST_ELEMENTS;
use super::graph::Cell;
use super::primitives::{Code, Cost};
use super::program::{Action, Base, LARGE_VALUE, Program, Step, View};
use crate::element::quad::slices::Column;

/// What it costs to start a program, and each of its steps.
const START_COST: [Cost; 2] = [10_000, 10_000];

/// The inputs that follow the two operands.
pub const PARAMETERS: usize = 2;
pub const CONSTANTS: usize = 3;

/// An op's program.
pub struct Compiled {
    program: Program,
    constants: Vec<Cell>,
    /// On fewer elements than this, the scalar loop is faster.
    fewest_elements: usize,
    shortcut: Option<Shortcut>,
}

/// A program that is one call on its inputs, as `a + b` is.
struct Shortcut {
    code: Code,
    /// Which input each operand is.
    inputs: [usize; 3],
    /// The size of the values that the code takes, and how many make an element.
    size: usize,
    values: usize,
}

impl Shortcut {
    fn of(program: &Program) -> Option<Self> {
        let step = program.only_step()?;
        let input = |at: usize| match step.operands.get(at).or(step.operands.last())? {
            &View { base: Base::Input(input), size, .. } if size == step.out.size => Some(input),
            _ => None,
        };
        let code = match &step.action {
            Action::Kernel(kernel) => Code::Kernel(*kernel),
            Action::Loop(function) => Code::Loop(*function),
            Action::Map(inner) => {
                let Self { code, inputs: [x, y, z], size, .. } = Self::of(inner)?;
                let (inputs, values) = ([input(x)?, input(y)?, input(z)?], program.size / size);
                return Some(Self { code, inputs, size, values });
            }
            Action::Copy | Action::Select => return None,
        };
        Some(Self {
            code,
            inputs: [input(0)?, input(1)?, input(2)?],
            size: program.size,
            values: 1,
        })
    }
}

impl Compiled {
    /// The program is faster than a scalar loop that has this cost.
    pub fn new(program: Program, constants: Vec<Cell>, scalar_cost: Cost) -> Self {
        let is_long = |step: &Step| {
            step.out.size >= LARGE_VALUE && !matches!(step.action, Action::Copy | Action::Select)
        };
        let start_cost = START_COST[0] + START_COST[1] * program.steps.len();
        let shortcut = Shortcut::of(&program);
        let fewest_elements = if shortcut.is_some() || program.steps.iter().any(is_long) {
            1
        } else {
            start_cost.div_ceil(scalar_cost - program.cost).max(FEWEST_ELEMENTS)
        };
        Self { program, constants, fewest_elements, shortcut }
    }

    /// Returns whether there were enough elements to run on.
    ///
    /// # Safety
    ///
    /// As for the kernel of the op that this was built for.
    #[inline]
    pub unsafe fn run(
        &self,
        out: *mut u8,
        earlier: *const u8,
        later: *const u8,
        parameters: *const u8,
        count: usize,
    ) -> bool {
        let inputs =
            [earlier, later, parameters, self.constants.as_ptr().cast()].map(<*const u8>::cast_mut);
        // SAFETY: the caller's promise, and no step writes to an input.
        unsafe {
            match self.shortcut {
                Some(Shortcut { code, inputs: [x, y, z], size: stride, values }) => match code {
                    Code::Kernel(kernel) => kernel(out, inputs[x], inputs[y], count * values),
                    Code::Loop(function) => {
                        let starts = [out, inputs[x], inputs[y], inputs[z]];
                        function(&starts.map(|start| Column { start, stride }), count * values);
                    }
                },
                None if count < self.fewest_elements => return false,
                None => self.program.run_with_scratch(out, &inputs, count),
            }
        }
        true
    }
}
