//! The assembly example, as a user runs it.

use std::process::Command;

#[test]
fn the_system_has_the_same_bits_on_any_number_of_ranks() {
    let checksum = |ranks: usize, seed: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_assembly"));
        command.args(["--cells", "7", "--seed", seed]).env("REDUCIBLE_RANKS", ranks.to_string());
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        text.lines().find(|line| line.starts_with("checksum")).unwrap().to_owned()
    };
    let alone = checksum(1, "1");
    // With 70, some ranks have no triangle and no node.
    for ranks in [2, 3, 4, 70] {
        assert_eq!(checksum(ranks, "1"), alone, "on {ranks} ranks");
    }
    assert_ne!(checksum(1, "2"), alone);
}
