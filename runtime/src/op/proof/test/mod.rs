//! Tests of the laws that an op claims, on seeded values.

mod compare;
mod draw;
mod leaves;

use std::fmt::{self, Debug, Write};

use compare::Tolerance;
pub use draw::Draw;
use draw::Floats;
use leaves::Slots;

use crate::{Law, Op, Reducible};

/// Tests every law that `op` claims on `T`, with the defaults of [`LawTest`].
///
/// ```
/// reducible::assert_laws::<[f64; 3]>(reducible::Sum);
/// ```
///
/// # Panics
///
/// With a counterexample, if a law fails; or if the op claims none.
#[track_caller]
pub fn assert_laws<T: Reducible + Debug>(op: impl Op<T>) {
    LawTest::new().assert(op);
}

/// A test of an op's laws, for when [`assert_laws`] needs other values or another tolerance.
///
/// By default it tries 2,000 cases for each law. Values mix small whole numbers, ties, the ends of
/// each integer type, both zeros, infinities, NaN and random numbers. A law proved exact must hold
/// bit for bit, on subnormal and huge floats too. For other laws, floats may differ in the last
/// half of their digits.
///
/// ```
/// use reducible::{LawTest, Product};
///
/// LawTest::new().values(|draw| draw.uniform(0.5..2.0)).tolerance(1e-15).assert(Product);
/// ```
#[must_use = "nothing is tested until `assert` or `check` is called"]
pub struct LawTest<'a, T> {
    seed: u64,
    cases: usize,
    tolerance: Tolerance,
    not_finite: bool,
    generator: Option<Generator<'a, T>>,
    agree: Option<Agreement<'a, T>>,
}

type Generator<'a, T> = Box<dyn FnMut(&mut Draw) -> T + 'a>;
type Agreement<'a, T> = Box<dyn Fn(T, T) -> bool + 'a>;

/// Why a [`LawTest`] failed. It prints the counterexample.
#[derive(Clone, PartialEq, Eq)]
pub struct LawFailure(String);

impl fmt::Display for LawFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl Debug for LawFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for LawFailure {}

/// One equation that a law demands.
struct Equation<'e, T> {
    failure: &'static str,
    strength: Law,
    operands: usize,
    names: [&'static str; 2],
    /// The two sides, then the partial results.
    evaluate: &'e dyn Fn(&[T]) -> Vec<T>,
}

impl<T: Reducible + Debug> Default for LawTest<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T: Reducible + Debug> LawTest<'a, T> {
    /// The default test.
    pub fn new() -> Self {
        let tolerance = Tolerance::Rounding;
        Self { seed: 0, cases: 2000, tolerance, not_finite: true, generator: None, agree: None }
    }

    /// Sets the seed of the random values. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the number of cases for each law.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn cases(self, cases: usize) -> Self {
        assert!(cases > 0, "a test of laws needs at least one case");
        Self { cases, ..self }
    }

    /// Lets floats differ by this fraction of the largest value that their field takes in a case.
    /// Zero demands the same bits. Laws proved exact always get zero.
    ///
    /// # Panics
    ///
    /// If it is negative, infinite or NaN.
    #[track_caller]
    pub fn tolerance(self, relative: f64) -> Self {
        assert!(
            relative >= 0.0 && relative.is_finite(),
            "a tolerance must be finite and not negative, but is {relative}"
        );
        let tolerance =
            if relative == 0.0 { Tolerance::Exact } else { Tolerance::Relative(relative) };
        Self { tolerance, ..self }
    }

    /// Leaves out infinities and NaN.
    pub fn finite(self) -> Self {
        Self { not_finite: false, ..self }
    }

    /// Takes values from `generator`, for an op whose laws hold only on well-formed values.
    pub fn values(self, generator: impl FnMut(&mut Draw) -> T + 'a) -> Self {
        Self { generator: Some(Box::new(generator)), ..self }
    }

    /// Compares the two sides of a law with `agree`, for a type that has several forms of one value.
    pub fn agree_by(self, agree: impl Fn(T, T) -> bool + 'a) -> Self {
        Self { agree: Some(Box::new(agree)), ..self }
    }

    /// Runs the test.
    ///
    /// # Panics
    ///
    /// If [`check`](Self::check) fails.
    #[track_caller]
    pub fn assert(self, op: impl Op<T>) {
        if let Err(failure) = self.check(op) {
            panic!("{failure}");
        }
    }

    /// Runs the test.
    ///
    /// # Errors
    ///
    /// With the first counterexample, if a law fails; or if the op claims none.
    pub fn check<O: Op<T>>(mut self, op: O) -> Result<(), LawFailure> {
        let identity = O::identity();
        let with_identity = |a| identity.map_or([a; 2], |e| [op.combine(e, a), op.combine(a, e)]);
        let identity_law = if identity.is_some() { Law::Assumed } else { Law::Unclaimed };
        let equations = [
            Equation {
                failure: "is not associative",
                strength: O::LAWS.associative,
                operands: 3,
                names: ["op(op(a, b), c)", "op(a, op(b, c))"],
                evaluate: &|x| {
                    let (ab, bc) = (op.combine(x[0], x[1]), op.combine(x[1], x[2]));
                    vec![op.combine(ab, x[2]), op.combine(x[0], bc), ab, bc]
                },
            },
            Equation {
                failure: "is not commutative",
                strength: O::LAWS.commutative,
                operands: 2,
                names: ["op(a, b)", "op(b, a)"],
                evaluate: &|x| vec![op.combine(x[0], x[1]), op.combine(x[1], x[0])],
            },
            Equation {
                failure: "has a wrong identity",
                strength: identity_law,
                operands: 1,
                names: ["op(identity, a)", "expected"],
                evaluate: &|x| vec![with_identity(x[0])[0], x[0]],
            },
            Equation {
                failure: "has a wrong identity",
                strength: identity_law,
                operands: 1,
                names: ["op(a, identity)", "expected"],
                evaluate: &|x| vec![with_identity(x[0])[1], x[0]],
            },
        ];
        let name = std::any::type_name::<O>();
        let mut claimed =
            equations.iter().filter(|equation| equation.strength.is_claimed()).peekable();
        if claimed.peek().is_none() {
            return Err(LawFailure(format!(
                "`{name}` claims no laws, so there is nothing to test; add `#[laws(assume(...))]`"
            )));
        }
        match claimed.find_map(|equation| self.counterexample(equation)) {
            Some(counterexample) => Err(LawFailure(format!("`{name}` {counterexample}"))),
            None => Ok(()),
        }
    }

    fn counterexample(&mut self, equation: &Equation<'_, T>) -> Option<String> {
        let tolerance =
            if equation.strength == Law::Exact { Tolerance::Exact } else { self.tolerance };
        let floats = Floats { not_finite: self.not_finite, extreme: tolerance == Tolerance::Exact };
        let (slots, mut draw) = (Slots::<T>::new(), Draw::new(self.seed, floats));
        for case in 0..self.cases {
            draw.start_case(case, self.cases);
            let mut operands: Vec<T> = Vec::new();
            while operands.len() < equation.operands {
                let earlier = operands.get(draw.below(operands.len().max(1)));
                operands.push(match &mut self.generator {
                    Some(generator) => generator(&mut draw),
                    None => draw.like(&slots, earlier),
                });
            }
            let mut steps = (equation.evaluate)(&operands);
            let sides = [steps[0], steps[1]];
            steps.extend(&operands);
            let difference = match &self.agree {
                Some(agree) => (!agree(sides[0], sides[1])).then_some(""),
                None => compare::first_difference(&slots, sides, &steps, tolerance),
            };
            let Some(path) = difference else { continue };

            let mut text = format!("{} (seed {}, case {case})", equation.failure, self.seed);
            let operand_lines = ["a", "b", "c"].iter().zip(&operands);
            for (name, value) in operand_lines.chain(equation.names.iter().zip(&sides)) {
                let _ = write!(text, "\n  {name} = {value:?}");
            }
            if !path.is_empty() {
                let _ = write!(text, "\nthey differ at `{path}`");
            }
            if self.generator.is_none() && compare::any_not_finite(&slots, &operands) {
                text += "\nif infinities and NaN never occur, test with `LawTest::new().finite()`";
            }
            return Some(text);
        }
        None
    }
}
