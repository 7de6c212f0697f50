//! Who takes part.

use std::process::Command;

use anyhow::{Context, Result};
use reducible_bench::compile_c;
use reducible_bench::mpi::Mpi;

use crate::case::{Case, Element, Operation};
use crate::crew::Crew;
use crate::options::Options;
use crate::worker::Role;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// Our ranks as threads.
    Threads,
    /// Our ranks as processes under an MPI's launcher.
    Processes,
    /// Each MPI, called from C.
    Mpi,
    /// Loops with no library, for `allreduce-f64` on two ranks.
    Bare,
}

impl Kind {
    pub const OURS: [Self; 2] = [Self::Threads, Self::Processes];
}

/// One implementation. Each of its forms has a crew, so that all forms can be open at once.
pub struct Side {
    pub kind: Kind,
    pub name: String,
    pub form: &'static str,
    pub crew: Crew,
}

impl Side {
    pub fn takes_part_in(&self, case: Case) -> bool {
        self.form != REAL16 || has_real16_form(case)
    }
}

const PLAIN: &str = "plain";
pub const REAL16: &str = "real16";

fn has_real16_form(case: Case) -> bool {
    case.element == Element::Quad
}

/// Starts every side that the options select and the cases need.
pub fn start(options: &Options, mpis: &[Mpi], cases: &[Case], ranks: usize) -> Result<Vec<Side>> {
    let mut sides = Vec::new();
    let launch = |mpi: &Mpi| Some(mpi.launch(ranks, &options.launcher_args));
    for &kind in &options.sides {
        let mut add = |name: &str, form, role, launcher, library| {
            let crew = Crew::start(role, ranks, launcher, library)?;
            sides.push(Side { kind, name: name.into(), form, crew });
            anyhow::Ok(())
        };
        match kind {
            Kind::Threads => add("threads", PLAIN, Role::Threads, None, None)?,
            Kind::Processes => {
                if let Some(mpi) = mpis.first() {
                    add("processes", PLAIN, Role::Processes, launch(mpi), None)?;
                }
            }
            Kind::Mpi => {
                for mpi in mpis {
                    let source = concat!(include_str!("peers/peer.h"), include_str!("peers/mpi.c"));
                    let library = mpi.build_peer(source)?;
                    add(&mpi.name, PLAIN, Role::Peer, launch(mpi), Some(library.clone()))?;
                    if cases.iter().copied().any(has_real16_form) {
                        add(
                            &format!("{} REAL16", mpi.name),
                            REAL16,
                            Role::Peer,
                            launch(mpi),
                            Some(library),
                        )?;
                    }
                }
            }
            Kind::Bare => {
                if ranks == 2
                    && cases
                        .contains(&Case { operation: Operation::Allreduce, element: Element::F64 })
                {
                    let source =
                        concat!(include_str!("peers/peer.h"), include_str!("peers/bare.c"));
                    let library = compile_c("bare", source, &mut Command::new("cc"))?;
                    for form in ["direct", "ring"] {
                        add(
                            &format!("bare {form}"),
                            form,
                            Role::Bare,
                            None,
                            Some(library.clone()),
                        )?;
                    }
                }
            }
        }
    }
    for side in &mut sides {
        side.crew.muster().with_context(|| format!("starting {}", side.name))?;
    }
    Ok(sides)
}
