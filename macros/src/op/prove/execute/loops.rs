//! Loops. One with literal ends is unrolled. Any other is run once, for a symbolic item that
//! represents all items.
//!
//! That is sound if the iterations are independent. So an iteration may access what the loop
//! assigns only at its counter, and an array type may be indexed by one counter and in no other
//! way. The iteration's result is correct only for that one item, so the loop wraps it in a
//! `Filled` node. Only indexing by the counter unwraps it; a comparison or a call on the whole
//! array can't see inside.

use std::collections::BTreeSet;

use super::{Exit, Flow, Machine, address, stuck};
use crate::op::ir::{Expr, ExprKind, LocalId, Loop, PatKind, Source};
use crate::op::prove::term::{Key, Node, Number, Term};
use crate::op::prove::types::{Access, Kind};

/// Longer loops are run once for all items if they can be.
const PREFER_WRITTEN_OUT: i128 = 32;
const MAX_ROUNDS: i128 = 4096;

const NOT_ELEMENTWISE: &str = "a loop is neither of a literal length nor element-wise, as in \
                               `for i in 0..N { out[i] = f(a[i], b[i]) }`";

impl<'a> Machine<'a> {
    pub(super) fn repeat(&mut self, each: &'a Loop) -> Flow {
        let mut rounds = match &each.source {
            Source::Array(array) => {
                let array = self.eval(array)?;
                let length = self.constant_length(self.terms.ty(array));
                let Some(length) = length.filter(|&length| length as i128 <= MAX_ROUNDS) else {
                    return stuck(NOT_ELEMENTWISE);
                };
                (0..length).map(|index| self.part(array, &Key::Index(index))).collect()
            }
            Source::Range { start, end, inclusive } => {
                let (start, end) = (self.eval(start)?, self.eval(end)?);
                self.terms.unify(start, end);
                self.terms.learn(start, Kind::Integer);
                let (first, last) = (self.terms.whole(start), self.terms.whole(end));
                // A length may become known only later, and the loop must then keep its form.
                let site = (self.frame.call, address(each));
                if first == Some(0)
                    && !inclusive
                    && (last.is_none_or(|last| last > PREFER_WRITTEN_OUT)
                        || self.run_for_all.contains(&site))
                    && self.is_elementwise(each)
                {
                    self.run_for_all.insert(site);
                    return self.once_for_all(each, end);
                }
                let short =
                    |(first, last): &(i128, i128)| last.saturating_sub(*first) <= MAX_ROUNDS;
                let Some((first, last)) = first.zip(last).filter(short) else {
                    return stuck(NOT_ELEMENTWISE);
                };
                let ty = self.terms.ty(start);
                let counters = (first..=last).filter(|&counter| *inclusive || counter < last);
                counters
                    .map(|counter| self.terms.number(Number::Whole(counter), ty))
                    .collect::<Vec<_>>()
            }
        };
        self.spend(rounds.len())?;
        if let Some(step) = &each.step {
            let step = self.eval(step)?;
            let Some(step @ 1..) = self.terms.whole(step).and_then(|s| usize::try_from(s).ok())
            else {
                return stuck(NOT_ELEMENTWISE);
            };
            rounds = rounds.into_iter().step_by(step).collect();
        }
        if each.reversed {
            rounds.reverse();
        }
        self.catch(Exit::Break(each.id), |machine| {
            rounds.into_iter().try_for_each(|value| machine.round(each, value).map(drop))?;
            Ok(machine.unit())
        })
    }

    fn round(&mut self, each: &'a Loop, value: Term) -> Flow {
        self.bind(&each.pat, value)?;
        self.catch(Exit::Continue(each.id), |machine| machine.eval(&each.body))
    }

    fn once_for_all(&mut self, each: &'a Loop, end: Term) -> Flow {
        let depth = self.loop_ends.len();
        let counter = self.terms.make(Node::Counter(depth), self.terms.ty(end));
        let (exits, before) = (self.frame.exits.len(), self.frame.state.locals.clone());
        self.loop_ends.push(end);
        let value = self.round(each, counter);
        self.loop_ends.pop();
        if self.frame.exits.len() > exits {
            return stuck(NOT_ELEMENTWISE);
        }
        for (local, before) in self.frame.state.locals.iter_mut().zip(before) {
            if let Some((before, after)) = before.zip(*local).filter(|(x, y)| x != y) {
                *local =
                    Some(self.terms.make(Node::Filled(depth, before, after), self.terms.ty(after)));
            }
        }
        value
    }

    /// Whether the body reaches the outer locals that it assigns only through the counter.
    fn is_elementwise(&self, each: &Loop) -> bool {
        let PatKind::Bind(counter, None) = each.pat.kind else { return false };
        let mut assigned = BTreeSet::new();
        each.body.walk(&mut |expr| assigned.extend(expr.assigned_local()));
        assigned.retain(|local| self.frame.state.locals[local.0].is_some());
        each.step.is_none() && !assigned.is_empty() && only_at(&each.body, counter, &assigned)
    }

    /// Refuses arrays for which one item cannot stand for all.
    pub(super) fn check_elementwise_arrays(&self) -> Flow<()> {
        let types = &self.terms.types;
        for ty in types.all() {
            let accesses = &types.info(ty).accesses;
            let Some(counter @ Access::Counter(_)) = accesses.last() else { continue };
            let inside = types.info(ty).parts.get(&Key::Each).map(|&item| types.paths(item));
            let diagonal =
                inside.iter().flatten().any(|(&ty, _)| types.info(ty).accesses.contains(counter));
            if accesses.len() > 1 || diagonal {
                return stuck(
                    "an array is indexed by the counter of a loop and in another way too",
                );
            }
        }
        Ok(())
    }
}

/// Whether `expr` uses the `assigned` locals only in places that the counter indexes, and never
/// changes the counter.
fn only_at(expr: &Expr, counter: LocalId, assigned: &BTreeSet<LocalId>) -> bool {
    if !expr.place_root().is_some_and(|root| assigned.contains(&root)) {
        return expr.assigned_local() != Some(counter)
            && expr.children().into_iter().all(|child| only_at(child, counter, assigned));
    }
    let (mut place, mut indexed) = (expr, false);
    while let ExprKind::Field(base, _) | ExprKind::Index(base, _) = &place.kind {
        if let ExprKind::Index(_, index) = &place.kind {
            indexed |= matches!(index.kind, ExprKind::Local(local) if local == counter);
            if !only_at(index, counter, assigned) {
                return false;
            }
        }
        place = base;
    }
    indexed
}

impl Expr {
    /// The local that this very expression assigns to.
    pub(super) fn assigned_local(&self) -> Option<LocalId> {
        match &self.kind {
            ExprKind::Assign { place, .. } | ExprKind::SetOrSkip { place, .. } => {
                place.place_root()
            }
            _ => None,
        }
    }
}
