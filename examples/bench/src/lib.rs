//! Code that the benchmarks share.

pub mod cores;
pub mod crew;
pub mod mpi;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

/// Compiles C text into a shared library beside this program, at `-O3 -march=native` and with any
/// flags that `compiler` already has. A library built from the same text and command is reused.
pub fn compile_c(name: &str, source: &str, compiler: &mut Command) -> Result<PathBuf> {
    compiler.args(["-O3", "-march=native", "-fopenmp-simd", "-shared", "-fPIC"]);
    let mut hasher = DefaultHasher::new();
    (source, format!("{compiler:?}")).hash(&mut hasher);
    let folder = std::env::current_exe()?.with_file_name("peers");
    let library = folder.join(format!("{name}-{:016x}.so", hasher.finish()));
    if !library.exists() {
        std::fs::create_dir_all(&folder)?;
        let workshop = tempfile::tempdir_in(&folder)?;
        let [text, built] = ["peer.c", "peer.so"].map(|file| workshop.path().join(file));
        std::fs::write(&text, source)?;
        output_of(compiler.arg(text).args(["-lm", "-o"]).arg(&built))?;
        std::fs::rename(built, &library)?;
    }
    Ok(library)
}

/// Loads a library for good, and copies the table of functions that it exports as `symbol`.
///
/// # Safety
///
/// The library is sound to load, and `symbol` is a `T`.
pub unsafe fn load_peer<T: Copy>(path: &Path, symbol: &str) -> Result<T> {
    // SAFETY: the caller's promise. The library is never unloaded, so its functions stay valid.
    unsafe {
        // Open MPI's plugins need its symbols to be global.
        let library = ManuallyDrop::new(Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL)?);
        Ok(**library.get::<*const T>(symbol.as_bytes())?)
    }
}

/// Runs a command that must succeed, and returns what it printed.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("can't run `{program}`"))?;
    ensure!(
        output.status.success(),
        "`{program}` failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// The middle value, or the mean of the middle two.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some(values[last / 2].midpoint(values[last.div_ceil(2)]))
}

/// Microseconds, to three figures.
pub fn micros(seconds: f64) -> String {
    let micros = seconds * 1e6;
    format!("{micros:.*}", (2.0 - micros.log10().floor()).clamp(0.0, 3.0) as usize)
}

/// A sentence that names the hardware and the MPIs.
pub fn machine(mpis: &[mpi::Mpi]) -> Result<String> {
    let cpus = std::fs::read_to_string("/proc/cpuinfo")?;
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    Ok(format!(
        "Measured on {} cores of {}, against {}.",
        std::thread::available_parallelism()?,
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
        mpi::names(mpis)
    ))
}
