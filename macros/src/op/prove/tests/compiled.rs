//! Generated ops, really compiled: every vector kernel equals `combine`, and rustc accepts the checks
//! of every law that `soundness` takes as granted.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use super::{brute_force, count, generate, soundness};

const OPS_PER_CRATE: u64 = 250;

/// The ops are optimised, so that they vectorise; the library's own code need not be.
const MANIFEST: &str = r#"
[package]
name = "generated-ops"
edition = "2024"
[workspace]
[profile.dev]
opt-level = 3
debug = false
debug-assertions = false
incremental = false
[profile.dev.package."*"]
opt-level = 0
[dependencies]
"#;

fn module(seed: u64) -> String {
    let program = generate::program(seed);
    let claims = ["associative".to_owned(), "commutative".to_owned(), program.identity_claim()];
    let granted = claims.into_iter().zip(soundness::granted(&program));
    let laws: Vec<_> = granted.filter_map(|(claim, strength)| strength.map(|_| claim)).collect();
    let source = program.source(&laws.join(", ")).replace("#[laws()]", "");
    let [k, v] = program.types;
    let [keys, values] = program.types.map(|ty| {
        let bits = brute_force::values(ty).iter().map(|value| value.to_bits());
        bits.collect::<Vec<_>>()
    });
    format!(
        "mod op{seed} {{
            use super::*;
            type E = super::E<{k}, {v}>;
            reduce_op! {{ {source} }}
            pub fn run() {{ compare::<{k}, {v}>({seed}, &{keys:?}, &{values:?}, kernel(Generated), scalar(Generated)) }}
        }}\n"
    )
}

#[test]
fn vector_kernels_equal_combine() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folder = std::env::current_exe().unwrap().with_file_name("generated-ops");
    std::fs::create_dir_all(folder.join("src")).unwrap();
    let manifest = format!("{MANIFEST}reducible.path = {:?}", workspace.join("runtime"));
    std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    std::fs::copy(workspace.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();

    let ops = count("REDUCIBLE_COMPILED_OPS", 24);
    for first in (0..ops).step_by(OPS_PER_CRATE as usize) {
        let (mut source, mut calls) = (include_str!("harness.rs.in").to_owned(), String::new());
        for seed in first..ops.min(first + OPS_PER_CRATE) {
            source += &module(seed);
            write!(calls, "op{seed}::run();").unwrap();
        }
        std::fs::write(folder.join("src/main.rs"), format!("{source}fn main() {{ {calls} }}"))
            .unwrap();
        let run = Command::new(env!("CARGO"))
            .args(["run", "--quiet", "--offline", "--target-dir", "target"])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    }
}
