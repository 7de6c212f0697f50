//! Who takes part.

use std::process::Command;

use anyhow::{Context, Result};
use reducible_bench::compile_c;
use reducible_bench::crew::Crew;
use reducible_bench::mpi::Mpi;

use crate::case::{Case, Element};
use crate::options::Options;
use crate::plan::Stage;
use crate::worker::Role;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// Our ranks as threads.
    Threads,
    /// Our ranks as processes under an MPI's launcher.
    Processes,
    /// The same, with buffers in shared memory.
    Shared,
    /// Each MPI, called from C.
    Mpi,
    /// In place of `mpi`: what a collective that only moves data would cost if we handed it to MPI's own.
    Handed,
    /// Loops with no library, for `allreduce-f64` on two ranks.
    Bare,
    #[value(skip)]
    Rsmpi,
    #[value(skip)]
    Baseline,
}

impl Kind {
    pub const OURS: [Self; 3] = [Self::Threads, Self::Processes, Self::Shared];
}

const PLAIN: &str = "plain";
const HANDED: &str = "handed";
pub const REAL16: &str = "REAL16";

/// MPICH spins while it waits. With more ranks than this on a core it takes minutes to start, so it
/// runs only if the options name it.
const MPICH_RANKS_PER_CORE: usize = 4;

/// One form of one implementation.
pub struct Side {
    pub kind: Kind,
    pub name: String,
    pub form: &'static str,
    pub crew: Crew,
}

impl Side {
    pub fn takes_part_in(&self, case: Case) -> bool {
        self.form != REAL16 || case.element == Element::Quad
    }
}

/// Starts every side that the options select and the cases need.
pub fn start(options: &Options, mpis: &[Mpi], stage: &Stage) -> Result<Vec<Side>> {
    let Stage { ranks, ranks_per_core, ref cases } = *stage;
    let mut sides = Vec::new();
    let mut add = |kind, name: &str, form, role, mpi: Option<&Mpi>, library| {
        let launcher = mpi.map(|mpi| mpi.launch(ranks, &options.launch_with));
        let baseline = options.baseline.clone().filter(|_| kind == Kind::Baseline);
        let program = baseline.map_or_else(std::env::current_exe, Ok)?;
        let mut crew = Crew::start((&program, role), ranks, launcher, library)?;
        // Ranks that spin as they start would hold up those of the next side.
        if ranks_per_core > 1 {
            crew.muster().with_context(|| format!("starting {name}"))?;
        }
        sides.push(Side { kind, name: name.into(), form, crew });
        anyhow::Ok(())
    };
    let has = |element| cases.iter().any(|case| case.element == element);
    for &kind in &options.sides {
        match (kind, mpis.first()) {
            (Kind::Threads, _) => add(kind, "threads", PLAIN, Role::Threads, None, None)?,
            (Kind::Processes, mpi @ Some(_)) => {
                add(kind, "processes", PLAIN, Role::Processes, mpi, None)?
            }
            (Kind::Shared, mpi @ Some(_)) => add(kind, "shared", PLAIN, Role::Shared, mpi, None)?,
            (Kind::Mpi | Kind::Handed, _) => {
                let is_named = !options.peers.is_empty();
                for mpi in mpis.iter().filter(|mpi| {
                    mpi.is_open_mpi() || is_named || ranks_per_core <= MPICH_RANKS_PER_CORE
                }) {
                    let source = concat!(include_str!("peers/peer.h"), include_str!("peers/mpi.c"));
                    let library = Some(mpi.build_peer(source)?);
                    if kind == Kind::Handed {
                        add(
                            Kind::Mpi,
                            &format!("{} {HANDED}", mpi.name),
                            HANDED,
                            Role::Peer,
                            Some(mpi),
                            library,
                        )?;
                        continue;
                    }
                    add(kind, &mpi.name, PLAIN, Role::Peer, Some(mpi), library.clone())?;
                    if has(Element::Quad) && (mpi.is_open_mpi() || ranks_per_core == 1) {
                        add(
                            kind,
                            &format!("{} {REAL16}", mpi.name),
                            REAL16,
                            Role::Peer,
                            Some(mpi),
                            library,
                        )?;
                    }
                }
            }
            (Kind::Bare, _)
                if ranks == 2 && ranks_per_core == 1 && cases.contains(&Case::ALLREDUCE) =>
            {
                let source = concat!(include_str!("peers/peer.h"), include_str!("peers/bare.c"));
                let library = compile_c("bare", source, &mut Command::new("cc"))?;
                for form in ["direct", "pull", "ring"] {
                    add(
                        kind,
                        &format!("bare {form}"),
                        form,
                        Role::Bare,
                        None,
                        Some(library.clone()),
                    )?;
                }
            }
            _ => {}
        }
    }
    if options.baseline.is_some() {
        add(Kind::Baseline, "baseline threads", PLAIN, Role::Threads, None, None)?;
        if let mpi @ Some(_) = mpis.first() {
            add(Kind::Baseline, "baseline processes", PLAIN, Role::Processes, mpi, None)?;
        }
    }
    if options.rsmpi && has(Element::Struct) {
        let mpi = mpis.first().context("rsmpi needs an MPI")?;
        add(
            Kind::Rsmpi,
            &format!("rsmpi on {}", mpi.name),
            PLAIN,
            Role::Peer,
            Some(mpi),
            Some(mpi.build_rsmpi_peer()?),
        )?;
    }
    for side in &mut sides {
        side.crew.muster().with_context(|| format!("starting {}", side.name))?;
    }
    Ok(sides)
}
