//! On generated ops, the oracle refutes no proved law, and confirms every counterexample.
//!
//! The proofs here have not been through the prover's own trials, so those can't hide a fault.

use fastrand::Rng;

use super::generate::{Program, Type};
use super::oracle::{Machine, Value};
use super::real_types::{Instance, Strength, laws};
use super::{parse, seeds};
use crate::op::ir;
use crate::op::prove::law::Proved;
use crate::op::prove::trial::{Counterexample, Trials};
use crate::op::prove::{InnerOps, attempt, execute};

const TRIALS: usize = 200;
/// These seeds, and a sample of the others, get every check.
const THOROUGH_SEEDS: u64 = 120;

/// Whether the sides of a law differ, by more than its strength allows.
fn fails(
    program: &Program,
    law: usize,
    length: usize,
    inputs: &[Value; 4],
    strength: Strength,
) -> bool {
    let mut machine = Machine::new(length);
    let sides = program.sides(law, &mut machine, inputs);
    let differ = |(x, y): (&Value, &Value)| match (x.number(), y.number(), strength) {
        (x, y, _) if x.is_nan() => !y.is_nan(),
        (x, y, Strength::Exact) => x.to_bits() != y.to_bits(),
        (x, y, Strength::UpToRounding) => x != y && !machine.rounded,
    };
    sides.iter().any(|[(_, x), (_, y)]| x.leaves().into_iter().zip(y.leaves()).any(differ))
}

fn refutation(
    program: &Program,
    law: usize,
    length: usize,
    strength: Strength,
) -> Option<[Value; 4]> {
    let mut random = Rng::with_seed(0);
    (0..TRIALS)
        .map(|_| program.inputs(length, &mut random))
        .find(|inputs| fails(program, law, length, inputs, strength))
}

/// The numbers at a path such as `.w[1]`.
fn at<'v>(value: &'v mut Value, ty: &Type, path: &str) -> Vec<&'v mut Value> {
    let Value::Parts(parts) = value else { return vec![value] };
    let end = path.get(1..).and_then(|rest| rest.find(['.', '['])).map_or(path.len(), |at| at + 1);
    let (step, rest) = path.split_at(end);
    let part = |(position, part)| match (ty, ty.fields().get(position)) {
        (Type::Array(item, _), _) if step.is_empty() || step == format!("[{position}]") => {
            at(part, item, rest)
        }
        (_, Some((name, field))) if step.is_empty() || step == format!(".{name}") => {
            at(part, field, rest)
        }
        _ => Vec::new(),
    };
    parts.iter_mut().enumerate().flat_map(part).collect()
}

fn number(text: &str) -> f64 {
    match text {
        "false" | "Tag::Low" => 0.0,
        "true" | "Tag::Mid" => 1.0,
        "Tag::High" => 2.0,
        _ => text.parse().expect(text),
    }
}

/// Runs a counterexample as a reader of its message would, with any values for what it leaves out.
/// Gives `None` if it is not for these types.
fn confirm(program: &Program, law: usize, example: &Counterexample) -> Option<Result<(), String>> {
    let chosen = example.text.split_once("`N` = ").or(example.text.split_once("rows of "));
    let length = chosen.map_or(2, |(_, rest)| number(&rest[..1]) as usize);
    example
        .needs
        .iter()
        .all(|(path, need)| Instance { program, length }.meets(path, need))
        .then_some(())?;

    let lines =
        example.text.lines().filter(|line| line.starts_with("  ") && !line.starts_with("  ("));
    let (results, given): (Vec<_>, Vec<_>) =
        lines.map(str::trim).partition(|line| line.starts_with("op("));
    let mut inputs = program.inputs(length, &mut Rng::with_seed(1));
    for (name, value) in
        given.iter().flat_map(|line| line.split(", ")).filter_map(|part| part.split_once(" = "))
    {
        for leaf in at(&mut inputs["pabc".find(&name[..1])?], &program.element, &name[1..]) {
            *leaf = leaf.scalar().of(number(value));
        }
    }
    if !fails(program, law, length, &inputs, Strength::Exact) {
        return Some(Err(format!("the law holds on {inputs:?}")));
    }
    for (side, mut value) in
        program.sides(law, &mut Machine::new(length), &inputs).into_iter().flatten()
    {
        let stated = results.iter().filter_map(|line| line.strip_prefix(side)?.split_once(" = "));
        for (path, stated) in stated.map(|(path, stated)| (path, number(stated))) {
            let found = at(&mut value, &program.element, path)[0].number();
            if found != stated && !(found.is_nan() && stated.is_nan()) {
                return Some(Err(format!("{side}{path} is {found}")));
            }
        }
    }
    Some(Ok(()))
}

/// What became of the claims of one law.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    proved: u64,
    /// By the oracle.
    false_laws: u64,
    confirmed_counterexamples: u64,
    /// Followed to the end by the prover, and neither proved nor refuted.
    missed: u64,
}

/// Checks the verdict on one law. Only a true law can be called false wrongly, so a false one gets its
/// counterexamples checked only if `is_thorough`; so does a proof its trials.
fn check(
    program: &Program,
    block: &ir::Block,
    number: usize,
    is_thorough: bool,
    tally: &mut Tally,
) -> Result<(), String> {
    let (law, op) = (laws(block)[number], &block.ops[0]);
    let proof = attempt(law, &op.function, block);
    let (mut proved, mut failed) = (0, 0);
    for &length in program.lengths() {
        let instance = Instance { program, length };
        let strength =
            proof.as_ref().ok().and_then(|(machine, proof)| instance.strength(law, proof, machine));
        match (
            strength,
            refutation(program, number, length, strength.unwrap_or(Strength::UpToRounding)),
        ) {
            (Some(strength), Some(inputs)) => {
                return Err(format!("it is proved {strength:?}, but fails on {inputs:?}"));
            }
            (Some(_), None) => proved += 1,
            (None, inputs) => failed += usize::from(inputs.is_some()),
        }
    }
    tally.proved += u64::from(proved > 0);
    tally.false_laws += u64::from(failed > 0);
    if !is_thorough && proved + failed == program.lengths().len() {
        return Ok(());
    }

    let trials = Trials::new(law, op, block);
    let examples = match &proof {
        Ok((machine, proof)) => match trials.contradiction(proof, machine) {
            Some(alarm) => return Err(format!("the trials doubt its proof:{alarm}")),
            None => trials.counterexamples_outside(proof, machine),
        },
        Err(_) => trials.counterexamples(),
    };
    let mut is_refuted = false;
    for example in &examples {
        let Some(outcome) = confirm(program, number, example) else { continue };
        outcome.map_err(|fault| format!("{fault}, against{}", example.text))?;
        is_refuted = true;
    }
    tally.confirmed_counterexamples += u64::from(is_refuted);
    // Many generated loops are near misses on purpose, which the prover does not follow.
    let is_followed = !proof.is_err_and(|reason| reason.contains("loop"));
    tally.missed += u64::from(is_followed && proved + failed == 0 && !is_refuted);
    Ok(())
}

#[test]
fn no_proof_and_no_counterexample_is_false() {
    let (seeds, mut tallies) =
        (seeds("REDUCIBLE_PROVED_OPS", THOROUGH_SEEDS), [Tally::default(); 3]);
    let is_thorough = |seed: &u64| *seed < THOROUGH_SEEDS || seed.is_multiple_of(16);
    for seed in seeds.clone() {
        let program = Program::new(seed);
        let source = program.source(&program.claims());
        let block = parse(&source);
        for (number, tally) in tallies.iter_mut().enumerate().take(laws(&block).len()) {
            if let Err(fault) = check(&program, &block, number, is_thorough(&seed), tally) {
                panic!("law {number} of seed {seed}, on {:?}: {fault}\n{source}", program.scalars);
            }
        }
    }
    println!("seeds {seeds:?}, by law: {tallies:?}");
    let (ops, thorough) = (seeds.end - seeds.start, seeds.filter(is_thorough).count() as u64);
    for (tally, share) in tallies.iter().zip([5, 8, 20]) {
        assert!(tally.proved > ops / share && tally.proved > 4 * tally.missed);
        assert!(tally.confirmed_counterexamples > thorough / 8);
    }
}

/// A proof with no facts stands for a prover that accepts everything.
#[test]
fn the_trials_alone_stop_most_false_laws() {
    let (mut false_laws, mut stopped) = (0, 0);
    for seed in seeds("REDUCIBLE_TRIED_OPS", 50) {
        let program = Program::new(seed);
        let block = parse(&program.source(&program.claims()));
        let (op, anything) = (&block.ops[0], Proved::default());
        for (number, law) in laws(&block).into_iter().enumerate() {
            if refutation(&program, number, 2, Strength::UpToRounding).is_some() {
                let machine = execute::Machine::new(&op.function, &block, InnerOps::Inlined);
                false_laws += 1;
                stopped += u32::from(
                    Trials::new(law, op, &block).contradiction(&anything, &machine).is_some(),
                );
            }
        }
    }
    println!("the trials stop {stopped} of {false_laws} false laws");
    assert!(stopped * 100 > false_laws * 85);
}

#[test]
fn the_trials_leave_a_false_fact_to_rustc() {
    let block = parse(
        "#[laws(commutative)] op Dead(mut a: E, b: E) { a.k += b.k; for _ in 0..0 { a.w += b.w; } a }",
    );
    let (law, op) = (laws(&block)[1], &block.ops[0]);
    let (machine, proof) =
        attempt(law, &op.function, &block).expect("it holds if `k` is the one field");
    assert_eq!(Trials::new(law, op, &block).contradiction(&proof, &machine), None);
}
