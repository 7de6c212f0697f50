//! Proves one law, part by part of the element, and gathers the type facts that the proof needs.

mod constants;

use std::collections::{BTreeMap, BTreeSet};

use super::decide::{Decider, InnerLaw, Precision, Premises, Reliance};
use super::describe;
use super::execute::{Machine, Obstacle};
use super::facts::{Amount, Fact};
use super::term::{Function, Key, Node, Number, Term};
use super::types::{Access, Kind, Ty};
use crate::op::ir::{self, BinaryOp, Method};

/// The most steps for one law: a second or two in an unoptimised macro.
const STEPS_PER_LAW: usize = 1_000_000;
const MAX_PARTS: usize = 4096;
const MAX_PART_DEPTH: usize = 32;
/// The sizes to try for a modulus, the weakest premise first.
const CONSTANT_BITS: [u32; 11] = [127, 64, 63, 62, 32, 31, 30, 16, 15, 8, 7];

#[derive(Clone, Copy)]
pub enum Law<'a> {
    Associative,
    Commutative,
    Identity(&'a ir::Body),
}

/// A proof that holds if its facts do.
#[derive(Default)]
pub struct Proved {
    /// Each with what to say if it is false.
    pub facts: BTreeMap<Fact, String>,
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
}

/// Two terms that must be equal, as this part of the element.
#[derive(Clone)]
struct Goal {
    sides: [Term; 2],
    path: Vec<Key>,
}

pub fn prove<'a>(law: Law<'a>, machine: &mut Machine<'a>) -> Result<Proved, Obstacle> {
    let [a, b, c] = [0, 1, 2].map(|index| machine.operand(index));
    let goal = |sides| Goal { sides, path: Vec::new() };
    let (goals, inner_law) = match law {
        Law::Associative => {
            let (ab, bc) = (machine.apply(a, b)?, machine.apply(b, c)?);
            let sides = [machine.apply(ab, c)?, machine.apply(a, bc)?];
            (vec![goal(sides)], Some(InnerLaw::Associative))
        }
        Law::Commutative => {
            let sides = [machine.apply(a, b)?, machine.apply(b, a)?];
            (vec![goal(sides)], Some(InnerLaw::Commutative))
        }
        Law::Identity(body) => {
            // The op's parameters say what the const generics are, so it runs first.
            machine.apply(a, b)?;
            let identity = machine.identity(body)?;
            let left = goal([machine.apply(identity, a)?, a]);
            (vec![left, goal([machine.apply(a, identity)?, a])], None)
        }
    };
    let (paths, on_rows) = (machine.terms.types.paths(machine.element), machine.works_on_rows());
    let decider = Decider {
        terms: &mut machine.terms,
        names: &machine.names,
        checkable: paths.keys().copied().collect(),
        steps_left: STEPS_PER_LAW,
        gave_up: false,
    };
    let proved = Proved::default();
    let mut prover = Prover { decider, paths, inner_law, proved, parts: 0 };
    for &(array, end) in &machine.filled {
        prover.require_length(array, end)?;
    }
    goals.iter().try_for_each(|goal| prover.whole(goal))?;
    let limits_the_width =
        |fact: &Fact| matches!(fact, Fact::AtMostParts(path, _) if path.is_empty());
    match prover.proved.facts.iter().find(|(fact, _)| on_rows && limits_the_width(fact)) {
        Some((_, reason)) => Err(reason.clone()),
        None => Ok(prover.proved),
    }
}

impl Prover<'_> {
    /// An element-wise loop must fill its array to the end.
    fn require_length(&mut self, array: Ty, end: Term) -> Result<(), Obstacle> {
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
        let failure = "a loop may not cover the whole of its array".to_owned();
        let (Some(path), Some(length)) = (self.paths.get(&array), length) else {
            return Err(failure);
        };
        self.proved.facts.insert(Fact::AtMostParts(path.clone(), length), failure);
        Ok(())
    }

    /// Proves the goal as a whole if it only chooses between values, and else part by part.
    fn whole(&mut self, goal: &Goal) -> Result<(), Obstacle> {
        self.parts += 1;
        if self.parts > MAX_PARTS || goal.path.len() > MAX_PART_DEPTH {
            return Err("its element has too many parts".to_owned());
        }
        let terms = &*self.decider.terms;
        let info = terms.types.info(terms.ty(goal.sides[0])).clone();
        if info.parts.is_empty() {
            let proved = self.equation(goal)
                || self.inner_law.is_none() && self.by_values_of_constants(goal);
            return if proved { Ok(()) } else { Err(self.unproved(&goal.path)) };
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
            self.rest(goal, &keys)?;
        }
        Ok(())
    }

    fn part(&mut self, goal: &Goal, key: &Key) -> Goal {
        let sides = goal.sides.map(|side| self.decider.terms.part(side, key));
        Goal { sides, path: [&goal.path[..], std::slice::from_ref(key)].concat() }
    }

    /// The parts that the op never names must obey the law too, or not exist.
    fn rest(&mut self, goal: &Goal, named: &[Key]) -> Result<(), Obstacle> {
        let rest = self.part(goal, &Key::Rest);
        if self.equation(&rest) {
            return Ok(());
        }
        if named.iter().any(|key| matches!(key, Key::Index(index) if *index >= named.len())) {
            return Err(self.unproved(&rest.path));
        }
        let named: Vec<_> = named.iter().map(|key| format!("`{key}`")).collect();
        let reason = format!(
            "it may differ in the parts of `{}` other than {}",
            describe(&goal.path),
            named.join(", ")
        );
        let fact = Fact::AtMostParts(goal.path.clone(), Amount::Whole(named.len() as i128));
        self.proved.facts.insert(fact, reason);
        Ok(())
    }

    fn unproved(&self, path: &[Key]) -> Obstacle {
        let place =
            if path.is_empty() { String::new() } else { format!(" for `{}`", describe(path)) };
        if self.decider.gave_up {
            format!("it has too many cases to try{place}")
        } else {
            format!("neither a proof nor a counterexample was found{place}")
        }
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

    /// Proves the goal, and records what that needs.
    fn equation(&mut self, goal: &Goal) -> bool {
        if goal.sides[0] == goal.sides[1] {
            return true;
        }
        let Some((premises, reliance)) = self.weakest_premises(goal, &BTreeMap::new()) else {
            return false;
        };
        let facts = self.facts(&premises, &reliance);
        self.proved.facts.extend(facts);
        for ty in reliance.rounded {
            match self.paths.get(&ty) {
                Some(path) => drop(self.proved.rounded.insert(path.clone())),
                None => self.proved.always_rounded = true,
            }
        }
        true
    }

    /// The premises that need no fact.
    fn plain_premises(&self, precision: Precision, values: &BTreeMap<Term, Term>) -> Premises {
        Premises {
            precision,
            kinds: BTreeMap::new(),
            distinct_constants: false,
            constant_bits: None,
            values: values.clone(),
            inner_law: self.inner_law,
        }
    }

    fn weakest_premises(
        &mut self,
        goal: &Goal,
        values: &BTreeMap<Term, Term>,
    ) -> Option<(Premises, Reliance)> {
        let open: Vec<_> = self.open_types(goal).collect();
        let known = |prover: &Self, ty| prover.decider.terms.types.info(ty).kind;
        let rounded = self.plain_premises(Precision::Rounded, values);
        let mut candidates = vec![self.plain_premises(Precision::Exact, values), rounded.clone()];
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
        if self.has_remainder_by_constant(goal) {
            let strongest = candidates[candidates.len() - 1].clone();
            let strongest = Premises { distinct_constants: false, ..strongest };
            let bounded = |bits| Premises { constant_bits: Some(bits), ..strongest.clone() };
            candidates.extend(CONSTANT_BITS.map(bounded));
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

    fn has_remainder_by_constant(&self, goal: &Goal) -> bool {
        let terms = &*self.decider.terms;
        let nodes: Vec<_> =
            terms.reachable(&goal.sides).into_iter().map(|term| terms.node(term)).collect();
        let is_remainder = |node: &&Node| {
            matches!(
                node,
                Node::Apply(
                    Function::Binary(BinaryOp::Rem) | Function::Method(Method::RemEuclid),
                    _
                )
            )
        };
        nodes.iter().any(is_remainder) && nodes.iter().any(|node| matches!(node, Node::Constant(_)))
    }

    fn attempt(&mut self, goal: &Goal, premises: Premises) -> Option<(Premises, Reliance)> {
        self.decider.prove(goal.sides, &premises).map(|reliance| (premises, reliance))
    }

    /// The facts that a proof needs, each with what to say if it is false.
    fn facts(&self, premises: &Premises, reliance: &Reliance) -> BTreeMap<Fact, String> {
        let (terms, names) = (&*self.decider.terms, self.decider.names);
        let mut facts = BTreeMap::new();
        let mut require = |fact, reason| drop(facts.insert(fact, reason));
        for (path, kind) in premises.kinds.iter().map(|(ty, kind)| (&self.paths[ty], kind)) {
            let (fact, noun) = match kind {
                Kind::Unsigned => (Fact::Unsigned(path.clone()), "is unsigned"),
                _ => (Fact::NoFloats(path.clone()), "holds no floats"),
            };
            require(fact, format!("the proof holds only if `{}` {noun}", describe(path)));
        }
        for path in reliance.precise.iter().map(|ty| &self.paths[ty]) {
            let reason = format!(
                "the proof tells constants apart that a 16-bit `{}` may not",
                describe(path)
            );
            require(Fact::NotHalf(path.clone()), reason);
        }
        for &(constant, bits) in &reliance.small {
            let reason =
                format!("the proof needs `{}` to be from 0 to 2^{bits}", names[constant.0].text);
            require(Fact::Small(constant, bits), reason);
        }
        for path in reliance.ordered.iter().map(|ty| &self.paths[ty]) {
            let reason =
                format!("the proof compares `{}` as an integer or a real float", describe(path));
            require(Fact::Ordered(path.clone()), reason);
        }
        for &(x, y) in &reliance.distinct {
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
        for (&(op, ty), law) in reliance.inner_ops.iter().zip(self.inner_law.into_iter().cycle()) {
            let reason = format!("`{}`, which it calls, does not claim that law", names[op.0].text);
            require(Fact::Claims(op, self.paths[&ty].clone(), law), reason);
        }
        facts
    }
}
