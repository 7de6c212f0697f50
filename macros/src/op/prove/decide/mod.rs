//! Decides whether two terms are equal.
//!
//! Both are brought to a normal form. Where that needs a condition which the current case leaves
//! open, the case is divided and each part is tried. So three keys are tried in their 13 orderings,
//! and float keys also as NaN and with either sign, but only as far as the op looks at them.

mod arithmetic;
mod case;
mod conditions;
mod modular;
mod normal;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::replace;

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
    /// Every bit, except the sign and payload of a NaN.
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

/// What an attempt may assume.
#[derive(Clone, PartialEq)]
pub struct Premises {
    pub precision: Precision,
    /// Kinds beyond those that the op's text shows.
    pub kinds: BTreeMap<Ty, Kind>,
    /// Named constants differ from each other.
    pub distinct_constants: bool,
    /// Named constants in a remainder are from 0 to 2 to this power.
    pub constant_bits: Option<u32>,
    /// The values of some parts of named constants.
    pub values: BTreeMap<Term, Term>,
    pub inner_law: Option<InnerLaw>,
}

/// What a proof used, beyond the kinds in its premises.
#[derive(Default)]
pub struct Reliance {
    /// Types whose arithmetic was regrouped.
    pub rounded: BTreeSet<Ty>,
    /// Types compared as real numbers are.
    pub ordered: BTreeSet<Ty>,
    /// Types whose constants were ordered as an `f32` has them.
    pub precise: BTreeSet<Ty>,
    pub distinct: BTreeSet<(Term, Term)>,
    /// Constants taken to be from 0 to 2 to this power.
    pub small: BTreeSet<(Symbol, u32)>,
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
    cases_begun: usize,
    reliance: Reliance,
    steps_left: usize,
}

impl Decider<'_> {
    /// What a proof that the sides are equal relies on, if one is found.
    pub fn prove(&mut self, sides: [Term; 2], premises: &Premises) -> Option<Reliance> {
        let roots: Vec<_> = sides.iter().chain(premises.values.values()).copied().collect();
        let reachable = self.terms.reachable(&roots);
        self.steps_left = self.steps_left.saturating_sub(reachable.len());
        let survey = Survey::of(self.terms, self.names, reachable);
        let (none, mixed) = (BTreeSet::new(), survey.mixed_extremes());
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
                normal_forms: Vec::new(),
                case_number: 0,
                cases_begun: 0,
                reliance: Reliance::default(),
                steps_left: steps,
            };
            let equal = attempt.equal_in_all_cases(sides);
            self.steps_left -= steps - attempt.steps_left;
            self.gave_up |= equal.is_none();
            let is_float =
                |ty: &&Ty| !attempt.kind_of(**ty).is_discrete() && self.checkable.contains(ty);
            let precise = survey.delicate.iter().filter(is_float).copied().collect();
            equal?.then_some(Reliance { precise, ..attempt.reliance })
        })
    }
}

/// How the two sides use each type.
#[derive(Default)]
struct Survey {
    /// Types that meet IEEE comparisons, for which NaN and the zeros are cases of their own.
    ieee: BTreeSet<Ty>,
    /// Types that meet `min`, and those that meet `max`.
    minima: BTreeSet<Ty>,
    maxima: BTreeSet<Ty>,
    /// Types that meet any other function, or a literal.
    other_uses: BTreeSet<Ty>,
    /// Types of unknown precision, with constants that a 16-bit float may round together or to zero.
    delicate: BTreeSet<Ty>,
    /// Whole numbers written in the op, which therefore fit their types.
    literals: BTreeSet<(Ty, i128)>,
}

impl Survey {
    fn of(terms: &Terms, names: &[Name], reachable: BTreeSet<Term>) -> Self {
        use Method::*;
        let (mut survey, mut constants) = (Self::default(), BTreeMap::<_, Vec<_>>::new());
        for term in reachable {
            let (function, ty) = match terms.node(term) {
                Node::Apply(Function::Op(op), arguments) => (
                    Some(names[op.0].on_numbers.unwrap_or(Function::Op(*op))),
                    terms.ty(arguments[0]),
                ),
                Node::Apply(function, arguments) if !arguments.is_empty() => {
                    (Some(*function), terms.ty(arguments[0]))
                }
                Node::Number(number) => {
                    constants.entry(terms.ty(term)).or_default().extend(number.to_f64());
                    (None, terms.ty(term))
                }
                _ => continue,
            };
            survey.literals.extend(terms.whole(term).map(|whole| (ty, whole)));
            match function {
                Some(Function::Method(Min)) => survey.minima.insert(ty),
                Some(Function::Method(Max)) => survey.maxima.insert(ty),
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
        constants
            .retain(|ty, values| terms.types.info(*ty).primitive.is_none() && are_close(values));
        survey.delicate = constants.into_keys().collect();
        survey
    }

    /// The types whose `min` or `max` meets something else.
    fn mixed_extremes(&self) -> BTreeSet<Ty> {
        &(&(&self.minima | &self.maxima) & &self.other_uses) | &(&self.minima & &self.maxima)
    }
}

/// Whether `f16` or `bf16` may round two of these numbers, or one and zero, to the same value.
fn are_close(values: &mut Vec<f64>) -> bool {
    values.retain(|value| value.is_finite());
    values.push(0.0);
    values.sort_by(f64::total_cmp);
    let is_exact = |value: f64| value.fract() == 0.0 && value.abs() <= 256.0;
    values.array_windows().any(|&[x, y]| {
        x != y && !(is_exact(x) && is_exact(y)) && y - x <= x.abs().max(y.abs()) / 64.0 + 1e-6
    })
}

impl Attempt<'_> {
    /// `None` if it would take too long.
    fn equal_in_all_cases(&mut self, [left, right]: [Term; 2]) -> Option<bool> {
        let mut cases = vec![Case::default()];
        while let Some(case) = cases.pop() {
            self.begin(case);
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

    /// Makes `case` the current one, and returns the last with its number.
    fn begin(&mut self, case: Case) -> (Case, usize) {
        self.cases_begun += 1;
        (replace(&mut self.case, case), replace(&mut self.case_number, self.cases_begun))
    }

    fn spend(&mut self, steps: usize) -> Step<()> {
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.unwrap_or(0);
        left.map(drop).ok_or(Halt::TooLarge)
    }

    fn kind(&self, term: Term) -> Kind {
        self.kind_of(self.terms.ty(term))
    }

    fn kind_of(&self, ty: Ty) -> Kind {
        self.premises.kinds.get(&ty).copied().unwrap_or(self.terms.types.info(ty).kind)
    }
}
