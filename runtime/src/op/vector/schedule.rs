//! Turns the nodes that a result needs into the steps of a program, and lays out their columns.

use std::ops::Range;

use super::compiled::CONSTANTS;
use super::graph::{Cell, Graph, Id, Node, Operation, Pieces};
use super::primitives::{Code, Cost, move_cost};
use super::program::{Action, Base, LARGE_VALUE, MOST_INPUTS, Program, Step, View};
use crate::element::{Kind, Shape};

const MOST_STEPS: usize = 4096;

/// The elements in a block: enough to pay for each step's call, and a multiple of every vector.
const BLOCKS: [usize; 5] = [64, 32, 16, 8, 1];

/// The scratch bytes that a block aims for, which leave a 32 KiB cache room for the operands.
const BLOCK_BYTES: usize = 8 << 10;

/// The most scratch bytes for a block of more than one element, and for one.
const MOST_BYTES: [usize; 2] = [256 << 10, 16 << 20];

/// What it costs to start a program on one array.
const MAP_COST: Cost = 15_000;

/// The program that makes whole elements of `size` bytes.
pub fn elements(graph: &Graph, result: &Pieces, size: usize) -> Option<Program> {
    let mut schedule = Schedule::new(graph, vec![size, size, 0, 0]);
    schedule.program(result, size, &mut |_, id| {
        let Node { operation, shape, .. } = &graph.nodes[id];
        match *operation {
            Operation::Input(input) => Some((input, 0, shape.size)),
            Operation::Constant(cell) => Some((CONSTANTS, cell * size_of::<Cell>(), shape.size)),
            _ => None,
        }
    })
}

/// The program that makes an array's items of `size` bytes, and the nodes that are its inputs.
pub fn items(graph: &Graph, item: &Pieces, size: usize) -> Option<(Program, Vec<Id>)> {
    let mut inputs = Vec::new();
    let program = Schedule::new(graph, Vec::new()).program(item, size, &mut |strides, id| {
        let Node { operation, operands, shape, varies } = &graph.nodes[id];
        let (input, stride) = match operation {
            Operation::Item => (operands[0], shape.size),
            _ if *varies => return None,
            _ => (id, 0),
        };
        inputs.push(input);
        strides.push(stride);
        Some((inputs.len() - 1, 0, shape.size))
    })?;
    (inputs.len() <= MOST_INPUTS && size > 0).then_some((program, inputs))
}

/// If a node is read from an input, gives which, the offset and the size. It may add an input's stride.
type Inputs<'a> = &'a mut dyn FnMut(&mut Vec<usize>, Id) -> Option<(usize, usize, usize)>;

struct Schedule<'a> {
    graph: &'a Graph,
    strides: Vec<usize>,
    steps: Vec<Step>,
    /// Where each node's values are, once that is known.
    views: Vec<Option<View>>,
    /// The size of each scratch column's values, and whether they are the same in every block.
    columns: Vec<(usize, bool)>,
    cost: Cost,
}

impl<'a> Schedule<'a> {
    fn new(graph: &'a Graph, strides: Vec<usize>) -> Self {
        let views = vec![None; graph.nodes.len()];
        Self { graph, strides, steps: Vec::new(), views, columns: Vec::new(), cost: 0 }
    }

    fn program(&mut self, result: &Pieces, size: usize, inputs: Inputs) -> Option<Program> {
        let mut needed = vec![false; self.views.len()];
        result.iter().for_each(|&(_, id)| needed[id] = true);
        for id in (0..needed.len()).rev() {
            if !needed[id] {
                continue;
            }
            if let Some((input, offset, size)) = inputs(&mut self.strides, id) {
                let (base, stride) = (Base::Input(input), self.strides[input]);
                self.views[id] = Some(View { base, offset, stride, size });
                needed[id] = false;
            } else {
                self.graph.nodes[id].operands.iter().for_each(|&operand| needed[operand] = true);
            }
        }
        for id in (0..needed.len()).filter(|&id| needed[id]) {
            self.views[id] = Some(self.compute(&self.graph.nodes[id])?);
            (self.steps.len() <= MOST_STEPS).then_some(())?;
        }
        self.store(result, size)?;
        self.lay_out(size)
    }

    fn is_uniform(&self, view: &View) -> bool {
        match view.base {
            Base::Scratch(column) => self.columns[column].1,
            _ => view.stride == 0,
        }
    }

    fn new_column(&mut self, size: usize, operands: &[View]) -> View {
        self.columns.push((size, operands.iter().all(|view| self.is_uniform(view))));
        View { base: Base::Scratch(self.columns.len() - 1), offset: 0, stride: size, size }
    }

    fn step(&mut self, action: Action, out: View, operands: Vec<View>, cost: Cost) -> View {
        let once = self.is_uniform(&out);
        self.cost += if once { 0 } else { cost };
        self.steps.push(Step { action, out, operands, once });
        out
    }

    fn copy(&mut self, out: View, from: View) -> View {
        self.step(Action::Copy, out, vec![from], move_cost(from.size))
    }

    /// Moves a node's values into a contiguous column, where later steps find them too.
    fn gather(&mut self, id: Id) -> Option<View> {
        let from = self.views[id]?;
        let column = self.new_column(from.size, &[from]);
        self.views[id] = Some(self.copy(column, from));
        self.views[id]
    }

    fn compute(&mut self, Node { operation, operands: ids, shape, .. }: &Node) -> Option<View> {
        let size = shape.size;
        let gathers =
            matches!(operation, Operation::Apply(it) if matches!(it.code, Code::Kernel(_)));
        let operand = |&id: &Id| match self.views[id]? {
            view if gathers && size < LARGE_VALUE && view.stride != view.size => self.gather(id),
            view => Some(view),
        };
        let operands: Vec<_> = ids.iter().map(operand).collect::<Option<_>>()?;
        let (action, cost) = match operation {
            Operation::Part(offset) => {
                return Some(View { offset: operands[0].offset + offset, size, ..operands[0] });
            }
            Operation::Pack(offsets) => {
                let whole = self.new_column(size, &operands);
                for (&offset, part) in offsets.iter().zip(operands) {
                    self.copy(View { offset, size: part.size, ..whole }, part);
                }
                return Some(whole);
            }
            Operation::Apply(primitive) => (primitive.action(), primitive.cost),
            Operation::Select => (Action::Select, 200 + move_cost(size)),
            Operation::Map(program) => {
                let is_element =
                    operands.iter().all(|view| view.stride == view.size || view.stride == 0);
                let start_cost = if is_element { 0 } else { MAP_COST };
                (Action::Map(program.clone()), start_cost + program.cost * (size / program.size))
            }
            Operation::Input(_) | Operation::Constant(_) | Operation::Item => return None,
        };
        let out = self.new_column(size, &operands);
        Some(self.step(action, out, operands, cost))
    }

    /// Adds the steps that write the result, which may lie over an input.
    fn store(&mut self, result: &Pieces, stride: usize) -> Option<()> {
        for &(offset, id) in result {
            let view = self.views[id]?;
            let moves = view.offset != offset || view.stride != stride;
            if matches!(view.base, Base::Input(_)) && view.stride != 0 && moves {
                // Another piece might overwrite it.
                self.gather(id)?;
            }
        }
        let sources: Vec<_> =
            result.iter().map(|&(_, id)| self.views[id]).collect::<Option<_>>()?;
        for (&(offset, id), &from) in result.iter().zip(&sources) {
            let (shape, out) =
                (self.graph.shape(id), View { base: Base::Out, offset, stride, ..from });
            let is_shared = sources.iter().filter(|other| other.base == from.base).count() > 1;
            if let Some(step) = self.may_write(from, out, shape.padded).filter(|_| !is_shared) {
                self.steps[step].out = out;
                continue;
            }
            let mut spans = Vec::new();
            unpadded_spans(shape, 0, &mut spans)?;
            for Range { start, end } in spans {
                let part =
                    |view: View| View { offset: view.offset + start, size: end - start, ..view };
                self.copy(part(out), part(from));
            }
            (self.steps.len() <= MOST_STEPS).then_some(())?;
        }
        Some(())
    }

    /// The step that makes `column`, if it could as well write straight to `out`.
    fn may_write(&self, column: View, out: View, padded: bool) -> Option<usize> {
        let writer = self.steps.iter().position(|step| step.out == column && !step.once)?;
        let (step, later) = (&self.steps[writer], &self.steps[writer + 1..]);
        let able = match step.action {
            Action::Kernel(_) => out.size == out.stride || out.size >= LARGE_VALUE,
            Action::Copy | Action::Select => !padded,
            Action::Loop(_) | Action::Map(_) => true,
        };
        let overlaps = |view: &View| {
            matches!(view.base, Base::Input(_))
                && view.stride != 0
                && view.offset < out.offset + out.size
                && out.offset < view.offset + view.size
        };
        // A step reads an item before it writes it, but a map reads a shared input for every item.
        let in_place = |(at, view): (usize, &View)| {
            (view.offset, view.size) == (out.offset, out.size)
                && !matches!(&step.action, Action::Map(program) if program.strides[at] == 0)
        };
        let is_needed = |view: &View| overlaps(view) || view.base == column.base;
        let safe =
            step.operands.iter().enumerate().filter(|(_, view)| overlaps(view)).all(in_place)
                && !later.iter().flat_map(|step| &step.operands).any(is_needed);
        (able && safe && column.stride == column.size).then_some(writer)
    }

    /// Gives each column a place in the scratch memory, which a later column reuses.
    fn lay_out(&mut self, size: usize) -> Option<Program> {
        let column =
            |view: &View| if let Base::Scratch(column) = view.base { Some(column) } else { None };
        let mut last_use = vec![0; self.columns.len()];
        for (at, step) in self.steps.iter().enumerate() {
            step.operands.iter().filter_map(column).for_each(|column| last_use[column] = at);
        }
        // Places and sizes are for a block of one element.
        let room = |column: usize| self.columns[column].0.next_multiple_of(size_of::<Cell>());
        let (mut places, mut free, mut total) = (vec![None; last_use.len()], Vec::new(), 0);
        for (at, step) in self.steps.iter().enumerate() {
            if let Some(made) = column(&step.out).filter(|&made| places[made].is_none()) {
                let fits = free.iter().rposition(|&old| !step.once && room(old) == room(made));
                places[made] = fits.map_or(Some(total), |at| places[free.swap_remove(at)]);
                total += if fits.is_some() { 0 } else { room(made) };
            }
            for read in step.operands.iter().filter_map(column) {
                if last_use[read] == at && !self.columns[read].1 && !free.contains(&read) {
                    free.push(read);
                }
            }
        }

        let [wide @ .., fewest, one] = BLOCKS;
        let narrow = if fewest * total <= MOST_BYTES[0] { fewest } else { one };
        let mut block =
            wide.into_iter().find(|block| block * total <= BLOCK_BYTES).unwrap_or(narrow);
        if self.steps.len() == 1 && total == 0 {
            block = usize::MAX;
        } else if size * fewest > MOST_BYTES[0] / 8 {
            // Each step would push the element out of the cache.
            block = one;
        }
        let (mut steps, mut inner_scratch) = (std::mem::take(&mut self.steps), 0);
        for step in &mut steps {
            for view in step.operands.iter_mut().chain([&mut step.out]) {
                if let Some(column) = column(view) {
                    view.offset += places[column]? * block;
                }
            }
            if let Action::Map(program) = &step.action {
                inner_scratch = program.all_scratch.max(inner_scratch);
            }
        }
        let (own_scratch, strides) = (total * block, std::mem::take(&mut self.strides));
        let (all_scratch, cost) = (own_scratch + inner_scratch, self.cost);
        (all_scratch <= MOST_BYTES[1]).then_some(Program {
            steps,
            strides,
            size,
            block,
            own_scratch,
            all_scratch,
            cost,
        })
    }
}

/// Adds the bytes that are not padding, of a value at this offset.
fn unpadded_spans(shape: &Shape, at: usize, spans: &mut Vec<Range<usize>>) -> Option<()> {
    match shape.kind {
        Kind::Array { item, len } if shape.padded => {
            (0..len).try_for_each(|index| unpadded_spans(item, at + index * item.size, spans))?;
        }
        Kind::Struct(fields) if shape.padded => {
            fields
                .iter()
                .try_for_each(|field| unpadded_spans(field.shape, at + field.offset, spans))?;
        }
        _ => match spans.last_mut() {
            Some(last) if last.end == at => last.end += shape.size,
            _ => spans.push(at..at + shape.size),
        },
    }
    (spans.len() <= MOST_STEPS).then_some(())
}
