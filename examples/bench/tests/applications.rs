//! The benchmark fails if an answer is wrong. These runs need no MPI.
#![cfg(target_os = "linux")]

use std::process::{Command, Output};

#[test]
fn every_program_is_right_on_any_number_of_ranks() {
    for ranks in ["1", "2", "3", "7"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_applications"));
        command.args(["--sides", "threads", "--sizes", "1,5", "--rounds", "1", "--far", "inf"]);
        let Output { status, stdout, stderr } = command.args(["--ranks", ranks]).output().unwrap();
        assert!(status.success(), "{ranks} ranks: {}", String::from_utf8_lossy(&stderr));
        let stdout = String::from_utf8(stdout).unwrap();
        assert_eq!(stdout.matches("| threads").count(), 10, "{stdout}");
    }
}
