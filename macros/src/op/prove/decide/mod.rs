//! Decides whether two terms are equal.
//!
//! Both are brought to a normal form. Where that needs a condition which the current case leaves
//! open, the case is divided and each part is tried. So three keys are tried in their 13 orderings,
//! and float keys also as NaN and with either sign, but only as far as the op looks at them.

mod arithmetic;
mod case;
mod conditions;
mod normal;

use std::collections::{BTreeMap, BTreeSet};

use case::{Case, Split};

use super::execute::Name;
use super::term::{Function, Node, Number, Symbol, Term, Terms};
use super::types::{Kind, Ty};
use crate::op::ir::{BinaryOp, Method};

/// The most steps that one attempt may take, so that others get their turn.
const STEPS_PER_ATTEMPT: usize = 400_000;

/// What a normal form keeps of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Bits,
    /// All but which NaN it is.
    Exact,
    /// Its value with no rounding. The sign of a computed zero is a matter of rounding too.
    Rounded,
}

/// The law that calls of other ops may be rewritten by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InnerLaw {
    Associative,
    Commutative,
}

/// What an attempt may take for granted.
#[derive(Clone, PartialEq)]
pub struct Premises {
    pub precision: Precision,
    /// Kinds beyond those that the op's text shows.
    pub kinds: BTreeMap<Ty, Kind>,
    /// Named constants differ from each other.
    pub distinct_constants: bool,
    pub inner_law: Option<InnerLaw>,
}

/// What a proof used, beyond the kinds in its premises.
#[derive(Default)]
pub struct Reliance {
    /// Types whose arithmetic was regrouped.
    pub rounded: BTreeSet<Ty>,
    /// Types compared as real numbers are.
    pub ordered: BTreeSet<Ty>,
    pub distinct: BTreeSet<(Term, Term)>,
    pub inner_ops: BTreeSet<(Symbol, Ty)>,
}

/// What all attempts on one law share.
pub struct Decider<'a> {
    pub terms: &'a mut Terms,
    pub names: &'a [Name],
    /// The types that a check can name.
    pub checkable: BTreeSet<Ty>,
    pub steps_left: usize,
    /// Some attempt was cut short.
    pub gave_up: bool,
}

enum Halt {
    Split(Split),
    TooLarge,
}

type Step<T = Term> = Result<T, Halt>;

struct Attempt<'a> {
    terms: &'a mut Terms,
    names: &'a [Name],
    checkable: &'a BTreeSet<Ty>,
    premises: &'a Premises,
    /// `min` and `max` are choices by comparison, and not sets of their operands.
    compare_extremes: bool,
    /// Types that meet IEEE comparisons, for which NaN and the zeros are cases of their own.
    ieee: BTreeSet<Ty>,
    /// Whole numbers written in the op, which therefore fit their types.
    literals: BTreeSet<(Ty, i128)>,
    case: Case,
    normal_forms: BTreeMap<(Term, Precision), Term>,
    reliance: Reliance,
    steps_left: usize,
}

impl Decider<'_> {
    /// What a proof that the sides are equal relies on, if one is found.
    pub fn prove(&mut self, sides: [Term; 2], premises: &Premises) -> Option<Reliance> {
        let (mut ieee, mut literals, mut has_extremes) = (BTreeSet::new(), BTreeSet::new(), false);
        let reachable = self.terms.reachable(&sides);
        self.steps_left = self.steps_left.saturating_sub(reachable.len());
        for term in reachable {
            match self.terms.node(term) {
                Node::Number(Number::Whole(whole)) => {
                    literals.insert((self.terms.ty(term), *whole));
                }
                Node::Apply(function, arguments) if is_ieee(*function) => {
                    has_extremes |= matches!(function, Function::Method(Method::Min | Method::Max));
                    ieee.insert(self.terms.ty(arguments[0]));
                }
                _ => {}
            }
        }
        let strategies: &[bool] = if has_extremes { &[false, true] } else { &[false] };
        strategies.iter().find_map(|&compare_extremes| {
            let steps = self.steps_left.min(STEPS_PER_ATTEMPT);
            let mut attempt = Attempt {
                terms: self.terms,
                names: self.names,
                checkable: &self.checkable,
                premises,
                compare_extremes,
                ieee: ieee.clone(),
                literals: literals.clone(),
                case: Case::default(),
                normal_forms: BTreeMap::new(),
                reliance: Reliance::default(),
                steps_left: steps,
            };
            let equal = attempt.equal_in_all_cases(sides);
            self.steps_left -= steps - attempt.steps_left;
            self.gave_up |= equal.is_none();
            equal?.then_some(attempt.reliance)
        })
    }
}

fn is_ieee(function: Function) -> bool {
    use Method::*;
    matches!(
        function,
        Function::Binary(BinaryOp::Eq | BinaryOp::Lt | BinaryOp::Le)
            | Function::Method(Min | Max | IsNan | IsFinite | IsInfinite)
    )
}

impl Attempt<'_> {
    /// `None` if it would take too long.
    fn equal_in_all_cases(&mut self, [left, right]: [Term; 2]) -> Option<bool> {
        let mut cases = vec![Case::default()];
        while let Some(case) = cases.pop() {
            self.case = case;
            self.normal_forms.clear();
            let precision = self.premises.precision;
            let equal = self
                .normal(left, precision)
                .and_then(|left| Ok(left == self.normal(right, precision)?));
            match equal {
                Ok(true) => {}
                Ok(false) => return Some(false),
                Err(Halt::Split(split)) => cases.extend(self.case.divide(split)),
                Err(Halt::TooLarge) => return None,
            }
        }
        Some(true)
    }

    fn spend(&mut self, steps: usize) -> Step<()> {
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.unwrap_or(0);
        left.map(drop).ok_or(Halt::TooLarge)
    }

    fn kind(&self, term: Term) -> Kind {
        let ty = self.terms.ty(term);
        self.premises.kinds.get(&ty).copied().unwrap_or(self.terms.types.info(ty).kind)
    }
}
