//! Draws operands, runs both sides of a law on them, and compares the results.

use super::compile::Program;
use super::draw::{Boldness, Random};
use super::typing::Var;
use super::value::{Run, Value};
use super::world::{Step, World};
use crate::op::prove::law::Law;

/// The trials of one law in one world.
pub struct Bench<'b> {
    pub program: &'b Program<'b>,
    pub world: &'b World<'b>,
    /// The op's parameters, and then the operands of the law.
    pub wholes: Vec<(&'b str, Var)>,
    pub leaves: Vec<Leaf>,
    /// The guessed types that get extreme values, or `None` if all do.
    focus: Option<&'b [Var]>,
}

/// A number, a flag or a variant in one of a trial's inputs.
pub struct Leaf {
    pub whole: usize,
    pub path: Vec<Step>,
    pub ty: Var,
    /// The same leaf of the operand before.
    twin: Option<usize>,
}

/// Two sides that differ.
pub struct Difference<'b> {
    pub run: Run<'b>,
    /// Each as a message names it, with its value at `path`.
    pub sides: [(&'static str, Value); 2],
    pub path: Vec<Step>,
}

impl<'b> Bench<'b> {
    pub fn new(
        law: Law<'b>,
        program: &'b Program<'b>,
        world: &'b World<'b>,
        focus: Option<&'b [Var]>,
    ) -> Option<Self> {
        let operands = match law {
            Law::Associative => &["a", "b", "c"][..],
            Law::Commutative => &["a", "b"],
            Law::Identity(_) => &["a"],
        };
        let parameters = program.parameters.iter().map(|(name, var)| (name.as_str(), *var));
        let wholes: Vec<_> =
            parameters.chain(operands.iter().map(|&name| (name, program.element))).collect();
        let (mut leaves, mut previous) = (Vec::new(), 0..0);
        for (whole, &(_, var)) in wholes.iter().enumerate() {
            let start = leaves.len();
            world.build(var, &mut |path, ty| {
                leaves.push(Leaf {
                    whole,
                    path: path.to_vec(),
                    ty: world.typing.root(ty),
                    twin: previous.next(),
                });
                Value::Unknown
            })?;
            previous = if whole < program.parameters.len() { 0..0 } else { start..leaves.len() };
        }
        Some(Self { program, world, wholes, leaves, focus })
    }

    /// The first draw on which the law fails, and the leaves of its operands.
    pub fn search(
        &self,
        draws: impl Iterator<Item = (usize, Boldness)>,
        steps: &mut usize,
    ) -> Option<((usize, Boldness), Vec<Value>)> {
        for draw in draws {
            if *steps == 0 {
                break;
            }
            let inputs = self.inputs(draw);
            let (spent, difference) = self.try_on(&inputs);
            *steps = steps.saturating_sub(spent);
            if difference.is_some() {
                return Some((draw, inputs));
            }
        }
        None
    }

    fn inputs(&self, (seed, boldness): (usize, Boldness)) -> Vec<Value> {
        let (mut random, mut inputs) = (Random(seed as u64), Vec::<Value>::new());
        for leaf in &self.leaves {
            let info = self.world.typing.info(leaf.ty);
            let is_timid = info.primitive.is_none()
                && self.focus.is_some_and(|focus| !focus.contains(&leaf.ty));
            // No check could show that a parameter has the variants that the op's text suggests.
            let is_hidden = self.focus.is_some()
                && leaf.whole < self.program.parameters.len()
                && !info.variants.is_empty();
            // Laws tend to break on ties.
            inputs.push(match leaf.twin.filter(|_| random.below(4) == 0) {
                Some(twin) => inputs[twin].clone(),
                None if is_hidden => Value::Unknown,
                None => random.value(
                    self.world,
                    leaf.ty,
                    if is_timid { Boldness::Small } else { boldness },
                ),
            });
        }
        inputs
    }

    /// The steps that a trial took, and how the law failed in it.
    pub fn try_on(&self, inputs: &[Value]) -> (usize, Option<Difference<'b>>) {
        let (mut run, mut leaves) = (self.world.run(), inputs.iter().cloned());
        let mut leaf = |_: &[Step], _| run.noted(leaves.next().unwrap_or(Value::Unknown));
        let wholes: Option<Vec<_>> =
            self.wholes.iter().map(|&(_, var)| self.world.build(var, &mut leaf)).collect();
        let equations = wholes.and_then(|wholes| self.equations(&mut run, &wholes));
        let steps = run.steps + inputs.len() + 1;
        let zeros_agree = self.world.may_round && run.computed_a_float;
        let difference = equations.into_iter().flatten().find_map(|[(left, x), (right, y)]| {
            let (path, [x, y]) = first_difference(&x, &y, zeros_agree)?;
            Some(([(left, x), (right, y)], path))
        });
        (steps, difference.map(|(sides, path)| Difference { run, sides, path }))
    }

    fn equations(
        &self,
        run: &mut Run<'_>,
        wholes: &[Value],
    ) -> Option<Vec<[(&'static str, Value); 2]>> {
        let (parameters, operands) = wholes.split_at(self.program.parameters.len());
        let identity = self.program.identity.as_ref().and_then(|identity| identity(run, &[]).ok());
        let mut op = |x: &Value, y: &Value| {
            (self.program.op)(run, &[&[x.clone(), y.clone()], parameters].concat()).ok()
        };
        Some(match operands {
            [a, b, c] => {
                let (ab, bc) = (op(a, b)?, op(b, c)?);
                vec![[("op(op(a, b), c)", op(&ab, c)?), ("op(a, op(b, c))", op(a, &bc)?)]]
            }
            [a, b] => vec![[("op(a, b)", op(a, b)?), ("op(b, a)", op(b, a)?)]],
            _ => {
                let (a, identity) = (&operands[0], &identity?);
                let (left, right) = (op(identity, a)?, op(a, identity)?);
                vec![
                    [("op(identity, a)", left), ("a", a.clone())],
                    [("op(a, identity)", right), ("a", a.clone())],
                ]
            }
        })
    }
}

/// The first part that is known on both sides and differs. All NaNs count as equal.
fn first_difference(x: &Value, y: &Value, zeros_agree: bool) -> Option<(Vec<Step>, [Value; 2])> {
    let inside = |step, x: &Value, y: &Value| {
        let (path, values) = first_difference(x, y, zeros_agree)?;
        Some(([&[step], &path[..]].concat(), values))
    };
    let differ = match (x, y) {
        (Value::Array(x), Value::Array(y)) => {
            return x
                .iter()
                .zip(&**y)
                .enumerate()
                .find_map(|(at, (x, y))| inside(Step::Index(at), x, y));
        }
        (Value::Record(x), _) => {
            return x
                .iter()
                .find_map(|(field, x)| inside(Step::Field(*field), x, &y.field(*field)));
        }
        (Value::Float(x, _), Value::Float(y, _)) if x.is_nan() || y.is_nan() => {
            x.is_nan() != y.is_nan()
        }
        (Value::Float(x, _), Value::Float(y, _)) => {
            x != y || !zeros_agree && x.to_bits() != y.to_bits()
        }
        (Value::Integer(x, _), Value::Integer(y, _)) => x != y,
        (Value::Bool(x), Value::Bool(y)) => x != y,
        (Value::Variant(x), Value::Variant(y)) => x != y,
        _ => false,
    };
    differ.then(|| (Vec::new(), [x.clone(), y.clone()]))
}
