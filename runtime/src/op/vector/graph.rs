//! A computation with no control flow. A node is one value for each element, and comes after its
//! operands. Equal nodes are shared, and a function of constants is a constant.

use std::mem::MaybeUninit;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::built_in::BuiltIns;
use super::outline::Constant;
use super::primitives::{Code, Cost, Primitive};
use super::program::Program;
use super::schedule;
use super::value::Value;
use crate::element::quad::slices::Column;
use crate::element::{Kind, Reducible, Shape};

/// The most steps of a trace. It limits the time wasted on an op that falls back to the scalar loop
/// to a few milliseconds.
const FUEL: usize = 50_000;

/// The same where there is no quad, and so little to gain from unrolling.
const FUEL_WITHOUT_QUADS: usize = 4_000;

/// The most bytes in a constant.
const LARGEST_CONSTANT: usize = 1 << 16;

/// A node's position.
pub type Id = usize;

/// The nodes that make up a value, each with its offset.
pub type Pieces = Vec<(usize, Id)>;

/// Aligned room for any number.
pub type Cell = MaybeUninit<crate::Quad>;

pub enum Operation {
    /// The earlier operand, the later one, or the parameters.
    Input(usize),
    /// It starts at this cell of the constants.
    Constant(usize),
    /// What lies at this offset in the operand.
    Part(usize),
    /// Any item of the operand, which is an array.
    Item,
    /// The operands, laid at these offsets.
    Pack(Vec<usize>),
    Apply(Primitive),
    /// The second operand where the first is true, and else the third.
    Select,
    /// An array whose items the program makes. The operands are its inputs.
    Map(Arc<Program>),
}

pub struct Node {
    pub operation: Operation,
    pub operands: Vec<Id>,
    pub shape: &'static Shape,
    /// It depends on an `Item`, and so has a meaning only inside a `Map`.
    pub varies: bool,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    pub constants: Vec<Cell>,
    /// What the scalar loop would spend on the longest path so far.
    pub scalar_cost: Cost,
    /// The values at hand belong to one iteration of an itemwise loop.
    pub in_turn: bool,
    pub built_ins: BuiltIns,
    /// The nodes by their kind, their detail, their shape's fingerprint and their operands.
    known: FxHashMap<(&'static str, u128, u64, Vec<usize>), Id>,
    fuel: usize,
}

impl Graph {
    pub const FALSE: Id = 0;
    pub const TRUE: Id = 1;

    pub fn new(element: &Shape, built_ins: BuiltIns) -> Self {
        let fuel = if element.has_quad { FUEL } else { FUEL_WITHOUT_QUADS };
        let (nodes, constants, known) = Default::default();
        let mut graph =
            Self { nodes, constants, scalar_cost: 0, in_turn: false, built_ins, known, fuel };
        graph.number(0, bool::SHAPE);
        graph.number(1, bool::SHAPE);
        graph
    }

    pub fn spend(&mut self, fuel: usize) -> Option<()> {
        self.fuel = self.fuel.checked_sub(fuel)?;
        Some(())
    }

    pub fn shape(&self, node: Id) -> &'static Shape {
        self.nodes[node].shape
    }

    fn push(&mut self, operation: Operation, operands: Vec<Id>, shape: &'static Shape) -> Id {
        let varies = matches!(operation, Operation::Item)
            || operands.iter().any(|&operand| self.nodes[operand].varies);
        self.nodes.push(Node { operation, operands, shape, varies });
        self.nodes.len() - 1
    }

    /// The node for an operation that `name` and `detail` identify.
    fn share(
        &mut self,
        (name, detail): (&'static str, u128),
        operation: Operation,
        operands: &[Id],
        shape: &'static Shape,
    ) -> Id {
        let key = (name, detail, shape.fingerprint.0, operands.to_vec());
        let known = self.known.get(&key).copied();
        known.unwrap_or_else(|| {
            let node = self.push(operation, operands.to_vec(), shape);
            self.known.insert(key, node);
            node
        })
    }

    pub fn input(&mut self, position: usize, shape: &'static Shape) -> Value {
        Value::Node(self.push(Operation::Input(position), Vec::new(), shape))
    }

    /// The constant number, flag or tag with the low bits of `bits`.
    pub fn number(&mut self, bits: u128, shape: &'static Shape) -> Id {
        let spare = 128 - 8 * shape.size as u32;
        let bits = bits.unbounded_shl(spare).unbounded_shr(spare);
        let (cell, count) = (self.constants.len(), self.nodes.len());
        let node = self.share(("number", bits), Operation::Constant(cell), &[], shape);
        if node == count {
            let stored = if cfg!(target_endian = "big") { bits.unbounded_shl(spare) } else { bits };
            self.constants.push(Cell::new(crate::Quad::from_bits(stored)));
        }
        node
    }

    /// The number that lies this many bytes into the constants.
    fn bits_at(&self, offset: usize, size: usize) -> u128 {
        let mut bytes = [0; 16];
        let low = if cfg!(target_endian = "big") { 16 - size..16 } else { 0..size };
        // SAFETY: a number lies there, which has no padding.
        unsafe {
            let from = self.constants.as_ptr().cast::<u8>().add(offset);
            from.copy_to(bytes[low].as_mut_ptr(), size);
        }
        u128::from_ne_bytes(bytes)
    }

    /// The bits of a constant number.
    pub fn bits(&self, node: Id) -> Option<u128> {
        let Node { operation: Operation::Constant(cell), shape, .. } = self.nodes[node] else {
            return None;
        };
        is_number(shape).then(|| self.bits_at(cell * size_of::<Cell>(), shape.size))
    }

    pub fn constant(&mut self, constant: Constant) -> Option<Id> {
        let (get, write) = constant.address();
        let key = ("constant", 0, 0, vec![get, write]);
        if let Some(&node) = self.known.get(&key) {
            return Some(node);
        }
        let cell = self.constants.len();
        (constant.size <= LARGEST_CONSTANT).then_some(())?;
        self.constants.resize(cell + constant.size.div_ceil(size_of::<Cell>()), Cell::uninit());
        // SAFETY: the new cells have room for it.
        let shape = unsafe { constant.write(self.constants[cell..].as_mut_ptr().cast()) };
        let whole = self.push(Operation::Constant(cell), Vec::new(), shape);
        let node = self.bits(whole).map_or(whole, |bits| self.number(bits, shape));
        self.known.insert(key, node);
        Some(node)
    }

    /// A field or an item. Kernels need alignment, so that of a packed struct may have no node.
    pub fn part(&mut self, whole: Id, offset: usize, shape: &'static Shape) -> Option<Id> {
        is_aligned(shape, offset, self.shape(whole)).then_some(())?;
        let (whole, offset) = match self.nodes[whole].operation {
            Operation::Part(start) => (self.nodes[whole].operands[0], start + offset),
            _ => (whole, offset),
        };
        Some(match self.nodes[whole].operation {
            Operation::Constant(cell) if is_number(shape) => {
                self.number(self.bits_at(cell * size_of::<Cell>() + offset, shape.size), shape)
            }
            _ => self.share(("part", offset as u128), Operation::Part(offset), &[whole], shape),
        })
    }

    pub fn any_item(&mut self, array: Id) -> Option<Id> {
        let Kind::Array { item, .. } = self.shape(array).kind else { return None };
        let allowed = !self.nodes[array].varies && is_aligned(item, 0, item);
        allowed.then(|| self.share(("item", 0), Operation::Item, &[array], item))
    }

    /// The pieces as one node.
    pub fn pack(&mut self, pieces: Pieces, shape: &'static Shape) -> Id {
        match pieces[..] {
            [(0, node)] if self.shape(node).size == shape.size => node,
            _ => {
                let (offsets, operands) = pieces.into_iter().unzip();
                self.push(Operation::Pack(offsets), operands, shape)
            }
        }
    }

    /// The operands have the types that the primitive takes.
    pub fn apply(&mut self, primitive: Primitive, operands: &[Id]) -> Id {
        self.scalar_cost += primitive.scalar_cost;
        let address = match primitive.code {
            Code::Kernel(kernel) => kernel as usize,
            Code::Loop(each) => each as usize,
        };
        self.fold(&primitive, operands).unwrap_or_else(|| {
            self.share(
                ("apply", address as u128),
                Operation::Apply(primitive),
                operands,
                primitive.output,
            )
        })
    }

    fn fold(&mut self, primitive: &Primitive, operands: &[Id]) -> Option<Id> {
        let (Code::Loop(function), result) = (primitive.code, self.constants.len()) else {
            return None;
        };
        let mut cells = [result; 4];
        for (at, cell) in cells[1..].iter_mut().enumerate() {
            let operand = &self.nodes[*operands.get(at).or(operands.last())?];
            let Operation::Constant(start) = operand.operation else { return None };
            *cell = start;
        }
        self.constants.push(Cell::uninit());
        let start = self.constants.as_mut_ptr();
        // SAFETY: each operand is one aligned value of its type, and a cell holds any loop's result.
        unsafe { function(&cells.map(|cell| Column::of(start.add(cell).cast())), 1) };
        let bits = self.bits_at(result * size_of::<Cell>(), primitive.output.size);
        self.constants.pop();
        self.scalar_cost -= primitive.scalar_cost;
        Some(self.number(bits, primitive.output))
    }

    /// `condition` is a `bool`, and the others have one type.
    pub fn choose(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        match (condition, then, otherwise) {
            (Self::FALSE, ..) => otherwise,
            (Self::TRUE, ..) => then,
            (_, Self::TRUE, Self::FALSE) => condition,
            _ if then == otherwise => then,
            _ => {
                let operands = [condition, then, otherwise];
                self.share(("select", 0), Operation::Select, &operands, self.shape(then))
            }
        }
    }

    pub fn and(&mut self, x: Id, y: Id) -> Id {
        self.choose(x, y, Self::FALSE)
    }

    pub fn or(&mut self, x: Id, y: Id) -> Id {
        self.choose(x, Self::TRUE, y)
    }

    pub fn not(&mut self, x: Id) -> Id {
        self.choose(x, Self::FALSE, Self::TRUE)
    }

    /// The array of this shape whose items are made of these pieces.
    pub fn map(&mut self, item: &Pieces, array: &'static Shape) -> Option<Id> {
        let Kind::Array { item: item_shape, len } = array.kind else { return None };
        if let [(0, node)] = item[..]
            && let Node { operation: Operation::Item, ref operands, .. } = self.nodes[node]
            && self.shape(operands[0]).size == array.size
        {
            return Some(operands[0]);
        }
        let layout = item.iter().flat_map(|&(offset, node)| [offset, node]).collect();
        let key = ("map", len as u128, array.size as u64, layout);
        if let Some(&node) = self.known.get(&key) {
            return Some(node);
        }
        self.spend(self.nodes.len() / 16)?;
        let (program, inputs) = schedule::items(self, item, item_shape.size)?;
        let node = self.push(Operation::Map(Arc::new(program)), inputs, array);
        self.known.insert(key, node);
        Some(node)
    }
}

fn is_number(shape: &Shape) -> bool {
    super::primitives::storage(shape).is_some()
}

/// Whether a part at this offset is aligned in each of a run of aligned wholes.
pub fn is_aligned(part: &Shape, offset: usize, whole: &Shape) -> bool {
    (offset | whole.size).is_multiple_of(part.widest_scalar().max(1))
}
