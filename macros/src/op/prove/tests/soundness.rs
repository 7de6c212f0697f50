//! On generated ops, the oracle refutes no proved law, and confirms every counterexample.
//!
//! The proofs here have not been through the prover's own trials, so those can't hide a fault.

use fastrand::Rng;

use super::generate::{Program, Type};
use super::oracle::{Machine, Value};
use super::real_types::{Instance, Strength, laws};
use super::{parse, seeds};
use crate::op::prove::law::Proved;
use crate::op::prove::trial::{Counterexample, Trials};
use crate::op::prove::{InnerOps, attempt, execute};

const TRIALS: usize = 200;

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

#[test]
fn no_proof_and_no_counterexample_is_false() {
    let (mut ops, mut proved, mut refuted, mut missed) = (0, [0; 3], [0; 3], [0; 3]);
    for seed in seeds("REDUCIBLE_PROVED_OPS", 150) {
        ops += 1;
        let program = Program::new(seed);
        let source = program.source(&program.claims());
        let (block, context) =
            (parse(&source), || format!("seed {seed}, on {:?}:\n{source}", program.scalars));
        for (number, law) in laws(&block).into_iter().enumerate() {
            let (trials, proof) = (
                Trials::new(law, &block.ops[0], &block),
                attempt(law, &block.ops[0].function, &block),
            );
            let mut is_proved = false;
            if let Ok((machine, proof)) = &proof {
                for &length in program.lengths() {
                    let Some(strength) =
                        (Instance { program: &program, length }).strength(law, proof, machine)
                    else {
                        continue;
                    };
                    let inputs = refutation(&program, number, length, strength);
                    assert!(
                        inputs.is_none(),
                        "law {number} is proved {strength:?}, but fails on {inputs:?}; {}",
                        context()
                    );
                    is_proved = true;
                }
                let alarm = trials.contradiction(proof, machine);
                assert!(
                    alarm.is_none(),
                    "the trials doubt law {number}: {}\n{}",
                    alarm.unwrap_or_default(),
                    context()
                );
            }
            let examples = match &proof {
                Ok((machine, proof)) => trials.counterexamples_outside(proof, machine),
                Err(_) => trials.counterexamples(),
            };
            let mut is_refuted = false;
            for example in &examples {
                let Some(outcome) = confirm(&program, number, example) else { continue };
                outcome.unwrap_or_else(|fault| {
                    panic!("law {number}: {fault}, against{}\n{}", example.text, context())
                });
                is_refuted = true;
            }
            proved[number] += u64::from(is_proved);
            refuted[number] += u64::from(is_refuted);
            // Many generated loops are near misses on purpose, which the prover does not follow.
            let is_out_of_reach = proof.as_ref().is_err_and(|reason| reason.contains("loop"));
            let seems_true = || {
                program
                    .lengths()
                    .iter()
                    .all(|&length| refutation(&program, number, length, Strength::Exact).is_none())
            };
            missed[number] +=
                u64::from(!is_proved && !is_refuted && !is_out_of_reach && seems_true());
        }
    }
    println!(
        "of {ops} ops, by law: proved {proved:?}, refuted {refuted:?}, seemingly true but not proved {missed:?}"
    );
    assert!(proved[0] > ops / 5 && proved[1] > ops / 8 && proved[2] > ops / 20);
    assert!(refuted.iter().all(|refuted| *refuted > ops / 8));
    assert!(proved.iter().zip(missed).all(|(proved, missed)| *proved > 3 * missed));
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
