//! Looks for counterexamples, for each of the types that an op's text leaves open.

use std::collections::BTreeMap;

use super::bench::Bench;
use super::compile::Program;
use super::draw::Boldness;
use super::example::{Counterexample, Need};
use super::typing::{BOOL, Classes, FLOAT, SIGNED, UNSIGNED, Var};
use super::world::{World, primitive, typical};
use crate::op::prove::law::Law;
use crate::op::prove::term::Key;

/// The step budget for explaining a refusal that is certain.
const STEPS_WITHOUT_A_PROOF: usize = 60_000;
/// The same for a refusal that needs a fact to be false. Every build pays for these.
const STEPS_OUTSIDE_A_PROOF: usize = 5_000;
const TRIALS_IN_A_WORLD: usize = 512;
/// Trials in a row with values of one boldness.
const STAGE: usize = 16;

/// The types to try. If one gives no counterexample, those after it in its class are not tried.
const GUESSES: [(Classes, &[&str]); 4] = [
    (FLOAT, &["f64", "f32"]),
    (SIGNED, &["i64", "i32", "i16", "i8", "i128"]),
    (UNSIGNED, &["u64", "u32", "u16", "u8", "u128"]),
    (BOOL, &["bool"]),
];

/// Varies some types together. The other open ones keep to small numbers, which fit any type.
type Guess = (Vec<Var>, &'static [&'static str]);

pub struct Search<'a> {
    law: Law<'a>,
    program: &'a Program<'a>,
    /// The classes for which a proof holds, by variable, if there is one.
    proved: Option<BTreeMap<Var, Classes>>,
    inputs: BTreeMap<Var, Vec<Key>>,
    examples: Vec<Counterexample>,
}

impl<'a> Search<'a> {
    pub fn new(
        law: Law<'a>,
        program: &'a Program<'a>,
        proved: Option<BTreeMap<Var, Classes>>,
    ) -> Self {
        Self { law, program, proved, inputs: program.paths(program.element), examples: Vec::new() }
    }

    pub fn run(mut self) -> Vec<Counterexample> {
        let is_fixed = |&length: &Var| self.program.symbols.typing.info(length).count.is_some();
        let counts = if self.lengths().iter().all(is_fixed) { 0..=0 } else { 1..=4 };
        let guesses = self.guesses();
        let plan: Vec<_> =
            counts.flat_map(|count| guesses.iter().map(move |guess| (count, guess))).collect();
        let mut settled = None;
        let mut steps =
            if self.proved.is_some() { STEPS_OUTSIDE_A_PROOF } else { STEPS_WITHOUT_A_PROOF };
        for (done, (count, guess)) in plan.iter().enumerate() {
            if settled == Some(count) {
                continue;
            }
            let (mut share, known) = (steps / (plan.len() - done), self.examples.len());
            steps -= share;
            self.try_guess(guess, *count, &mut share);
            steps += share;
            if let Some(example) =
                self.examples[known..].iter().find(|example| suits_every_number(example))
            {
                if !example
                    .needs
                    .iter()
                    .any(|(_, need)| matches!(need, Need::Length { exactly: true, .. }))
                {
                    break;
                }
                settled = Some(count);
            }
        }
        self.examples
    }

    /// The lengths of the arrays in the element.
    fn lengths(&self) -> Vec<Var> {
        let typing = &self.program.symbols.typing;
        self.inputs.keys().filter_map(|&var| Some(typing.root(typing.info(var).array?.1))).collect()
    }

    fn guesses(&self) -> Vec<Guess> {
        let is_open = |var: Var, class: Classes| {
            let info = self.program.symbols.typing.info(var);
            let is_unproved = |proved: &BTreeMap<Var, Classes>| {
                proved.get(&var).is_some_and(|proved| proved & class == 0)
            };
            info.primitive.is_none()
                && !info.has_parts()
                && info.variants.is_empty()
                && info.classes.is_some_and(|classes| classes & class != 0)
                && self.proved.as_ref().is_none_or(is_unproved)
        };
        let mut guesses: Vec<Guess> = Vec::new();
        if self.proved.is_none() {
            guesses.push((Vec::new(), &["i64"]));
        }
        for (class, names) in GUESSES {
            let open: Vec<_> =
                self.inputs.keys().copied().filter(|&var| is_open(var, class)).collect();
            guesses.extend(open.iter().map(|&var| (vec![var], names)));
            guesses.extend((open.len() > 1).then_some((open, names)));
        }
        guesses
    }

    fn try_guess(&mut self, (varied, names): &Guess, count: usize, steps: &mut usize) {
        let (symbols, lengths) = (&self.program.symbols, self.lengths());
        let stages = [Boldness::Small, Boldness::Signed, Boldness::Edges, Boldness::Edges];
        let stages = &stages[usize::from(!varied.is_empty())..];
        let mut lucky = None;
        for name in *names {
            let guess = |var| {
                if varied.contains(&var) {
                    primitive(name)
                } else {
                    typical(symbols.typing.info(var).classes)
                }
            };
            let open = |var| guess(var).filter(|_| self.inputs.contains_key(&var));
            let world = World::new(symbols, open, |var| lengths.contains(&var).then_some(count));
            let Some(bench) = Bench::new(self.law, self.program, &world, Some(varied)) else {
                return;
            };

            // The draw that failed at one width mostly fails at the next.
            *steps += usize::from(lucky.is_some());
            let draws =
                (0..TRIALS_IN_A_WORLD).map(|trial| (trial, stages[trial / STAGE % stages.len()]));
            let Some((draw, inputs)) = bench.search(lucky.into_iter().chain(draws), steps) else {
                return;
            };
            let Some(example) = bench.describe(inputs) else { return };
            lucky = Some(draw);
            let suits_every_width =
                !example.needs.iter().any(|(_, need)| matches!(need, Need::Type(_)));
            if self.examples.iter().all(|known| known.needs != example.needs) {
                self.examples.push(example);
            }
            if suits_every_width {
                return;
            }
        }
    }
}

fn suits_every_number(example: &Counterexample) -> bool {
    example.needs.iter().all(|(_, need)| {
        matches!(
            need,
            Need::Holds { low: 0.., high: ..=127, or_real: true }
                | Need::Varies
                | Need::Length { .. }
                | Need::Variant(_)
        )
    })
}
