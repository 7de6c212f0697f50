//! Identities that are named constants. A macro can't see a constant's value, so this finds the
//! values for which the law holds, and leaves it to rustc to check that the constant has one of them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Goal, Prover};
use crate::op::ir::{BinaryOp, Method, UnaryOp};
use crate::op::prove::decide::{Precision, Premises};
use crate::op::prove::facts::{Fact, Known};
use crate::op::prove::term::{Function, Key, Node, Number, Symbol, Term};
use crate::op::prove::types::{Kind, Ty};

/// The most choices of values to try for one part of the element.
const MAX_CHOICES: usize = 700;
const MAX_SHOWN: usize = 3;

/// One number or flag inside a named constant.
struct Leaf {
    constant: Symbol,
    keys: Vec<Key>,
    ty: Ty,
    /// It is read at several places, perhaps as several terms.
    terms: Vec<Term>,
    candidates: Vec<Known>,
}

/// Values for some of the leaves, by their positions.
type Choice = BTreeMap<usize, Known>;

impl Prover<'_> {
    /// Proves the goal for some values of the constants in it, and records them.
    pub(super) fn by_values_of_constants(&mut self, goal: &Goal) -> bool {
        let leaves = self.leaves(goal);
        let (mut found, mut alternatives) = (Vec::<Choice>::new(), BTreeSet::new());
        let mut usual = Vec::new();
        for choice in choices(&leaves) {
            let extends =
                |known: &Choice| known.iter().all(|(at, value)| choice.get(at) == Some(value));
            if found.iter().any(extends) {
                continue;
            }
            let Some(facts) = self.given(goal, &leaves, &choice) else { continue };
            if !facts.iter().any(|fact| matches!(fact, Fact::Unsigned(_))) {
                usual.push(choice.clone());
            }
            alternatives.insert(facts);
            // A float sum's true identity is -0.
            let (zero, negated) =
                (Known::Number(Number::Whole(0)), Known::Number(Number::NegativeZero));
            let signed = |(&at, value): (&usize, &Known)| {
                (at, if *value == zero { &negated } else { value }.clone())
            };
            alternatives.extend(self.given(goal, &leaves, &choice.iter().map(signed).collect()));
            found.push(choice);
        }
        if found.is_empty() {
            return false;
        }
        let describe = |choice: &Choice| {
            let wanted = choice.iter().map(|(&at, value)| {
                let (Leaf { constant, keys, .. }, names) = (&leaves[at], self.decider.names);
                let keys: String = keys.iter().map(Key::to_string).collect();
                format!("`{}{keys}` is {}", names[constant.0].text, value.describe(names))
            });
            wanted.collect::<Vec<_>>().join(" and ")
        };
        // A value that serves only an unsigned type would mislead the user of a signed one.
        let shown = if usual.is_empty() { &found } else { &usual };
        let shown: Vec<_> = shown.iter().take(MAX_SHOWN).map(describe).collect();
        let reason = format!("the proof holds only if {}", shown.join(", or "));
        self.proved.facts.insert(Fact::AnyOf(alternatives), reason);
        true
    }

    /// The facts by which the goal holds with these values.
    fn given(&mut self, goal: &Goal, leaves: &[Leaf], choice: &Choice) -> Option<BTreeSet<Fact>> {
        let (mut values, mut facts) = (BTreeMap::new(), BTreeSet::new());
        for (leaf, value) in choice.iter().map(|(&at, value)| (&leaves[at], value)) {
            let terms = &mut *self.decider.terms;
            let term = match value {
                Known::Bool(value) => terms.boolean(*value),
                Known::Number(number) => terms.number(number.clone(), leaf.ty),
                Known::Constant(other) => terms.make(Node::Constant(*other), leaf.ty),
            };
            values.extend(leaf.terms.iter().map(|&read| (read, term)));
            facts.insert(Fact::Is(leaf.constant, leaf.keys.clone(), value.clone()));
        }
        // Most choices are wrong, and two attempts show that.
        let floats = self.plain_premises(Precision::Rounded, &values);
        let kinds = self.open_types(goal).map(|ty| (ty, Kind::Unsigned)).collect();
        let unsigned = Premises { kinds, distinct_constants: true, ..floats.clone() };
        self.attempt(goal, floats).or_else(|| self.attempt(goal, unsigned))?;

        let (premises, reliance) = self.weakest_premises(goal, &values)?;
        facts.extend(self.facts(&premises, &reliance).into_keys());
        Some(facts)
    }

    fn leaves(&self, goal: &Goal) -> Vec<Leaf> {
        let terms = &*self.decider.terms;
        let (reachable, mut leaves) = (terms.reachable(&goal.sides), Vec::<Leaf>::new());
        for &term in &reachable {
            let ty = terms.ty(term);
            let Some((constant, keys)) = terms.part_of_constant(term) else { continue };
            if self.decider.names[constant.0].call != 0 || !terms.types.info(ty).parts.is_empty() {
                continue;
            }
            match leaves
                .iter_mut()
                .find(|leaf| (leaf.constant, &leaf.keys, leaf.ty) == (constant, &keys, ty))
            {
                Some(leaf) => leaf.terms.push(term),
                None => {
                    let candidates = self.candidates(ty, &reachable);
                    leaves.push(Leaf { constant, keys, ty, terms: vec![term], candidates });
                }
            }
        }
        // A leaf may equal a later one that is a whole constant. So no value depends on itself.
        let whole = |leaf: &Leaf| leaf.keys.is_empty().then_some((leaf.constant, leaf.ty));
        leaves.sort_by_key(|leaf| leaf.keys.is_empty());
        for at in 0..leaves.len() {
            let (leaf, later) = leaves[at..].split_first_mut().expect("`at` is in range");
            let others = later.iter().filter_map(whole).filter(|(_, ty)| *ty == leaf.ty);
            leaf.candidates.extend(others.map(|(other, _)| Known::Constant(other)));
        }
        leaves
    }

    /// The values that could be neutral in what the goal does with this type.
    fn candidates(&self, ty: Ty, reachable: &BTreeSet<Term>) -> Vec<Known> {
        use Number::*;
        let terms = &*self.decider.terms;
        let kind = terms.types.info(ty).kind;
        if kind == Kind::Bool {
            return vec![Known::Bool(false), Known::Bool(true)];
        }
        let mut numbers = BTreeSet::from([Whole(0), Whole(1)]);
        for &term in reachable {
            match terms.node(term) {
                Node::Number(Whole(whole)) if terms.ty(term) == ty => {
                    numbers.extend([Whole(*whole), Whole(whole.wrapping_neg())]);
                }
                Node::Apply(function, operands)
                    if operands.first().is_some_and(|&x| terms.ty(x) == ty) =>
                {
                    let is_arithmetic = matches!(
                        function,
                        Function::Unary(UnaryOp::Neg)
                            | Function::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)
                            | Function::Method(Method::MulAdd)
                    );
                    if !is_arithmetic {
                        numbers.extend([
                            Least,
                            Greatest,
                            Whole(-1),
                            NegativeInfinity,
                            Infinity,
                            Nan,
                        ]);
                    }
                }
                _ => {}
            }
        }
        numbers.retain(|number| {
            !kind.is_discrete() || !matches!(number, NegativeInfinity | Infinity | Nan)
        });
        numbers.into_iter().map(Known::Number).collect()
    }
}

/// The ways to give values to the leaves, those that fix fewer first.
fn choices(leaves: &[Leaf]) -> Vec<Choice> {
    let (mut all, mut next) = (vec![Choice::new()], 0);
    while next < all.len() && all.len() < MAX_CHOICES {
        let choice = all[next].clone();
        let free = choice.last_key_value().map_or(0, |(last, _)| last + 1);
        for (at, leaf) in leaves.iter().enumerate().skip(free) {
            let with =
                |value: &Known| choice.clone().into_iter().chain([(at, value.clone())]).collect();
            all.extend(leaf.candidates.iter().map(with));
        }
        next += 1;
    }
    all.split_off(1)
}
