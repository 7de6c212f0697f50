//! Generated ops, really compiled: every vector kernel gives what the oracle does, and rustc accepts
//! the checks of every law that `real_types` takes as granted.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;

use super::generate::{Length, Program, Type};
use super::oracle::{Machine, Scalar, Value};
use super::real_types::granted;
use super::seeds;

const OPS_PER_CRATE: u64 = 250;
const SAMPLES: usize = 24;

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

fn scalar(number: f64, ty: Scalar) -> String {
    match ty {
        Scalar::F64 => format!("f64::from_bits({})", number.to_bits()),
        Scalar::Bool => (number != 0.0).to_string(),
        Scalar::Tag => format!("TAGS[{number}]"),
        _ => number.to_string(),
    }
}

/// A value as Rust writes it.
fn written(value: &Value, ty: &Type) -> String {
    let parts = |part: &dyn Fn(usize, &Value) -> String| -> String {
        value.parts().iter().enumerate().map(|(at, value)| part(at, value) + ", ").collect()
    };
    match ty {
        Type::Scalar(ty) => scalar(value.number(), *ty),
        Type::Array(item, _) => format!("[{}]", parts(&|_, value| written(value, item))),
        Type::Tuple(fields) => format!("({})", parts(&|at, value| written(value, &fields[at].1))),
        Type::Struct(fields) => {
            format!(
                "E {{ {} }}",
                parts(&|at, value| format!("{}: {}", fields[at].0, written(value, &fields[at].1)))
            )
        }
    }
}

fn module(seed: u64) -> String {
    let (program, mut random) = (Program::new(seed), Rng::with_seed(seed));
    let (element, length) = (&program.element, program.lengths()[0]);
    let claims = program.claims().into_iter().zip(granted(&program, length));
    let source = program.source(
        &claims.filter_map(|(claim, strength)| strength.map(|_| claim)).collect::<Vec<_>>(),
    );
    let constants: String = program
        .constants
        .iter()
        .map(|(name, ty, value)| {
            format!("const {name}: {ty} = {};", written(&value.run(&mut Machine::new(length)), ty))
        })
        .collect();

    let [parameter, ..] = program.inputs(length, &mut random);
    let sample = |_| {
        let ([_, a, b, _], mut machine) =
            (program.inputs(length, &mut random), Machine::new(length));
        let result = program.apply(&mut machine, &parameter, &a, &b);
        let bits = [&a, &b, &result].map(|value| {
            value.leaves().iter().map(|leaf| leaf.number().to_bits()).collect::<Vec<_>>()
        });
        (!machine.read_a_nan)
            .then(|| format!("{:?}, ", bits.map(|bits| format!("&{bits:?}"))).replace('"', ""))
    };
    let samples: String = (0..SAMPLES).filter_map(sample).collect();
    let ([key, value], declaration) = (program.scalars.map(Scalar::name), element.declaration());
    let record = element.all().into_iter().find(|ty| matches!(ty, Type::Struct(_)));
    let fields = record
        .map(|record| record.fields().iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" "));
    let flat = fields.map(|fields| format!("flat!({fields});")).unwrap_or_default();
    let op = match program.has_parameter {
        true => {
            format!("Generated {{ p: {} }}", written(&parameter, &Type::Scalar(program.scalars[1])))
        }
        false => "Generated".to_owned(),
    };
    let check = match element {
        Type::Array(item, Length::Row) => {
            format!("check::<{item}>({seed}, {op}.rows({length}), &[{samples}])")
        }
        _ => format!("check::<{element}>({seed}, {op}, &[{samples}])"),
    };
    format!(
        "mod op{seed} {{
            use super::*;
            type Key = {key}; type Val = {value};
            {declaration} {flat} {constants}
            reduce_op! {{ {source} }}
            pub fn run() {{ const N: usize = {length}; {check} }}
        }}\n"
    )
}

#[test]
fn compiled_ops_equal_the_oracle() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folder = std::env::current_exe().unwrap().with_file_name("generated-ops");
    std::fs::create_dir_all(folder.join("src")).unwrap();
    let manifest = format!("{MANIFEST}reducible.path = {:?}", workspace.join("runtime"));
    std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    std::fs::copy(workspace.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();

    let ops = seeds("REDUCIBLE_COMPILED_OPS", 24);
    for first in ops.clone().step_by(OPS_PER_CRATE as usize) {
        let (mut source, mut calls) = (include_str!("harness.rs.in").to_owned(), String::new());
        for seed in first..ops.end.min(first + OPS_PER_CRATE) {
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
