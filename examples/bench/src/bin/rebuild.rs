//! Times the debug rebuild of a user's crate with 50 derived types and 50 ops.
//!
//! The crate is written beside this binary. Its `main` runs each op's kernel, so that all of them
//! are compiled and linked.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs, io};

const TYPES: usize = 50;
const ROUNDS: usize = 3;

/// The fields of a struct `S`, a value of it, and an op's laws and body.
const SHAPES: [[&str; 4]; 5] = [
    [
        "scale: i64, shift: i64",
        "scale: 2, shift: 1",
        "associative",
        "S { scale: b.scale * a.scale, shift: b.scale * a.shift + b.shift }",
    ],
    [
        "votes: u32, rank: u16, payload: [f64; 2]",
        "votes: 1, rank: 2, payload: [0.0; 2]",
        "associative",
        "if b.votes > a.votes || (b.votes == a.votes && b.rank < a.rank) { b } else { a }",
    ],
    [
        "count: u64, mean: f64, m2: f64",
        "count: 1, mean: 2.0, m2: 0.0",
        "assume(associative)",
        "let count = a.count + b.count;
         let (share, gap) = ((b.count as f64).div_or(count as f64, 0.0), b.mean - a.mean);
         S { count, mean: a.mean + gap * share, m2: a.m2 + b.m2 + gap * gap * share * a.count as f64 }",
    ],
    [
        "m: [[i32; 3]; 3]",
        "m: [[1; 3]; 3]",
        "associative",
        "let mut m = [[0; 3]; 3];
         for i in 0..3 { for j in 0..3 { for k in 0..3 { m[i][j] += a.m[i][k] * b.m[k][j]; } } }
         S { m }",
    ],
    [
        "norm: Quad, worst: f64",
        "norm: Quad::ONE, worst: 1.0",
        "associative, commutative",
        "S { norm: Sum.combine(a.norm, b.norm), worst: a.worst.max(b.worst) }",
    ],
];

fn source(edit: usize) -> String {
    let (mut items, mut calls) = (String::new(), String::new());
    for (n, [fields, value, laws, body]) in SHAPES.iter().cycle().take(TYPES).enumerate() {
        let body = body.replace("S {", &format!("S{n} {{"));
        items += &format!(
            "#[derive(Clone, Copy, Reducible)] struct S{n} {{ {fields} }}
             reduce_op! {{ #[laws({laws})] op Op{n}(a: S{n}, b: S{n}) {{ {body} }} }}\n"
        );
        calls +=
            &format!("reduce_local(&mut [S{n} {{ {value} }}], &[S{n} {{ {value} }}], Op{n})?;\n");
    }
    // The edit moves every line below it, as a real one does.
    let lines = "\n".repeat(edit);
    format!(
        "use reducible::*;{lines}\n{items} fn main() -> Result<()> {{ {calls} Ok(println!(\"{edit}\")) }}"
    )
}

/// Writes a new version of the crate and builds it. Returns the seconds that the build took.
fn build(project: &Path, edit: usize, incremental: &str) -> io::Result<f64> {
    fs::write(project.join("src/main.rs"), source(edit))?;
    let start = Instant::now();
    let status = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--offline", "--target-dir", "target", "--config"])
        .arg(format!("profile.dev.package.user.incremental={incremental}"))
        .current_dir(project)
        .status()?;
    if !status.success() {
        return Err(io::Error::other(format!("cargo failed in {}", project.display())));
    }
    Ok(start.elapsed().as_secs_f64())
}

fn main() -> io::Result<()> {
    let project = env::current_exe()?.with_file_name("rebuild-project");
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../runtime");
    let manifest = format!(
        "[workspace]\n[package]\nname = \"user\"\nedition = \"2024\"\n\
         [dependencies]\nreducible = {{ path = {runtime:?} }}\n"
    );
    fs::create_dir_all(project.join("src"))?;
    fs::write(project.join("Cargo.toml"), manifest)?;

    println!("{TYPES} types and {TYPES} ops, debug profile, median of {ROUNDS} builds");
    for (label, incremental) in [("after an edit", "true"), ("with no incremental cache", "false")]
    {
        // The first build compiles the dependencies and fills the cache.
        let times = (0..=ROUNDS).map(|edit| build(&project, edit, incremental));
        let mut times = times.collect::<io::Result<Vec<_>>>()?.split_off(1);
        times.sort_by(f64::total_cmp);
        println!("{label}: {:.2} s", times[ROUNDS / 2]);
    }
    Ok(())
}
