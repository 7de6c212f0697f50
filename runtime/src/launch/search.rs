//! Where the MPI library that goes with a launcher may lie.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::transport::mpi::Abi;

/// The programs of Open MPI and of the MPICH family that start ranks.
const DAEMONS: [&str; 9] = [
    "orterun",
    "orted",
    "prte",
    "prterun",
    "prted",
    "hydra_pmi_proxy",
    "hydra_bstrap_proxy",
    "mpiexec.hydra",
    "mpispawn",
];

/// The libraries in the prefix of the launcher's daemon, if it has a prefix of its own. The loader's
/// search could find another MPI first.
pub(super) fn beside_launcher(abis: &[Abi]) -> Vec<OsString> {
    let Some(prefix) = daemon().as_deref().and_then(prefix_of) else { return Vec::new() };
    // Other families reuse short sonames such as MVAPICH's, so those count only here.
    let names = abis.iter().flat_map(|abi| abi.sonames()).chain(&["libmpi.so.0", "libmpi.so"]);
    let (standard, native): (Vec<&&str>, _) = names.partition(|name| name.contains("_abi"));
    let folders = ["lib", "lib64", "lib/release"].map(|folder| prefix.join(folder));
    let paths = native.into_iter().chain(standard);
    let paths = paths.flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    paths.filter(|path| path.exists()).map(OsString::from).collect()
}

fn prefix_of(daemon: &Path) -> Option<PathBuf> {
    Some(daemon.parent()?.parent()?).filter(|&prefix| prefix != "/usr").map(PathBuf::from)
}

/// The nearest daemon among this process's ancestors. Scripts, debuggers and timers may lie between.
fn daemon() -> Option<PathBuf> {
    let parent = |process: &String| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        Some(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().to_owned())
    };
    std::iter::successors(parent(&"self".into()), parent)
        .filter_map(|process| std::fs::read_link(format!("/proc/{process}/exe")).ok())
        .find(|program| DAEMONS.iter().any(|daemon| program.ends_with(daemon)))
}

/// The names for the loader to search, each family followed by the places that the loader does not know.
pub(super) fn on_system(abis: &[Abi]) -> Vec<OsString> {
    let mut names = Vec::new();
    for &abi in abis {
        if abi == Abi::Mpich {
            names.extend(cray_libraries(|name| std::env::var_os(name)));
        }
        names.extend(abi.sonames().iter().map(OsString::from));
        let homebrew = abi.sonames().iter().map(|name| Path::new("/opt/homebrew/lib").join(name));
        names.extend(homebrew.filter(|path| path.exists()).map(OsString::from));
    }
    names
}

/// Cray MPICH's library is named after a compiler and its version, as in `libmpi_gnu_123.so.12`. Its
/// module names the folder.
fn cray_libraries(variable: impl Fn(&str) -> Option<OsString>) -> Vec<OsString> {
    let own = variable("CRAY_MPICH_DIR").map(|prefix| Path::new(&prefix).join("lib"));
    let listed = variable("CRAY_LD_LIBRARY_PATH").unwrap_or_default();
    let is_wanted = |name: &str| {
        let compiler = name.strip_prefix("libmpi_").and_then(|rest| rest.strip_suffix(".so.12"));
        let compiler = compiler.and_then(|compiler| compiler.split('_').next());
        matches!(compiler, Some("gnu" | "cray" | "intel" | "nvidia" | "aocc" | "amd"))
    };
    let folders = own.into_iter().chain(std::env::split_paths(&listed));
    let files = folders.flat_map(std::fs::read_dir).flatten().flatten();
    let files = files.filter(|file| is_wanted(&file.file_name().to_string_lossy()));
    files.map(|file| file.path().into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cray_library_is_found_whatever_its_compiler() {
        let prefix = std::env::temp_dir().join(format!("reducible-cray-{}", std::process::id()));
        std::fs::create_dir_all(prefix.join("lib")).unwrap();
        for name in ["libmpi_gnu_123.so.12", "libmpifort_gnu_123.so.12", "libmpi_gtl_hsa.so.12"] {
            std::fs::write(prefix.join("lib").join(name), "").unwrap();
        }
        let found =
            cray_libraries(|name| (name == "CRAY_MPICH_DIR").then(|| prefix.clone().into()));
        std::fs::remove_dir_all(&prefix).unwrap();
        assert_eq!(found, [prefix.join("lib/libmpi_gnu_123.so.12")]);
    }
}
