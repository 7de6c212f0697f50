//! The benchmark checks each result before it times it. These runs need no MPI.
#![cfg(target_os = "linux")]

use std::process::{Command, Output};

fn compare(arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_compare"));
    command.args(arguments.split(' ')).output().expect("the benchmark starts")
}

#[test]
fn every_case_gives_the_models_result() {
    let Output { status, stdout, stderr } =
        compare("--sides threads --ranks 3 --sizes 200,17K --rounds 1");
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    let stdout = String::from_utf8(stdout).unwrap();
    for case in ["allreduce-quad", "alltoall-f64", "indexed-f64", "fence_copy-f64"] {
        assert!(stdout.contains(&format!("{case}, 3 ranks\n")), "{stdout}");
    }
}

#[test]
fn a_filter_that_matches_nothing_is_an_error() {
    for (arguments, cause) in [
        ("allreduse", "no case begins with"),
        ("barrier --peers lam", "no MPI's name begins with"),
        ("--sizes 2G", "1 GiB"),
    ] {
        let Output { status, stderr, .. } = compare(arguments);
        assert!(
            !status.success() && String::from_utf8_lossy(&stderr).contains(cause),
            "{arguments}"
        );
    }
}
