//! Reading and writing fields and items.

use super::{Flow, Machine, field, stuck};
use crate::op::ir::{BinaryOp, Expr, ExprKind, LocalId};
use crate::op::prove::term::{Function, Key, Node, Term};
use crate::op::prove::types::Access;

/// A computed index into an array up to this long becomes a choice between its items.
const MAX_CHOICES: usize = 16;

/// One step from a value to a part of it.
enum Step {
    Key(Key),
    Computed(Term),
}

impl<'a> Machine<'a> {
    pub(super) fn read(&mut self, expr: &'a Expr) -> Flow {
        // A place's indices are evaluated before its root is read.
        if expr.place_root().is_some() {
            let (root, steps) = self.place(expr)?;
            return self.follow(self.local(root)?, &steps);
        }
        match &expr.kind {
            ExprKind::Field(base, member) => {
                self.eval(base).map(|base| self.part(base, &field(member)))
            }
            ExprKind::Index(base, index) => {
                let (base, index) = (self.eval(base)?, self.eval(index)?);
                let step = self.step(index);
                self.follow(base, &[step])
            }
            _ => self.eval(expr),
        }
    }

    pub(super) fn assign(
        &mut self,
        place: &'a Expr,
        op: Option<BinaryOp>,
        value: &'a Expr,
    ) -> Flow {
        let mut value = self.eval(value)?;
        let (root, steps) = self.place(place)?;
        if let Some(op) = op {
            let old = self.follow(self.local(root)?, &steps)?;
            value = self.binary(op, old, value);
        }
        self.store(root, &steps, value)
    }

    pub(super) fn set_or_skip(
        &mut self,
        place: &'a Expr,
        index: &'a Expr,
        value: &'a Expr,
    ) -> Flow {
        let (root, mut steps) = self.place(place)?;
        let (index, value) = (self.eval(index)?, self.eval(value)?);
        let array = self.follow(self.local(root)?, &steps)?;
        let inside = self.is_inside(array, index);
        steps.push(self.step(index));
        self.branch(
            inside,
            |machine| machine.store(root, &steps, value),
            |machine| Ok(machine.unit()),
        )
    }

    pub(super) fn get_or(&mut self, array: Term, index: Term, fallback: Term) -> Flow {
        let (inside, step) = (self.is_inside(array, index), self.step(index));
        self.branch(inside, |machine| machine.follow(array, &[step]), |_| Ok(fallback))
    }

    pub(super) fn part(&mut self, whole: Term, key: &Key) -> Term {
        if let Key::Index(index) = key {
            self.note(whole, Access::Constant(*index));
        }
        self.terms.part(whole, key)
    }

    fn is_inside(&mut self, array: Term, index: Term) -> Term {
        let length = self.length(self.terms.ty(array));
        self.binary(BinaryOp::Lt, index, length)
    }

    fn place(&mut self, place: &'a Expr) -> Flow<(LocalId, Vec<Step>)> {
        let (ExprKind::Field(base, _) | ExprKind::Index(base, _)) = &place.kind else {
            return place
                .place_root()
                .map_or_else(|| stuck("it assigns to a value"), |root| Ok((root, vec![])));
        };
        let (root, mut steps) = self.place(base)?;
        match &place.kind {
            ExprKind::Field(_, member) => steps.push(Step::Key(field(member))),
            ExprKind::Index(_, index) => {
                steps.push(self.eval(index).map(|index| self.step(index))?)
            }
            _ => {}
        }
        Ok((root, steps))
    }

    fn step(&mut self, index: Term) -> Step {
        let ty = self.index_type();
        self.terms.types.unify(ty, self.terms.ty(index));
        match self.terms.whole(index).and_then(|index| index.try_into().ok()) {
            Some(index) => Step::Key(Key::Index(index)),
            None => Step::Computed(index),
        }
    }

    fn note(&mut self, array: Term, access: Access) {
        self.terms.types.info_mut(self.terms.ty(array)).accesses.insert(access);
    }

    /// The keys that a step may take, each with its condition; the last is taken if no other is.
    /// None if they cannot be listed.
    fn keys(&mut self, whole: Term, step: &Step) -> Vec<(Term, Key)> {
        let always = self.terms.boolean(true);
        let index = match step {
            Step::Key(key) => return vec![(always, key.clone())],
            Step::Computed(index) => *index,
        };
        if let Node::Counter(depth) = *self.terms.node(index) {
            self.note(whole, Access::Counter(depth));
            return vec![(always, Key::Each)];
        }
        self.learn_plain(whole);
        self.note(whole, Access::Computed);
        let length = self.constant_length(self.terms.ty(whole)).filter(|&n| n <= MAX_CHOICES);
        let choice = |at| {
            let position = self.index(at);
            (self.binary(BinaryOp::Eq, index, position), Key::Index(at))
        };
        (0..length.unwrap_or(0)).map(choice).collect()
    }

    fn follow(&mut self, mut value: Term, steps: &[Step]) -> Flow {
        for step in steps {
            let mut keys = self.keys(value, step);
            self.spend(keys.len())?;
            value = match (keys.pop(), step) {
                (Some((_, last)), _) => {
                    keys.iter().fold(self.part(value, &last), |other, (taken, key)| {
                        let part = self.part(value, key);
                        self.terms.choose(*taken, part, other)
                    })
                }
                (None, Step::Computed(index)) => {
                    let ty = self.terms.types.part(self.terms.ty(value), &Key::Each);
                    self.terms.make(Node::Apply(Function::Item, vec![value, *index]), ty)
                }
                (None, Step::Key(key)) => self.part(value, key),
            };
        }
        Ok(value)
    }

    fn store(&mut self, root: LocalId, steps: &[Step], value: Term) -> Flow {
        let updated = self.updated(self.local(root)?, steps, value)?;
        self.frame.state.locals[root.0] = Some(updated);
        Ok(self.unit())
    }

    /// `whole`, with `value` at the end of the steps.
    fn updated(&mut self, whole: Term, steps: &[Step], value: Term) -> Flow {
        let Some((step, deeper)) = steps.split_first() else {
            self.terms.unify(whole, value);
            return Ok(value);
        };
        let (ty, keys) = (self.terms.ty(whole), self.keys(whole, step));
        self.spend(keys.len() + self.terms.node(whole).children().len() / 4)?;
        if let Step::Computed(index) = *step {
            if keys.is_empty() {
                let old = self.follow(whole, std::slice::from_ref(step))?;
                let item = self.updated(old, deeper, value)?;
                return Ok(self
                    .terms
                    .make(Node::Apply(Function::Store, vec![whole, index, item]), ty));
            }
            if let Node::Counter(depth) = *self.terms.node(index) {
                self.filled.push((ty, self.loop_ends[depth]));
            }
        }
        let mut parts = Vec::new();
        for (taken, key) in keys {
            let old = self.part(whole, &key);
            let new = self.updated(old, deeper, value)?;
            parts.push((key, self.terms.choose(taken, new, old)));
        }
        Ok(self.terms.record(Some(whole), parts, ty))
    }
}
