//! The MPIs on this machine.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{compile_c, output_of};

const OPEN_MPI: &str = "openmpi";

/// One C compiler for all peers, whichever their wrappers were configured with.
const ONE_COMPILER: [(&str, &str); 2] = [("OMPI_CC", "cc"), ("MPICH_CC", "cc")];

pub struct Mpi {
    /// Such as `openmpi-4.1.4`.
    pub name: String,
    compiler: PathBuf,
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

/// Those of [`find`] whose names begin with one of `peers`, or all if there is none.
pub fn choose(prefixes: &[PathBuf], peers: &[String]) -> Result<Vec<Mpi>> {
    let mut mpis = find(prefixes)?;
    for peer in peers {
        ensure!(
            mpis.iter().any(|mpi| mpi.name.starts_with(peer)),
            "no MPI's name begins with `{peer}`; found {}",
            names(&mpis)
        );
    }
    mpis.retain(|mpi| peers.is_empty() || peers.iter().any(|peer| mpi.name.starts_with(peer)));
    Ok(mpis)
}

fn name(banner: &str) -> Option<String> {
    let family = if banner.contains("HYDRA") { "mpich" } else { OPEN_MPI };
    let version =
        banner.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
    Some(format!("{family}-{version}"))
}

impl Mpi {
    pub fn build_peer(&self, source: &str) -> Result<PathBuf> {
        compile_c(
            &self.name,
            source,
            Command::new(&self.compiler).envs(ONE_COMPILER).arg(self.library_path_flag()),
        )
    }

    /// The launcher's command, up to the program. The ranks bind themselves, alike on every side.
    pub fn launch(&self, ranks: usize, template: &[String]) -> Command {
        let fill = |word: &String| {
            word.replace("{launcher}", &self.launcher.to_string_lossy())
                .replace("{ranks}", &ranks.to_string())
        };
        if let [program, arguments @ ..] = template {
            let mut command = Command::new(fill(program));
            command.args(arguments.iter().filter(|word| !word.is_empty()).map(fill));
            return command;
        }
        let mut command = Command::new(&self.launcher);
        command.args(["-n", &ranks.to_string(), "--bind-to", "none"]);
        if self.is_open_mpi() {
            let shared_memory =
                if self.name.starts_with("openmpi-4") { "self,vader" } else { "self,sm" };
            command.args(["--oversubscribe", "--allow-run-as-root"]);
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
        command
    }

    /// A program that is installed with it.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.launcher.with_file_name(name)
    }

    pub fn is_open_mpi(&self) -> bool {
        self.name.starts_with(OPEN_MPI)
    }

    /// Builds the crate that calls this MPI through rsmpi.
    pub fn build_rsmpi_peer(&self) -> Result<PathBuf> {
        let target =
            std::env::current_exe()?.with_file_name("peers").join(format!("rsmpi-{}", self.name));
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rsmpi"))
            .env("MPICC", &self.compiler);
        cargo.env(
            "RUSTFLAGS",
            format!("-Ctarget-cpu=native -Clink-arg={}", self.library_path_flag()),
        );
        output_of(
            cargo.envs(ONE_COMPILER).args(["build", "--release", "--target-dir"]).arg(&target),
        )?;
        Ok(target.join("release/librsmpi_peer.so"))
    }

    fn library_path_flag(&self) -> String {
        format!("-Wl,-rpath,{}", self.compiler.with_file_name("../lib").display())
    }
}

pub fn names(mpis: &[Mpi]) -> String {
    let names: Vec<&str> = mpis.iter().map(|mpi| &*mpi.name).collect();
    if names.is_empty() { "no MPI".into() } else { names.join(", ") }
}
