//! On generated ops, no proved law is refuted by brute force.

use fastrand::Rng;

use super::brute_force::{self, Element};
use super::program::{Program, Type};
use super::{count, generate, parse};
use crate::op::prove::attempt;
use crate::op::prove::execute::Machine;
use crate::op::prove::facts::{Amount, Fact};
use crate::op::prove::law::Law;
use crate::op::prove::term::Key;

const TRIALS: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strength {
    Exact,
    UpToRounding,
}

/// How far the prover, with the checks that it leaves to rustc, grants associativity,
/// commutativity and the identity.
pub fn granted(program: &Program) -> [Option<Strength>; 3] {
    let block = parse(&program.source(&program.identity_claim()));
    let op = &block.ops[0];
    let (_, identity) = op.claims.identity.as_ref().expect("it is claimed");
    [Law::Associative, Law::Commutative, Law::Identity(identity)].map(|law| {
        let (machine, proved) = attempt(law, &op.function, &block).ok()?;
        let rounded =
            proved.always_rounded || proved.rounded.iter().any(|path| has_floats(program, path));
        let holds = proved.facts.keys().all(|fact| is_true(fact, program, &machine));
        holds.then_some(if rounded { Strength::UpToRounding } else { Strength::Exact })
    })
}

fn types_at<'a>(program: &'a Program, path: &[Key]) -> &'a [Type] {
    match path.first() {
        None => &program.types,
        Some(key) if key.to_string() == ".k" => &program.types[..1],
        Some(_) => &program.types[1..],
    }
}

fn has_floats(program: &Program, path: &[Key]) -> bool {
    types_at(program, path).contains(&Type::F64)
}

fn is_true(fact: &Fact, program: &Program, machine: &Machine<'_>) -> bool {
    let parts = |path: &[Key]| match path {
        [] => 3,
        [key] if key.to_string() == ".w" => 2,
        _ => 0,
    };
    let amount = |amount: &Amount| match amount {
        Amount::Whole(whole) => *whole,
        Amount::LengthOf(path) => parts(path),
        Amount::Constant(symbol) => 1 + i128::from(machine.names[symbol.0].text == "TWO"),
    };
    match fact {
        Fact::NoFloats(path) => !has_floats(program, path),
        Fact::Unsigned(path) => parts(path) == 0 && types_at(program, path) == [Type::U8],
        Fact::Ordered(path) => parts(path) == 0 || !has_floats(program, path),
        Fact::AtMostParts(path, most) => parts(path) <= amount(most),
        Fact::Distinct(x, y) => amount(x) != amount(y),
        Fact::Claims(..) => unreachable!("no other op is called"),
    }
}

/// Operands on which the law with this number fails.
fn refutation(program: &Program, law: usize, strength: Strength) -> Option<[Element; 3]> {
    let (mut random, identity) = (Rng::with_seed(0), brute_force::identity(program));
    let op = |a, b| brute_force::apply(program, a, b);
    let same = |(x, y): (&f64, &f64)| match strength {
        _ if x.is_nan() => y.is_nan(),
        Strength::Exact => x.to_bits() == y.to_bits(),
        Strength::UpToRounding => x == y,
    };
    let holds = |[a, b, c]: [Element; 3]| {
        let (left, right) = match law {
            0 => ([op(op(a, b)?, c)?; 2], [op(a, op(b, c)?)?; 2]),
            1 => ([op(a, b)?; 2], [op(b, a)?; 2]),
            _ => ([op(identity, a)?, op(b, identity)?], [a, b]),
        };
        Some(left.as_flattened().iter().zip(right.as_flattened()).all(same))
    };
    let mut trials = (0..TRIALS).map(|_| brute_force::operands(program, &mut random));
    trials.find(|&operands| holds(operands) == Some(false))
}

#[test]
fn no_proved_law_is_refuted() {
    let ops = count("REDUCIBLE_PROVED_OPS", 300);
    let (mut proved, mut missed) = ([0; 3], [0; 3]);
    for seed in 0..ops {
        let program = generate::program(seed);
        for (law, strength) in granted(&program).into_iter().enumerate() {
            let refuted = refutation(&program, law, strength.unwrap_or(Strength::Exact));
            proved[law] += u64::from(strength.is_some());
            missed[law] += u64::from(strength.is_none() && refuted.is_none());
            if let (Some(strength), Some(operands)) = (strength, refuted) {
                let ([k, v], source) = (program.types, program.source(&program.identity_claim()));
                panic!(
                    "seed {seed}: law {law} is proved {strength:?} on {k} and {v}, but fails on {operands:?}:\n{source}"
                );
            }
        }
    }
    println!("of {ops} ops, proved {proved:?}; neither proved nor refuted {missed:?}");
    assert!(proved[0] > ops / 5 && proved[1] > ops / 8 && proved[2] > ops / 20);
    assert!(proved.iter().zip(missed).all(|(proved, missed)| *proved > 4 * missed));
}
