//! The MPIs on this machine.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{compile_c, output_of};

pub struct Mpi {
    /// Such as `openmpi-4.1.4`.
    pub name: String,
    pub compiler: PathBuf,
    launcher: PathBuf,
}

/// Looks on `PATH` and under each prefix. Debian installs MPIs side by side, with suffixes.
pub fn find(prefixes: &[PathBuf]) -> Result<Vec<Mpi>> {
    let mut folders: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    for prefix in prefixes {
        ensure!(prefix.join("bin/mpicc").exists(), "{} has no bin/mpicc", prefix.display());
        folders.push(prefix.join("bin"));
    }
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for folder in folders {
        for suffix in [".openmpi", ".mpich", ""] {
            let [compiler, launcher] =
                ["mpicc", "mpiexec"].map(|tool| folder.join(format!("{tool}{suffix}")));
            if compiler.exists() && launcher.canonicalize().is_ok_and(|real| seen.insert(real)) {
                let name = name(&output_of(Command::new(&launcher).arg("--version"))?)
                    .with_context(|| format!("{} gives no version", launcher.display()))?;
                found.push(Mpi { name, compiler, launcher });
            }
        }
    }
    Ok(found)
}

fn name(banner: &str) -> Option<String> {
    let family = if banner.contains("HYDRA") { "mpich" } else { "openmpi" };
    let version =
        banner.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
    Some(format!("{family}-{version}"))
}

impl Mpi {
    pub fn build_peer(&self, source: &str) -> Result<PathBuf> {
        let mut compiler = Command::new(&self.compiler);
        // One C compiler for all peers, whichever their wrappers were configured with.
        compiler.env("OMPI_CC", "cc").env("MPICH_CC", "cc");
        compiler.arg(format!("-Wl,-rpath,{}", self.compiler.with_file_name("../lib").display()));
        compile_c(&self.name, source, &mut compiler)
    }

    /// The launcher's command, up to the program. The ranks bind themselves, alike on every side.
    pub fn launch(&self, ranks: usize, extra: &[String]) -> Command {
        let mut command = Command::new(&self.launcher);
        command.args(["-n", &ranks.to_string(), "--bind-to", "none"]);
        if self.name.starts_with("openmpi") {
            command.args(["--oversubscribe", "--allow-run-as-root"]);
            if extra.is_empty() {
                // On one host, skip the search for network hardware.
                let shared_memory =
                    if self.name.starts_with("openmpi-4") { "self,vader" } else { "self,sm" };
                command.args([
                    "--mca",
                    "pml",
                    "ob1",
                    "--mca",
                    "btl",
                    shared_memory,
                    "--mca",
                    "osc",
                    "^ucx",
                ]);
            }
        }
        command.args(extra);
        command
    }
}
