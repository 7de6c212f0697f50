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
use super::term::{Function, Node, Symbol, Term, Terms};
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
    /// Types whose `min` and `max` are choices by comparison, and not sets of their operands.
    compared_extremes: &'a BTreeSet<Ty>,
    survey: &'a Survey,
    case: Case,
    /// For each term and precision, its normal form and the number of the case in which it holds.
    normal_forms: Vec<[(Term, usize); 3]>,
    case_number: usize,
    reliance: Reliance,
    steps_left: usize,
}

impl Decider<'_> {
    /// What a proof that the sides are equal relies on, if one is found.
    pub fn prove(&mut self, sides: [Term; 2], premises: &Premises) -> Option<Reliance> {
        let reachable = self.terms.reachable(&sides);
        self.steps_left = self.steps_left.saturating_sub(reachable.len());
        let survey = Survey::of(self.terms, reachable);
        let (none, mixed) = (BTreeSet::new(), &survey.extremes & &survey.other_uses);
        let strategies: &[_] = if mixed.is_empty() { &[&none] } else { &[&none, &mixed] };
        strategies.iter().find_map(|&compared_extremes| {
            let steps = self.steps_left.min(STEPS_PER_ATTEMPT);
            let mut attempt = Attempt {
                terms: self.terms,
                names: self.names,
                checkable: &self.checkable,
                premises,
                compared_extremes,
                survey: &survey,
                case: Case::default(),
                normal_forms: vec![[(sides[0], 0); 3]; sides[0].max(sides[1]).0 + 1],
                case_number: 0,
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

/// How the two sides use each type.
#[derive(Default)]
struct Survey {
    /// Types that meet IEEE comparisons, for which NaN and the zeros are cases of their own.
    ieee: BTreeSet<Ty>,
    /// Types that meet `min` or `max`.
    extremes: BTreeSet<Ty>,
    /// Types that meet any other function, or a literal.
    other_uses: BTreeSet<Ty>,
    /// Whole numbers written in the op, which therefore fit their types.
    literals: BTreeSet<(Ty, i128)>,
}

impl Survey {
    fn of(terms: &Terms, reachable: BTreeSet<Term>) -> Self {
        use Method::*;
        let mut survey = Self::default();
        for term in reachable {
            let (function, ty) = match terms.node(term) {
                Node::Apply(function, arguments) if !arguments.is_empty() => {
                    (Some(*function), terms.ty(arguments[0]))
                }
                Node::Number(_) => (None, terms.ty(term)),
                _ => continue,
            };
            survey.literals.extend(terms.whole(term).map(|whole| (ty, whole)));
            match function {
                Some(Function::Method(Min | Max)) => survey.extremes.insert(ty),
                _ => survey.other_uses.insert(ty),
            };
            if let Some(
                Function::Binary(BinaryOp::Eq | BinaryOp::Lt | BinaryOp::Le)
                | Function::Method(
                    Min | Max | IsNan | IsFinite | IsInfinite | WinsMax | WinsMin | Ties,
                ),
            ) = function
            {
                survey.ieee.insert(ty);
            }
        }
        survey
    }
}

impl Attempt<'_> {
    /// `None` if it would take too long.
    fn equal_in_all_cases(&mut self, [left, right]: [Term; 2]) -> Option<bool> {
        let mut cases = vec![Case::default()];
        while let Some(case) = cases.pop() {
            self.case = case;
            self.case_number += 1;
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
