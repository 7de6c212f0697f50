//! Detects that an MPI launcher started this process, and chooses the matching library.

use std::hash::{DefaultHasher, Hasher};

use super::search;
use crate::Result;
use crate::error::error;
use crate::transport::mpi::{Abi, Library};

const OVERRIDE: &str = "REDUCIBLE_MPI_LIBRARY";
/// A rank sets this variable for its child processes, which inherit the launcher's variables but
/// are not ranks. It holds the rank's process id, the inode of its socket to the launcher, and a
/// hash of [`PLACE`].
const TAKEN: &str = "REDUCIBLE_RANK_TAKEN";
/// The variables that tell one rank of one job from every other. A launcher that a rank starts sets some
/// of them anew, or gives its ranks new sockets.
const PLACE: [&str; 14] = [
    "PMIX_NAMESPACE",
    "PMIX_RANK",
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
    "PMI_SIZE",
    "PMI_FD",
    "PMI_PORT",
    "PMI_ID",
    "SLURM_STEP_ID",
    "SLURM_PROCID",
    "PALS_APID",
    "PALS_RANKID",
    "FLUX_JOB_ID",
    "MPIRUN_ID",
];

fn place_digest() -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(format!("{:?}", PLACE.map(std::env::var_os)).as_bytes());
    hasher.finish()
}

fn socket_number() -> Option<u16> {
    std::env::var("PMI_FD").ok()?.parse().ok()
}

/// The inode of the socket to the launcher, unless a parent has closed it.
fn socket_inode() -> Option<u64> {
    // SAFETY: the call checks the descriptor, and fills in a record of plain numbers.
    let status = unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        (libc::fstat(socket_number()?.into(), &mut status) == 0).then_some(status)
    }?;
    (status.st_mode & libc::S_IFMT == libc::S_IFSOCK).then_some(status.st_ino as _)
}

/// Whether the launcher's variables are meant for an ancestor, which has taken the rank.
fn is_child_of_a_rank() -> bool {
    let mark = std::env::var(TAKEN).unwrap_or_default();
    let [process, inode, digest] = Vec::from_iter(mark.split(':').flat_map(str::parse::<u64>))[..]
    else {
        return false;
    };
    process != u64::from(std::process::id())
        && digest == place_digest()
        && socket_inode().is_none_or(|own| own == inode)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    OpenMpi,
    /// MPICH's own.
    Hydra,
    Pmix,
    Pmi,
    /// A launcher that works only with its vendor's MPI: HPE's PALS and ALPS, Flux when it emulates
    /// them, and MVAPICH's `mpirun_rsh`.
    Vendor,
    /// A Slurm step of several tasks, with no process manager interface to connect them.
    BareSlurm,
}

/// What a launcher has told this process through its environment.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Launcher {
    kind: Kind,
    pub rank: usize,
    size: Option<usize>,
}

impl Launcher {
    pub fn detect() -> Option<Self> {
        Self::from_variables(|name| std::env::var(name).ok()).filter(|_| !is_child_of_a_rank())
    }

    /// Makes the programs that this process starts run on threads. Call it just before `MPI_Init`.
    pub fn take_rank(&self) {
        let (process, inode) = (std::process::id(), socket_inode().unwrap_or(0));
        // SAFETY: Rust's readers of the environment take a lock. A C thread that read it now would race
        // with `MPI_Init` as well, which changes it too, and MPI has started no thread of its own yet.
        unsafe { std::env::set_var(TAKEN, format!("{process}:{inode}:{}", place_digest())) };
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name| variable(name)?.trim().parse::<usize>().ok();
        // `SLURM_PROCID` and `SLURM_NTASKS` are set in a plain batch script too.
        let step = number("SLURM_STEP_NUM_TASKS");
        let pmi_rank = number("PMI_RANK").or(variable("PMI_PORT").and(number("PMI_ID")));
        let first_of = |names: &[&'static str]| names.iter().find_map(|&name| number(name));
        let vendor_rank =
            first_of(&["PALS_RANKID", "ALPS_APP_PE", "MV2_COMM_WORLD_RANK", "MPIRUN_RANK"]);
        let flux = number("FLUX_JOB_SIZE").filter(|&tasks| tasks > 1);
        let (kind, rank, size) = if let size @ Some(_) = number("OMPI_COMM_WORLD_SIZE") {
            (Kind::OpenMpi, number("OMPI_COMM_WORLD_RANK"), size)
        } else if pmi_rank.is_some() && variable("MPI_LOCALNRANKS").is_some() {
            (Kind::Hydra, pmi_rank, number("PMI_SIZE"))
        } else if let rank @ Some(_) = number("PMIX_RANK") {
            (Kind::Pmix, rank, step)
        } else if pmi_rank.is_some() || number("PMI_SIZE").is_some() {
            (Kind::Pmi, pmi_rank, number("PMI_SIZE").or(step))
        } else if vendor_rank.is_some() || flux.is_some() && number("FLUX_TASK_RANK").is_some() {
            // The ranks of one host are a lower bound, which is all that `check` needs.
            let size =
                flux.or(first_of(&["MV2_COMM_WORLD_SIZE", "MPIRUN_NPROCS", "PALS_LOCAL_SIZE"]));
            (Kind::Vendor, vendor_rank.or(number("FLUX_TASK_RANK")), size)
        } else {
            (Kind::BareSlurm, number("SLURM_PROCID"), Some(step.filter(|&tasks| tasks > 1)?))
        };
        Some(Self { kind, rank: rank.unwrap_or(0), size })
    }

    fn name(&self) -> &'static str {
        match self.kind {
            Kind::OpenMpi => "Open MPI's launcher",
            Kind::Hydra => "MPICH's launcher",
            Kind::Pmix => "a PMIx launcher",
            Kind::Pmi => "a PMI launcher",
            Kind::Vendor => "the site's launcher",
            Kind::BareSlurm => "srun",
        }
    }

    /// The MPI ABIs that can work with this launcher, best first.
    fn abis(&self) -> &'static [Abi] {
        match self.kind {
            Kind::OpenMpi => &[Abi::OpenMpi, Abi::Standard],
            Kind::Hydra => &[Abi::Mpich, Abi::Standard],
            Kind::Pmix | Kind::BareSlurm => &[Abi::OpenMpi, Abi::Mpich, Abi::Standard],
            Kind::Pmi | Kind::Vendor => &[Abi::Mpich, Abi::OpenMpi, Abi::Standard],
        }
    }

    /// Loads the MPI library.
    pub fn library(&self) -> Result<&'static Library> {
        let library = match (
            Library::in_process()?,
            std::env::var_os(OVERRIDE).filter(|name| !name.is_empty()),
        ) {
            (Some(library), _) => library,
            (None, Some(name)) => Library::open(&name).map_err(|cause| {
                error!(Transport, "{OVERRIDE} names a library that can't be used: {cause}")
            })?,
            (None, None) => self.search()?,
        };
        // Open MPI can't speak to Hydra, and may abort rather than say so.
        if self.kind == Kind::Hydra && library.abi == Abi::OpenMpi {
            return Err(self.mismatch(library, "can't join them"));
        }
        Ok(library)
    }

    fn search(&self) -> Result<&'static Library> {
        let mut causes = String::new();
        // If the launcher has a library of its own, no other is tried in its place.
        let own = search::beside_launcher(self.abis());
        for name in if own.is_empty() { search::on_system(self.abis()) } else { own } {
            match Library::open(&name) {
                Ok(library) => return Ok(library),
                Err(cause) => causes += &format!("\n  {cause}"),
            }
        }
        Err(error!(
            Transport,
            "{} started this program, but no MPI library was found. Add its folder to the loader's path, or set {OVERRIDE} to the file.{causes}",
            self.name()
        ))
    }

    /// Checks that MPI sees the job that was launched, and not one job in each process.
    pub fn check(&self, library: &Library, rank: usize, size: usize) -> Result<()> {
        // A Slurm job of several parts numbers each from 0, so only a job of one is suspect.
        if size > 1 || rank == self.rank && self.size.is_none_or(|launched| launched == 1) {
            return Ok(());
        }
        Err(self.mismatch(library, "sees each as a job of its own"))
    }

    /// Makes the launcher end the job when this process exits without initialising MPI. Hydra does
    /// that only for a process that has opened its PMI connection; otherwise the other ranks would
    /// wait in `MPI_Init` for ever.
    pub fn give_notice(&self) {
        let (Kind::Hydra, Some(socket)) = (self.kind, socket_number()) else { return };
        let (greeting, mut answer) = (b"cmd=init pmi_version=1 pmi_subversion=1\n", [0u8; 256]);
        // SAFETY: each call gets a buffer with its length, and fails on anything but a socket.
        unsafe {
            if libc::send(socket.into(), greeting.as_ptr().cast(), greeting.len(), 0) > 0 {
                libc::recv(socket.into(), answer.as_mut_ptr().cast(), answer.len(), 0);
            }
        }
    }

    fn mismatch(&self, library: &Library, problem: &str) -> crate::Error {
        let count = self.size.map_or("several".into(), |size| size.to_string());
        let remedy = match self.kind {
            Kind::BareSlurm => "Choose a process manager with srun's --mpi option",
            _ => "Use that library's own launcher",
        };
        error!(
            Transport,
            "{} started {count} processes, but {} ({}) {problem}. {remedy}, or set {OVERRIDE} to the launcher's library.",
            self.name(),
            library.name,
            library.abi
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launchers_are_told_apart() {
        let detect = |text: &str| {
            let find = |name: &str| {
                text.split(' ')
                    .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.into()))
            };
            Launcher::from_variables(find).map(|Launcher { kind, rank, size }| (kind, rank, size))
        };
        let slurm = "SLURM_PROCID=1 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=2";
        assert_eq!(detect(""), None);
        assert_eq!(detect("SLURM_PROCID=0 SLURM_NTASKS=8"), None);
        assert_eq!(detect("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1"), None);
        assert_eq!(detect(slurm), Some((Kind::BareSlurm, 1, Some(2))));
        assert_eq!(detect(&format!("{slurm} PMIX_RANK=1")), Some((Kind::Pmix, 1, Some(2))));
        assert_eq!(
            detect(&format!("{slurm} PMI_RANK=1 PMI_SIZE=2")),
            Some((Kind::Pmi, 1, Some(2)))
        );
        assert_eq!(detect("PMI_PORT=node:7 PMI_ID=3"), Some((Kind::Pmi, 3, None)));
        assert_eq!(detect("PALS_RANKID=3"), Some((Kind::Vendor, 3, None)));
        let flux = "PALS_RANKID=0 FLUX_TASK_RANK=0 FLUX_JOB_SIZE=4";
        assert_eq!(detect(flux), Some((Kind::Vendor, 0, Some(4))));
        assert_eq!(detect("FLUX_TASK_RANK=0 FLUX_JOB_SIZE=1"), None);
        let hydra = format!("{slurm} PMI_RANK=5 PMI_SIZE=8 MPI_LOCALNRANKS=4");
        assert_eq!(detect(&hydra), Some((Kind::Hydra, 5, Some(8))));
        let open_mpi = format!("{slurm} PMIX_RANK=5 OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8");
        assert_eq!(detect(&open_mpi), Some((Kind::OpenMpi, 5, Some(8))));
    }
}
