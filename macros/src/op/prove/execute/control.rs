//! Branches and early exits.

use super::{Exit, Flow, Machine, State, Stop, stuck};
use crate::op::ir::{Arm, BinaryOp, Expr};
use crate::op::prove::term::{Node, Term};

impl<'a> Machine<'a> {
    /// Runs both ways of a choice, unless its condition is a constant.
    pub(super) fn branch(
        &mut self,
        condition: Term,
        yes: impl FnOnce(&mut Self) -> Flow,
        no: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        if let Node::Bool(taken) = *self.terms.node(condition) {
            return if taken { yes(self) } else { no(self) };
        }
        self.spend(self.frame.state.locals.len() / 8)?;
        let (before, exits) = (self.frame.state.clone(), self.frame.exits.len());
        self.frame.state.reached = self.terms.and(before.reached, condition);
        let first = self.outcome(yes)?;

        let otherwise = self.terms.not(condition);
        self.frame.state = before.clone();
        self.frame.state.reached = self.terms.and(before.reached, otherwise);
        let second = self.outcome(no)?;

        let value = self.resume(match (first, second) {
            (Some(first), Some(second)) => vec![(condition, first), (otherwise, second)],
            (first, second) => first.or(second).map(|only| (condition, only)).into_iter().collect(),
        });
        if self.frame.exits.len() == exits {
            self.frame.state.reached = before.reached;
        }
        value
    }

    /// Runs `body`, and goes on with the paths that end it or leave it by `exit`.
    pub(super) fn catch(&mut self, exit: Exit, body: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let (reached, exits) = (self.frame.state.reached, self.frame.exits.len());
        let last = self.outcome(body)?;
        let caught = self.frame.exits.extract_if(exits.., |(kind, ..)| *kind == exit);
        let paths = caught.map(|(_, state, value)| (state, value)).chain(last);
        let mut paths: Vec<_> = paths.map(|path| (path.0.reached, path)).collect();
        if exit == Exit::Return {
            paths.iter_mut().for_each(|(_, (state, _))| state.locals.clear());
        }
        let value = self.resume(paths);
        if self.frame.exits.len() == exits {
            self.frame.state.reached = reached;
        }
        value
    }

    pub(super) fn leave(&mut self, exit: Exit, value: Option<Term>) -> Flow {
        let value = value.unwrap_or_else(|| self.unit());
        self.frame.exits.push((exit, self.frame.state.clone(), value));
        Err(Stop::Left)
    }

    pub(super) fn eval_binary(&mut self, op: BinaryOp, x: &'a Expr, y: &'a Expr) -> Flow {
        let x = self.eval(x)?;
        let second = |machine: &mut Self| machine.eval(y);
        match op {
            BinaryOp::And => self.branch(x, second, |machine| Ok(machine.terms.boolean(false))),
            BinaryOp::Or => self.branch(x, |machine| Ok(machine.terms.boolean(true)), second),
            _ => {
                let y = self.eval(y)?;
                Ok(self.binary(op, x, y))
            }
        }
    }

    pub(super) fn arms(&mut self, value: Term, arms: &'a [Arm]) -> Flow {
        let Some((arm, later)) = arms.split_first() else {
            return stuck("a `match` has no arm for some value");
        };
        self.spend(1)?;
        let mut taken = self.bind(&arm.pat, value)?;
        // rustc checks that the arms are exhaustive.
        if later.is_empty() {
            return self.eval(&arm.value);
        }
        if let Some(guard) = &arm.guard {
            let mut assigns = false;
            guard.walk(&mut |expr| assigns |= expr.assigned_local().is_some());
            if assigns || arm.pat.has_binding_alternatives() {
                return stuck("a guard assigns, or follows alternatives that bind names");
            }
            let unmatched = |machine: &mut Self| Ok(machine.terms.boolean(false));
            taken = self.branch(taken, |machine| machine.eval(guard), unmatched)?;
        }
        self.nesting += 1;
        let value = self.branch(
            taken,
            |machine| machine.eval(&arm.value),
            |machine| machine.arms(value, later),
        );
        self.nesting -= 1;
        value
    }

    fn outcome(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow<Option<(State, Term)>> {
        match run(self) {
            Ok(value) => Ok(Some((self.frame.state.clone(), value))),
            Err(Stop::Left) => Ok(None),
            Err(stuck) => Err(stuck),
        }
    }

    /// Merges paths that exclude each other. Each comes with a condition that tells it from the rest.
    fn resume(&mut self, mut paths: Vec<(Term, (State, Term))>) -> Flow {
        let (_, (mut merged, mut value)) = paths.pop().ok_or(Stop::Left)?;
        for (condition, (state, other)) in paths.into_iter().rev() {
            self.spend(state.locals.len() / 8)?;
            value = self.terms.choose(condition, other, value);
            merged.reached = self.terms.or(state.reached, merged.reached);
            for (local, other) in merged.locals.iter_mut().zip(state.locals) {
                *local = local.zip(other).map(|(no, yes)| self.terms.choose(condition, yes, no));
            }
        }
        self.frame.state = merged;
        Ok(value)
    }
}
