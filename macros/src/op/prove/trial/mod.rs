//! Tries a law on concrete values: small ones, edge values, and short arrays of several lengths.
//!
//! This is an independent check of the prover, so it has its own type inference and its own
//! arithmetic, and uses no term, normal form or case. A macro can't see the real types, so a trial
//! runs in a `World`: one guess at the types, lengths and constants. Trials serve two purposes.
//!
//! - A proof claims every world that meets its facts. There constants and foreign calls are invented.
//! - A counterexample must hold in the real world. There they are unknown, and the example says what
//!   it needs of the types, for rustc to check.

mod bench;
mod compile;
mod draw;
mod example;
mod floats;
mod integers;
mod operators;
mod premises;
mod search;
mod typing;
mod value;
mod world;

use bench::Bench;
use compile::Program;
use draw::Boldness;
pub use example::{Counterexample, Need};
use premises::Premises;
use search::Search;

use super::execute::Machine;
use super::law::{Law, Proved};
use crate::op::ir;

/// A proof is tried in this many worlds, with this many trials in each, within the step budget.
const WORLDS: usize = 8;
const TRIALS_OF_A_PROOF: usize = 16;
const STEPS_FOR_A_PROOF: usize = 12_000;

pub struct Trials<'a> {
    law: Law<'a>,
    /// `None` if the op is too large.
    program: Option<Program<'a>>,
}

impl<'a> Trials<'a> {
    pub fn new(law: Law<'a>, op: &'a ir::Op, block: &'a ir::Block) -> Self {
        Self { law, program: Program::new(law, op, block) }
    }

    /// Values on which a proved law fails, though the facts of its proof hold.
    pub fn contradiction(&self, proved: &Proved, machine: &Machine<'_>) -> Option<String> {
        let (program, mut steps) = (self.program.as_ref()?, STEPS_FOR_A_PROOF);
        (0..WORLDS).find_map(|variant| {
            let premises = Premises::new(program, proved, machine, variant);
            let mut world = (steps > 0).then(|| premises.world(variant))?;
            world.may_round =
                matches!(self.law, Law::Identity(_)) || premises.rounds(proved, &world);
            proved.facts.keys().all(|fact| premises.holds(fact, &world, variant)).then_some(())?;
            let bench = Bench::new(self.law, program, &world, None)?;
            // A long op gets fewer trials in each world, and not fewer worlds.
            let mut share = steps / (WORLDS - variant) + 1;
            steps -= share - 1;
            let seeds = (0..TRIALS_OF_A_PROOF).map(|trial| {
                (
                    variant * TRIALS_OF_A_PROOF + trial,
                    if trial % 2 == 0 { Boldness::Edges } else { Boldness::Signed },
                )
            });
            let (_, inputs) = bench.search(seeds, &mut share)?;
            Some(bench.describe(inputs)?.text)
        })
    }

    /// Counterexamples for as many of the types that the op may have as can be found.
    pub fn counterexamples(&self) -> Vec<Counterexample> {
        self.program
            .as_ref()
            .map_or_else(Vec::new, |program| Search::new(self.law, program, None).run())
    }

    /// Counterexamples for the types that the facts of a proof rule out.
    pub fn counterexamples_outside(
        &self,
        proved: &Proved,
        machine: &Machine<'_>,
    ) -> Vec<Counterexample> {
        let Some(program) = &self.program else { return Vec::new() };
        Search::new(self.law, program, Some(Premises::new(program, proved, machine, 0).classes))
            .run()
    }
}
