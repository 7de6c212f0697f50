//! z3 decides the laws of generated integer ops, for all values. It must be installed, so `.ci/deep`
//! runs this test.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use super::generate::Program;
use super::oracle::{Machine, Scalar, TRUE, Value};
use super::real_types::{Instance, granted, laws};
use super::{parse, seeds};
use crate::op::prove::trial::Trials;

/// z3's own measure of work, so that a loaded machine gives the same answers.
const WORK_FOR_A_LAW: u32 = 1_000_000;

/// Asks for values on which the law fails.
fn question(program: &Program, law: usize, length: usize) -> String {
    let mut machine = Machine::new(length);
    let mut free = |ty| {
        let symbol = machine.symbol(ty, None);
        if ty == Scalar::Tag {
            let _ = writeln!(machine.script, "(assert (distinct {} #b11))", symbol.smt());
        }
        symbol
    };
    let parameter = free(program.scalars[1]);
    let [a, b, c]: [Value; 3] = [(); 3].map(|()| program.element.build(length, &mut free));
    let sides = program.sides(law, &mut machine, &[parameter, a, b, c]);
    let holds = sides.iter().fold(TRUE, |all, [(_, x), (_, y)]| {
        let equal = machine.compare("==", x, y);
        machine.and(&all, &equal)
    });
    let (script, holds) = (machine.script, holds.smt());
    format!(
        "(reset) (set-option :rlimit {WORK_FOR_A_LAW}) (set-logic QF_BV)\n{script}(assert (= {holds} #b0)) (check-sat)\n"
    )
}

fn answers(script: String) -> String {
    let mut z3 = Command::new("z3")
        .arg("-in")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("z3 is installed");
    let mut input = z3.stdin.take().expect("it is piped");
    let writer = std::thread::spawn(move || input.write_all(script.as_bytes()));
    let output = z3.wait_with_output().unwrap();
    writer.join().unwrap().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs z3"]
fn z3_agrees_on_integer_ops() {
    let (mut script, mut verdicts) = (String::new(), Vec::new());
    for seed in seeds("REDUCIBLE_Z3_OPS", 400) {
        let program = Program::new(seed);
        if program.scalars.contains(&Scalar::F64) {
            continue;
        }
        let (block, length) = (parse(&program.source(&program.claims())), program.lengths()[0]);
        for ((number, law), strength) in
            laws(&block).into_iter().enumerate().zip(granted(&program, length))
        {
            let is_real = |example: &crate::op::prove::trial::Counterexample| {
                let is_for_length =
                    !example.text.contains("with `N`") && !example.text.contains("rows of");
                is_for_length
                    && example.needs.iter().all(|(path, need)| {
                        Instance { program: &program, length }.meets(path, need)
                    })
            };
            let is_refuted =
                || Trials::new(law, &block.ops[0], &block).counterexamples().iter().any(is_real);
            let expected = if strength.is_some() {
                "unsat"
            } else if is_refuted() {
                "sat"
            } else {
                continue;
            };
            script += &question(&program, number, length);
            verdicts.push((seed, number, expected));
        }
    }
    let (answers, mut agreed) = (answers(script), [0; 2]);
    assert_eq!(answers.lines().count(), verdicts.len(), "{answers}");
    for (answer, &(seed, law, expected)) in
        answers.lines().zip(&verdicts).filter(|(answer, _)| *answer != "unknown")
    {
        assert_eq!(
            answer,
            expected,
            "law {law} of seed {seed}:\n{}",
            Program::new(seed).source(&[])
        );
        agreed[usize::from(answer == "sat")] += 1;
    }
    println!(
        "of {} verdicts, z3 confirms {} proofs and {} refutations",
        verdicts.len(),
        agreed[0],
        agreed[1]
    );
    assert!(
        agreed.iter().all(|agreed| *agreed > verdicts.len() / 5)
            && (agreed[0] + agreed[1]) * 10 > verdicts.len() * 9
    );
}
