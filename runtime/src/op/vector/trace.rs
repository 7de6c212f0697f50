//! Runs an outline on unknown operands, which leaves its steps in the graph.
//!
//! Calls are inlined. Both sides of a branch are run, and the variables are then merged by selects. A
//! `return`, `break` or `continue` sets its state aside, to be merged where it lands.

use std::rc::Rc;

use super::arithmetic::Untyped;
use super::graph::{Graph, Id};
use super::outline::{Meaning, Outline, Tree};
use super::primitives::{Cost, number_type};
use super::value::Value;
use crate::element::Shape;

/// The most levels of expressions and calls, which keeps the trace well inside a thread's stack.
const DEEPEST: usize = 100;

/// One path through a body.
#[derive(Clone)]
pub struct State {
    /// Whether an element takes this path.
    pub live: Id,
    pub locals: Vec<Option<Value>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Return,
    Break(usize),
    Continue(usize),
}

/// A path that has left for its target.
pub struct Exit {
    target: Target,
    state: State,
    value: Value,
    cost: Cost,
}

/// One call of a body.
pub struct Frame<'a> {
    pub graph: &'a mut Graph,
    pub state: State,
    pub exits: Vec<Exit>,
    outline: Outline,
    depth: usize,
}

/// A way into a part of a variable.
enum Selector {
    Field(&'static str),
    Item(usize),
}

/// A local, and the way to a part of it.
pub struct Place(usize, Vec<Selector>);

pub fn function(graph: &mut Graph, outline: Outline, arguments: Vec<Value>) -> Option<Value> {
    call(graph, outline, arguments, 0)
}

fn call(graph: &mut Graph, outline: Outline, arguments: Vec<Value>, depth: usize) -> Option<Value> {
    graph.spend(outline.text.len() / 64)?;
    let tree = Tree::parse(outline.text)?;
    let ("fn", [locals, params, body]) = tree.form() else { return None };
    (params.parts.len() == arguments.len()).then_some(())?;
    let state = State { live: Graph::TRUE, locals: vec![None; locals.word()?] };
    let mut frame = Frame { graph, state, exits: Vec::new(), outline, depth };
    for (pattern, argument) in params.parts.iter().zip(&arguments) {
        frame.matches(pattern, argument)?;
    }
    frame.until(Target::Return, &mut |frame| frame.eval(body))
}

/// Some code to trace.
pub type Code<'a, 'f> = &'a mut dyn FnMut(&mut Frame<'f>) -> Option<Value>;

impl<'f> Frame<'f> {
    pub fn eval(&mut self, tree: &Tree) -> Option<Value> {
        self.graph.spend(1)?;
        (self.depth < DEEPEST).then_some(())?;
        self.depth += 1;
        let value = match tree.tag {
            "block" | "let" | "if" | "match" | "for" | "assign" | "set_or_skip" | "break"
            | "continue" | "return" => self.control(tree),
            "int" | "float" | "true" | "false" | "constant" => self.constant(tree),
            _ => self.expression(tree),
        };
        self.depth -= 1;
        value
    }

    fn all(&mut self, trees: &[Tree]) -> Option<Vec<Value>> {
        trees.iter().map(|tree| self.eval(tree)).collect()
    }

    fn meaning(&self, position: &Tree) -> Option<Meaning> {
        Some(self.outline.items.get(position.word::<usize>()?)?.0)
    }

    fn number_type(&self, position: &Tree) -> Option<&'static Shape> {
        let Meaning::Type(wanted) = self.meaning(position)? else { return None };
        number_type(|_, id| id == wanted)
    }

    fn constant(&mut self, tree: &Tree) -> Option<Value> {
        let (number, suffix) = match tree.form() {
            ("true", []) => return Some(Value::Node(Graph::TRUE)),
            ("false", []) => return Some(Value::Node(Graph::FALSE)),
            ("constant", [position]) => {
                let Meaning::Constant(constant) = self.meaning(position)? else { return None };
                return self.graph.constant(constant).map(Value::Node);
            }
            ("int", [Tree { tag, .. }, suffix @ ..]) => (
                Untyped::Integer(tag.starts_with('-'), tag.trim_start_matches('-').parse().ok()?),
                suffix,
            ),
            ("float", [digits, suffix @ ..]) => (Untyped::Decimal(digits.tag), suffix),
            _ => return None,
        };
        let number = Value::Untyped(Rc::new(number));
        let [suffix] = suffix else { return Some(number) };
        self.graph.typed(&number, number_type(|name, _| name == suffix.tag)?)
    }

    fn expression(&mut self, tree: &Tree) -> Option<Value> {
        match tree.form() {
            ("local", [local]) => self.local(local)?.clone(),
            ("item", [local, index]) => self.local(local)?.clone().or_else(|| self.eval(index)),
            ("call", [name, operands @ ..]) => {
                let operands = self.all(operands)?;
                self.graph.call(name.tag, &operands)
            }
            ("typed", [ty, value]) => match (self.eval(value)?, self.number_type(ty)) {
                (value, Some(shape)) => self.graph.typed(&value, shape),
                (Value::Untyped(_), None) => None,
                (value, None) => Some(value),
            },
            ("as", [ty, value]) => {
                let (value, shape) = (self.eval(value)?, self.number_type(ty)?);
                self.graph.cast(&value, shape)
            }
            ("field", [base, name]) => {
                self.eval(base).and_then(|base| self.graph.field(&base, name.tag))
            }
            ("index", [array, at]) => {
                let (array, at) = (self.eval(array)?, self.index(at)?);
                self.graph.item(&array, at)
            }
            ("array", items) => Some(Value::Items(self.all(items)?.into())),
            ("option", []) => Some(Value::Maybe(Graph::FALSE, None)),
            ("option", [value]) => {
                Some(Value::Maybe(Graph::TRUE, Some(Rc::new(self.eval(value)?))))
            }
            ("repeat", [item, len]) => {
                let (item, len) = (self.eval(item)?, self.index(len)?);
                self.graph.repeat(item, len)
            }
            ("struct", fields) => {
                let field = |field: &Tree| Some((field.tag, self.eval(field.parts.first()?)?));
                Some(Value::Fields(fields.iter().map(field).collect::<Option<_>>()?))
            }
            ("update", [given, rest]) => {
                let (given, mut whole) = (self.eval(given)?, self.eval(rest)?);
                for (name, value) in self.graph.fields(&given)? {
                    whole = self.replace(&whole, &[Selector::Field(name)], value)?;
                }
                Some(whole)
            }
            ("helper" | "combine", [callee, arguments @ ..]) => self.callee(callee, arguments),
            _ => None,
        }
    }

    fn callee(&mut self, callee: &Tree, arguments: &[Tree]) -> Option<Value> {
        let arguments = self.all(arguments)?;
        match self.meaning(callee)? {
            Meaning::Body(outline) => call(self.graph, outline, arguments, self.depth + 1),
            Meaning::Kernel(op) if op.output.size > 0 => {
                let mut operands = Vec::new();
                for argument in &arguments {
                    let pieces = self.graph.pieces(argument, op.output)?;
                    operands.push(self.graph.pack(pieces, op.output));
                }
                Some(Value::Node(self.graph.apply(op, &operands)))
            }
            _ => None,
        }
    }

    pub fn index(&mut self, tree: &Tree) -> Option<usize> {
        self.eval(tree).and_then(|value| self.graph.index(&value))
    }

    pub fn local(&mut self, local: &Tree) -> Option<&mut Option<Value>> {
        self.state.locals.get_mut(local.word::<usize>()?)
    }

    fn control(&mut self, tree: &Tree) -> Option<Value> {
        match tree.form() {
            ("block", statements) => {
                return self.scope(&mut |frame| {
                    let mut value = Value::unit();
                    for statement in statements {
                        if !frame.is_dead() {
                            value = frame.eval(statement)?;
                        }
                    }
                    Some(value)
                });
            }
            ("if", [condition, then, otherwise]) => {
                let condition = self.eval(condition)?.node()?;
                return self
                    .branch(condition, &mut |it| it.eval(then), &mut |it| it.eval(otherwise));
            }
            ("match", [value, arms @ ..]) => {
                let value = self.eval(value)?;
                return self.scope(&mut |frame| frame.arms(&value, arms));
            }
            ("let", [pattern, value]) => {
                let value = self.eval(value)?;
                self.matches(pattern, &value)?;
            }
            ("for", parts) => self.for_loop(parts)?,
            ("assign", [target, value, operator @ ..]) => {
                let (mut value, place) = (self.eval(value)?, self.place(target)?);
                if let [operator] = operator {
                    let old = self.read(&place)?;
                    value = self.graph.call(operator.tag, &[old, value])?;
                }
                self.write(&place, value)?;
            }
            ("set_or_skip", [array, at, value]) => {
                let (mut place, at, value) =
                    (self.place(array)?, self.index(at)?, self.eval(value)?);
                let array = self.read(&place)?;
                if at < self.graph.len(&array)? {
                    place.1.push(Selector::Item(at));
                    self.write(&place, value)?;
                }
            }
            ("break", [target]) => self.leave(Target::Break(target.word()?), Value::unit()),
            ("continue", [target]) => self.leave(Target::Continue(target.word()?), Value::unit()),
            ("return", [value]) => {
                let value = self.eval(value)?;
                self.leave(Target::Return, value);
            }
            _ => return None,
        }
        Some(Value::unit())
    }

    pub fn place(&mut self, tree: &Tree) -> Option<Place> {
        let (mut place, selector) = match tree.form() {
            ("item", [local, index]) if self.local(local)?.is_none() => return self.place(index),
            ("local" | "item", [local, ..]) => return Some(Place(local.word()?, Vec::new())),
            ("field", [base, name]) => (self.place(base)?, Selector::Field(name.tag)),
            ("index", [array, at]) => (self.place(array)?, Selector::Item(self.index(at)?)),
            _ => return None,
        };
        place.1.push(selector);
        Some(place)
    }

    fn read(&mut self, Place(local, selectors): &Place) -> Option<Value> {
        let whole = self.state.locals[*local].clone()?;
        selectors.iter().try_fold(whole, |value, selector| match *selector {
            Selector::Field(name) => self.graph.field(&value, name),
            Selector::Item(at) => self.graph.item(&value, at),
        })
    }

    pub fn write(&mut self, Place(local, selectors): &Place, value: Value) -> Option<()> {
        let whole = self.state.locals[*local].clone()?;
        self.state.locals[*local] = Some(self.replace(&whole, selectors, value)?);
        Some(())
    }

    fn replace(&mut self, whole: &Value, selectors: &[Selector], new: Value) -> Option<Value> {
        Some(match selectors {
            [] => new,
            [Selector::Field(name), rest @ ..] => {
                let mut fields = self.graph.fields(whole)?;
                let (_, part) = fields.iter_mut().find(|field| field.0 == *name)?;
                *part = self.replace(part, rest, new)?;
                Value::Fields(fields.into())
            }
            [Selector::Item(at), rest @ ..] => {
                let mut items = self.graph.items(whole)?;
                items[*at] = self.replace(items.get(*at)?, rest, new)?;
                Value::Items(items.into())
            }
        })
    }

    pub fn is_dead(&self) -> bool {
        self.state.live == Graph::FALSE
    }

    /// Forgets the locals that the code binds.
    pub fn scope(&mut self, code: Code<'_, 'f>) -> Option<Value> {
        self.graph.spend(self.state.locals.len() / 32)?;
        let outside: Vec<_> = self.state.locals.iter().map(Option::is_some).collect();
        let value = code(self);
        for (local, outside) in self.state.locals.iter_mut().zip(outside) {
            local.take_if(|_| !outside);
        }
        value
    }

    pub fn branch(
        &mut self,
        condition: Id,
        then: Code<'_, 'f>,
        otherwise: Code<'_, 'f>,
    ) -> Option<Value> {
        match condition {
            Graph::TRUE => return then(self),
            Graph::FALSE => return otherwise(self),
            _ => {}
        }
        let (before, cost, exits) = (self.state.clone(), self.graph.scalar_cost, self.exits.len());
        let live = before.live;
        self.state.live = self.graph.and(live, condition);
        let value = then(self)?;
        let state = std::mem::replace(&mut self.state, before);
        let cost = std::mem::replace(&mut self.graph.scalar_cost, cost);

        let failed = self.graph.not(condition);
        self.state.live = self.graph.and(live, failed);
        let other = otherwise(self)?;
        let value =
            self.merge(condition, Exit { target: Target::Return, state, value, cost }, other)?;
        if self.exits.len() == exits {
            self.state.live = live;
        }
        Some(value)
    }

    /// Joins another path, which `condition` tells from this one, and the values of the two.
    fn merge(&mut self, condition: Id, other: Exit, own: Value) -> Option<Value> {
        let Exit { state, value, cost, .. } = other;
        if state.live == Graph::FALSE {
            return Some(own);
        }
        self.graph.scalar_cost = self.graph.scalar_cost.max(cost);
        if self.is_dead() {
            self.state = state;
            return Some(value);
        }
        for (own, theirs) in self.state.locals.iter_mut().zip(&state.locals) {
            *own = match (theirs, &own) {
                (Some(theirs), Some(own)) => Some(self.graph.select(condition, theirs, own)?),
                _ => None,
            };
        }
        self.state.live = self.graph.or(state.live, self.state.live);
        self.graph.select(condition, &value, &own)
    }

    fn leave(&mut self, target: Target, value: Value) {
        let mut state = self.state.clone();
        if target == Target::Return {
            state.locals.fill(None);
        }
        self.exits.push(Exit { target, state, value, cost: self.graph.scalar_cost });
        self.state.live = Graph::FALSE;
    }

    /// Runs the code in a scope, at whose end the exits to `target` land.
    pub fn until(&mut self, target: Target, code: Code<'_, 'f>) -> Option<Value> {
        let (live, earlier) = (self.state.live, self.exits.len());
        self.scope(&mut |frame| {
            let mut value = code(frame)?;
            let landing: Vec<_> =
                frame.exits.extract_if(earlier.., |exit| exit.target == target).collect();
            for exit in landing.into_iter().rev() {
                value = frame.merge(exit.state.live, exit, value)?;
            }
            if frame.exits.len() == earlier {
                frame.state.live = live;
            }
            Some(value)
        })
    }
}
