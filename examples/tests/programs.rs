//! Runs each example on 1, 3 and 4 ranks. They are threads, unless `EXAMPLES_LAUNCHER` holds a
//! launcher's command, such as `mpirun --oversubscribe`.

use std::process::{Command, Output};

fn run(program: &str, ranks: usize, arguments: &str) -> Output {
    let launcher = std::env::var("EXAMPLES_LAUNCHER").unwrap_or_default();
    let mut words = launcher.split_whitespace();
    let mut command = Command::new(words.clone().next().unwrap_or(program));
    match words.next() {
        Some(_) => command.args(words).args(["-n", &ranks.to_string(), program]),
        None => command.env("REDUCIBLE_RANKS", ranks.to_string()),
    };
    command.args(arguments.split(' ')).output().expect("the program starts")
}

/// What the program prints on each number of ranks, where it must pass its own checks.
fn passes(program: &str, arguments: &str) -> [String; 3] {
    [1, 3, 4].map(|ranks| {
        let Output { status, stdout, stderr } = run(program, ranks, arguments);
        let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8(text).unwrap());
        assert!(status.success(), "{arguments} on {ranks} ranks:\n{stdout}{stderr}");
        stdout
    })
}

#[track_caller]
fn each_says(outputs: &[String], words: &str) {
    outputs.iter().for_each(|output| assert!(output.contains(words), "no `{words}` in:\n{output}"));
}

#[test]
fn three_routes() {
    let outputs = passes(env!("CARGO_BIN_EXE_three_routes"), "--sums 5001 --terms 7");
    each_says(&outputs, "Checked: every quad sum is exact");
    each_says(&outputs[2..], "Ranks: 4.");
    for output in outputs {
        let row = output.lines().find(|line| line.starts_with("f64")).unwrap();
        let error: f64 = row.split_whitespace().nth(2).unwrap().parse().unwrap();
        assert!(error > 1e-3, "the sums are not ill-conditioned: {row}");
    }
}

#[test]
fn conjugate_gradients() {
    let program = env!("CARGO_BIN_EXE_conjugate_gradients");
    let outputs = passes(program, "--side 21 --digits 20");
    each_says(&outputs, "f64  stalls");
    each_says(&outputs, "quad converges");
    let results =
        outputs[0].lines().filter(|line| line.starts_with("f64") || line.starts_with("quad"));
    assert_eq!(results.clone().count(), 4);
    // All but the time, which comes last.
    results
        .for_each(|line| each_says(&outputs, line.rsplit_once(';').map_or(line, |parts| parts.0)));
    each_says(&passes(program, "--side 4 --digits 6"), "f64  converges");
}

#[test]
fn assembly() {
    let outputs = passes(env!("CARGO_BIN_EXE_assembly"), "--cells 19");
    each_says(&outputs, "Checked: the largest error");
    each_says(&outputs, outputs[0].lines().find(|line| line.starts_with("Checksum")).unwrap());
}

#[test]
fn halo() {
    let program = env!("CARGO_BIN_EXE_halo");
    each_says(&passes(program, "--side 37 --steps 50"), "Checked");
    each_says(&passes(program, "--side 4 --steps 9"), "Checked");
}

#[test]
fn sample_sort() {
    for keys in ["--keys 0", "--keys 2", "--keys 30,001"] {
        each_says(&passes(env!("CARGO_BIN_EXE_sample_sort"), keys), "Checked: no key is lost");
    }
}

#[test]
fn load_balance() {
    each_says(
        &passes(env!("CARGO_BIN_EXE_load_balance"), "--below 1e5 --task 777"),
        "\n9592 primes",
    );
}

#[test]
fn statistics() {
    let outputs = passes(env!("CARGO_BIN_EXE_statistics"), "--values 70k");
    each_says(&outputs, outputs[0].lines().find(|line| line.starts_with("The mean")).unwrap());
}

#[test]
fn too_few_rows_for_the_ranks_is_an_error() {
    let output = run(env!("CARGO_BIN_EXE_conjugate_gradients"), 4, "--side 3");
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("leaves some of the 4 ranks no row"));
}

#[test]
fn counts_read_as_people_type_them() {
    let count = reducible_examples::count(1..=3_000_000);
    for text in ["2500000", " 2_500_000", "2,500,000", "2.5e6", "2.5M", "2500k", "+2500000.0"] {
        assert_eq!(count(text), Ok(2_500_000), "{text}");
    }
    for (text, cause) in [
        ("2,5M", "comma"),
        ("1.5", "whole"),
        ("NaN", "whole"),
        ("-1", "from 1 to"),
        ("4M", "from 1 to"),
        ("many", "not a number"),
    ] {
        assert!(count(text).unwrap_err().contains(cause), "{text}");
    }
}
