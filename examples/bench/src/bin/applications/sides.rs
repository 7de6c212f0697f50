//! Who takes part.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use reducible_bench::crew::Crew;
use reducible_bench::mpi::Mpi;

use crate::application::Application;
use crate::options::Options;
use crate::worker::Role;

pub struct Side<'a> {
    pub role: Role,
    /// The MPI that runs the twins, or that launches our processes.
    mpi: Option<&'a Mpi>,
    pub crew: Crew,
}

impl Side<'_> {
    fn twin_mpi(&self) -> Option<&Mpi> {
        self.mpi.filter(|_| self.role == Role::Mpi)
    }

    pub fn name(&self) -> String {
        match (self.role, self.mpi) {
            (Role::Mpi, Some(mpi)) => mpi.name.clone(),
            (_, Some(mpi)) => format!("processes on {}", mpi.name),
            (_, None) => "threads".into(),
        }
    }

    /// Builds the twin, if this side runs one.
    pub fn library(&self, application: Application) -> Result<Option<PathBuf>> {
        self.twin_mpi().map(|mpi| mpi.build_peer(&application.twin_source())).transpose()
    }

    pub fn forms(&self, application: Application) -> usize {
        self.twin_mpi().map_or(1, |_| application.forms().len())
    }

    pub fn name_of_form(&self, application: Application, form: usize) -> String {
        match self.twin_mpi() {
            Some(mpi) => format!("{}, {}", mpi.name, application.forms()[form]),
            None => self.name(),
        }
    }
}

/// Starts every side that the options select.
pub fn start<'a>(options: &Options, mpis: &'a [Mpi]) -> Result<Vec<Side<'a>>> {
    let (program, mut sides) = (std::env::current_exe()?, Vec::new());
    for &role in &options.sides {
        let launchers: Vec<_> = match role {
            Role::Threads if options.launch_with.is_empty() => vec![None],
            Role::Threads => vec![],
            // On one host the MPI only launches our processes. Between hosts it carries their messages.
            Role::Processes if options.launch_with.is_empty() => {
                mpis.iter().take(1).map(Some).collect()
            }
            Role::Processes | Role::Mpi => mpis.iter().map(Some).collect(),
        };
        for mpi in launchers {
            // Any twin's library can start MPI.
            let library = (mpi.filter(|_| role == Role::Mpi))
                .map(|mpi| mpi.build_peer(&options.applications()[0].twin_source()))
                .transpose()?;
            let launcher = mpi.map(|mpi| mpi.launch(options.ranks, &options.launch_with));
            let crew = Crew::start((&program, role), options.ranks, launcher, library)?;
            let mut side = Side { role, mpi, crew };
            side.crew.muster().with_context(|| format!("starting {}", side.name()))?;
            sides.push(side);
        }
    }
    ensure!(!sides.is_empty(), "no side can take part, since no MPI was found or chosen");
    Ok(sides)
}
