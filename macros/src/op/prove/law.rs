//! Proves one law, part by part of the element, and gathers the type facts that the proof needs.

use std::collections::{BTreeMap, BTreeSet};

use super::decide::{Decider, InnerLaw, Precision, Premises, Reliance};
use super::describe;
use super::execute::{Machine, Obstacle};
use super::facts::{Amount, Fact};
use super::refute::Search;
use super::term::{Key, Node, Number, Term};
use super::types::{Access, Kind, Primitive, Ty};
use crate::op::ir;

/// The most steps for one law: a second or two in an unoptimised macro.
const STEPS_PER_LAW: usize = 1_000_000;
const MAX_PARTS: usize = 4096;
const MAX_PART_DEPTH: usize = 32;
/// Each search takes some milliseconds.
const MAX_SEARCHES: usize = 8;

#[derive(Clone, Copy)]
pub enum Law<'a> {
    Associative,
    Commutative,
    Identity(&'a ir::Body),
}

/// Why a law, or a fact that it needs, does not hold.
#[derive(Clone)]
pub enum Failure {
    /// A counterexample, as lines of text.
    Refuted(String),
    Undecided(String),
}

impl From<Obstacle> for Failure {
    fn from(obstacle: Obstacle) -> Self {
        Self::Undecided(obstacle.reason)
    }
}

/// A proof that holds if its facts do.
#[derive(Default)]
pub struct Proved {
    /// Each with what to say if it is false.
    pub facts: BTreeMap<Fact, Failure>,
    /// The law is exact unless one of these parts holds a float.
    pub rounded: BTreeSet<Vec<Key>>,
    /// Arithmetic that is not surely on integers was regrouped somewhere else.
    pub always_rounded: bool,
}

struct Prover<'a> {
    decider: Decider<'a>,
    paths: BTreeMap<Ty, Vec<Key>>,
    inner_law: Option<InnerLaw>,
    proved: Proved,
    parts: usize,
    searches: usize,
    /// The first part that was neither proved nor refuted.
    undecided: Option<Vec<Key>>,
}

/// Two terms that must be equal, and how a message writes them.
#[derive(Clone)]
struct Goal {
    sides: [Term; 2],
    names: [&'static str; 2],
    path: Vec<Key>,
}

pub fn prove<'a>(law: Law<'a>, machine: &mut Machine<'a>) -> Result<Proved, Failure> {
    let [a, b, c] = [0, 1, 2].map(|index| machine.operand(index));
    let goal = |sides, names| Goal { sides, names, path: Vec::new() };
    let (goals, inner_law) = match law {
        Law::Associative => {
            let (ab, bc) = (machine.apply(a, b)?, machine.apply(b, c)?);
            let sides = [machine.apply(ab, c)?, machine.apply(a, bc)?];
            (vec![goal(sides, ["op(op(a, b), c)", "op(a, op(b, c))"])], Some(InnerLaw::Associative))
        }
        Law::Commutative => {
            let sides = [machine.apply(a, b)?, machine.apply(b, a)?];
            (vec![goal(sides, ["op(a, b)", "op(b, a)"])], Some(InnerLaw::Commutative))
        }
        Law::Identity(body) => {
            // The op's parameters say what the const generics are, so it runs first.
            machine.apply(a, b)?;
            let identity = machine.identity(body)?;
            let left = goal([machine.apply(identity, a)?, a], ["op(identity, a)", "a"]);
            (vec![left, goal([machine.apply(a, identity)?, a], ["op(a, identity)", "a"])], None)
        }
    };
    let paths = machine.terms.types.paths(machine.element);
    let decider = Decider {
        terms: &mut machine.terms,
        names: &machine.names,
        checkable: paths.keys().copied().collect(),
        steps_left: STEPS_PER_LAW,
        gave_up: false,
    };
    let proved = Proved::default();
    let mut prover =
        Prover { decider, paths, inner_law, proved, parts: 0, searches: 0, undecided: None };
    for &(array, end) in &machine.filled {
        prover.require_length(array, end)?;
    }
    goals.iter().try_for_each(|goal| prover.whole(goal))?;
    let Some(path) = prover.undecided else { return Ok(prover.proved) };
    let place = if path.is_empty() { String::new() } else { format!(" for `{}`", describe(&path)) };
    Err(Failure::Undecided(if prover.decider.gave_up {
        format!("it has too many cases to try{place}")
    } else {
        format!("neither a proof nor a counterexample was found{place}")
    }))
}

impl Prover<'_> {
    /// An element-wise loop must fill its array to the end.
    fn require_length(&mut self, array: Ty, end: Term) -> Result<(), Failure> {
        let (terms, names) = (&*self.decider.terms, self.decider.names);
        let array = terms.types.find(array);
        let same = |length: Term| match (terms.node(length), terms.node(end)) {
            (Node::Length(x), Node::Length(y)) => terms.types.find(*x) == terms.types.find(*y),
            (x, y) => x == y,
        };
        let length = match terms.node(end) {
            _ if terms.types.info(array).length.is_some_and(same) => return Ok(()),
            Node::Length(other) if terms.types.find(*other) == array => return Ok(()),
            Node::Length(other) => {
                self.paths.get(&terms.types.find(*other)).cloned().map(Amount::LengthOf)
            }
            Node::Constant(symbol) if names[symbol.0].call == 0 => Some(Amount::Constant(*symbol)),
            Node::Number(Number::Whole(length)) => Some(Amount::Whole(*length)),
            _ => None,
        };
        let failure = Failure::Undecided("a loop may not cover the whole of its array".to_owned());
        let (Some(path), Some(length)) = (self.paths.get(&array), length) else {
            return Err(failure);
        };
        self.proved.facts.insert(Fact::AtMostParts(path.clone(), length), failure);
        Ok(())
    }

    /// Proves the goal as a whole if it only chooses between values, and else part by part.
    fn whole(&mut self, goal: &Goal) -> Result<(), Failure> {
        self.parts += 1;
        if self.parts > MAX_PARTS || goal.path.len() > MAX_PART_DEPTH {
            return Err(Failure::Undecided("its element has too many parts".to_owned()));
        }
        let terms = &*self.decider.terms;
        let info = terms.types.info(terms.ty(goal.sides[0])).clone();
        if info.parts.is_empty() {
            return self.leaf(goal);
        }
        let builds = |term: &Term| matches!(terms.node(*term), Node::Record(..) | Node::Repeat(_));
        let ty = terms.ty(goal.sides[0]);
        let only_chooses =
            !terms.reachable(&goal.sides).iter().any(|term| terms.ty(*term) == ty && builds(term));
        if only_chooses && self.equation(goal) {
            return Ok(());
        }

        let length = info.length.and_then(|length| self.decider.terms.whole(length));
        let (keys, complete): (Vec<_>, _) = match (info.accesses.last(), length) {
            _ if !info.parts.contains_key(&Key::Each) => (
                info.parts.keys().filter(|key| **key != Key::Rest).cloned().collect(),
                info.complete,
            ),
            (None | Some(Access::Counter(_)), _) => (vec![Key::Each], true),
            (_, Some(length)) => {
                ((0..length.min(MAX_PARTS as i128) as usize).map(Key::Index).collect(), true)
            }
            _ => {
                let indices = info.accesses.iter().filter_map(|access| match access {
                    Access::Constant(index) => Some(Key::Index(*index)),
                    _ => None,
                });
                (indices.collect(), false)
            }
        };
        for key in &keys {
            let part = self.part(goal, key);
            self.whole(&part)?;
        }
        if !complete {
            self.rest(goal, &keys);
        }
        Ok(())
    }

    fn part(&mut self, goal: &Goal, key: &Key) -> Goal {
        let sides = goal.sides.map(|side| self.decider.terms.part(side, key));
        Goal { sides, path: [&goal.path[..], std::slice::from_ref(key)].concat(), ..*goal }
    }

    /// The parts that the op never names must obey the law too, or not exist.
    fn rest(&mut self, goal: &Goal, named: &[Key]) {
        let rest = self.part(goal, &Key::Rest);
        if self.equation(&rest) {
            return;
        }
        if named.iter().any(|key| matches!(key, Key::Index(index) if *index >= named.len())) {
            self.undecided.get_or_insert(rest.path);
            return;
        }
        let named: Vec<_> = named.iter().map(|key| format!("`{key}`")).collect();
        let mut reason = format!(
            "it may differ in the parts of `{}` other than {}",
            describe(&goal.path),
            named.join(", ")
        );
        if let Some(example) = self.search(&rest, BTreeMap::new()) {
            reason += &format!(", as in{example}");
        }
        let fact = Fact::AtMostParts(goal.path.clone(), Amount::Whole(named.len() as i128));
        self.proved.facts.insert(fact, Failure::Undecided(reason));
    }

    fn leaf(&mut self, goal: &Goal) -> Result<(), Failure> {
        if !self.equation(goal) {
            let floats =
                self.open_types(goal).map(|ty| (ty, Primitive::typical(Kind::Float))).collect();
            let has_fractions = |term: &Term| matches!(self.decider.terms.node(*term), Node::Number(number) if !matches!(number, Number::Whole(_) | Number::Least | Number::Greatest));
            let fractional = self.decider.terms.reachable(&goal.sides).iter().any(has_fractions);
            if let Some(example) =
                self.search(goal, if fractional { floats } else { BTreeMap::new() })
            {
                return Err(Failure::Refuted(example));
            }
            self.undecided.get_or_insert_with(|| goal.path.clone());
        }
        Ok(())
    }

    /// The types in the goal of which a check could tell more than the op's text does.
    fn open_types(&self, goal: &Goal) -> impl Iterator<Item = Ty> + use<> {
        let terms = &*self.decider.terms;
        let is_open = |ty: &Ty| {
            let info = terms.types.info(*ty);
            self.paths.contains_key(ty)
                && info.primitive.is_none()
                && matches!(info.kind, Kind::Unknown | Kind::Scalar | Kind::Integer)
        };
        let types = terms.reachable(&goal.sides).into_iter().map(|term| terms.ty(term));
        types.filter(is_open).collect::<BTreeSet<_>>().into_iter()
    }

    /// Proves the goal from the weakest premises that serve, and records them.
    fn equation(&mut self, goal: &Goal) -> bool {
        if goal.sides[0] == goal.sides[1] {
            return true;
        }
        let Some((premises, reliance)) = self.weakest_premises(goal) else { return false };
        for (&ty, &kind) in &premises.kinds {
            let path = self.paths[&ty].clone();
            let (fact, otherwise, noun) = match kind {
                Kind::Unsigned => (Fact::Unsigned(path.clone()), Kind::Integer, "is unsigned"),
                _ => (Fact::NoFloats(path.clone()), Kind::Float, "holds no floats"),
            };
            if !self.proved.facts.contains_key(&fact) {
                let example =
                    self.search(goal, BTreeMap::from([(ty, Primitive::typical(otherwise))]));
                let reason = format!("the proof holds only if `{}` {noun}", describe(&path));
                self.proved
                    .facts
                    .insert(fact, example.map_or(Failure::Undecided(reason), Failure::Refuted));
            }
        }
        self.record(reliance);
        true
    }

    fn weakest_premises(&mut self, goal: &Goal) -> Option<(Premises, Reliance)> {
        let open: Vec<_> = self.open_types(goal).collect();
        let known = |prover: &Self, ty| prover.decider.terms.types.info(ty).kind;
        let inner_law = self.inner_law;
        let plain = Premises {
            precision: Precision::Exact,
            kinds: BTreeMap::new(),
            distinct_constants: false,
            inner_law,
        };
        let rounded = Premises { precision: Precision::Rounded, ..plain.clone() };
        let mut candidates = vec![plain, rounded.clone()];
        for distinct_constants in [false, true] {
            for kind in [Kind::Integer, Kind::Unsigned] {
                let kinds = open.iter().filter(|&&ty| known(self, ty) < kind).map(|&ty| (ty, kind));
                candidates.push(Premises {
                    kinds: kinds.collect(),
                    distinct_constants,
                    ..rounded.clone()
                });
            }
        }
        candidates.dedup();
        let mut attempts = candidates.into_iter();
        let mut best = attempts.find_map(|premises| self.attempt(goal, premises))?;

        for ty in open {
            for kind in [known(self, ty), Kind::Integer] {
                let mut premises = best.0.clone();
                if premises.kinds.remove(&ty).is_some_and(|assumed| assumed > kind) {
                    premises.kinds.extend((kind != known(self, ty)).then_some((ty, kind)));
                    best = self.attempt(goal, premises).unwrap_or(best);
                }
            }
        }
        if !best.0.kinds.is_empty() && !best.1.rounded.is_empty() {
            let exact = Premises { precision: Precision::Exact, ..best.0.clone() };
            best = self.attempt(goal, exact).unwrap_or(best);
        }
        Some(best)
    }

    fn attempt(&mut self, goal: &Goal, premises: Premises) -> Option<(Premises, Reliance)> {
        self.decider.prove(goal.sides, &premises).map(|reliance| (premises, reliance))
    }

    fn record(&mut self, reliance: Reliance) {
        let (terms, names) = (&*self.decider.terms, self.decider.names);
        let mut require =
            |fact, reason| drop(self.proved.facts.insert(fact, Failure::Undecided(reason)));
        for path in reliance.ordered.iter().map(|ty| &self.paths[ty]) {
            let reason =
                format!("the proof compares `{}` as an integer or a real float", describe(path));
            require(Fact::Ordered(path.clone()), reason);
        }
        for (x, y) in reliance.distinct {
            let constant = |term| match terms.node(term) {
                Node::Constant(symbol) => (Amount::Constant(*symbol), names[symbol.0].text.clone()),
                _ => {
                    let whole = terms.whole(term).unwrap_or(0);
                    (Amount::Whole(whole), whole.to_string())
                }
            };
            let ((x, x_name), (y, y_name)) = (constant(x), constant(y));
            require(
                Fact::Distinct(x, y),
                format!("the proof needs `{x_name}` and `{y_name}` to differ"),
            );
        }
        for ((op, ty), law) in
            reliance.inner_ops.into_iter().zip(self.inner_law.into_iter().cycle())
        {
            let reason = format!("`{}`, which it calls, does not claim that law", names[op.0].text);
            require(Fact::Claims(op, self.paths[&ty].clone(), law), reason);
        }
        for ty in reliance.rounded {
            match self.paths.get(&ty) {
                Some(path) => drop(self.proved.rounded.insert(path.clone())),
                None => self.proved.always_rounded = true,
            }
        }
    }

    fn search(&mut self, goal: &Goal, guesses: BTreeMap<Ty, Primitive>) -> Option<String> {
        if self.searches >= MAX_SEARCHES || goal.path.len() > MAX_PART_DEPTH {
            return None;
        }
        let info = self.decider.terms.types.info(self.decider.terms.ty(goal.sides[0]));
        if !info.parts.is_empty() {
            let mut keys: BTreeSet<_> = info.parts.keys().cloned().collect();
            keys.extend((!info.complete).then_some(Key::Rest));
            if let Some(&Access::Constant(index)) = info.accesses.first() {
                keys = BTreeSet::from([Key::Index(index)]);
            }
            self.searches += usize::from(goal.path.len() == MAX_PART_DEPTH);
            return keys.iter().find_map(|key| {
                let part = self.part(goal, key);
                self.search(&part, guesses.clone())
            });
        }
        self.searches += 1;
        let path: String = goal.path.iter().map(Key::to_string).collect();
        let labels = goal.names.map(|name| format!("{name}{path}"));
        let search = Search {
            terms: self.decider.terms,
            names: self.decider.names,
            paths: &self.paths,
            guesses,
        };
        search.counterexample(goal.sides, &labels)
    }
}
