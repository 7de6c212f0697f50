//! What a run has found, as tables and plots.

mod plots;
mod rows;
mod tables;

use std::fs;
use std::path::Path;

use anyhow::Result;
use reducible_bench::mpi::Mpi;

use crate::race::Cell;

pub struct Report {
    pub machine: String,
    pub cells: Vec<Cell>,
    notes: Vec<String>,
}

impl Report {
    pub fn new(mpis: &[Mpi]) -> Result<Self> {
        Ok(Self { machine: reducible_bench::machine(mpis)?, cells: Vec::new(), notes: Vec::new() })
    }

    /// Prints a finding now, and keeps it for the summary.
    pub fn note(&mut self, note: String) {
        println!("{note}");
        self.notes.push(note);
    }

    pub fn summary(&self) -> String {
        let notes = self.notes.iter().cloned().chain(tables::cost_of_order(&self.cells));
        let notes: String = notes.map(|note| format!("- {note}\n")).collect();
        let parts = [
            format!("{}\n", self.machine),
            tables::leads(&self.cells),
            tables::more_ranks(&self.cells),
            notes,
            tables::losses(&self.cells),
        ];
        parts.join("\n")
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("summary.md"), self.summary())?;
        fs::write(folder.join("allreduce.md"), tables::allreduce(&self.cells))?;
        fs::write(folder.join("cells.csv"), tables::csv(&self.cells))?;
        plots::leads(&self.cells, &folder.join("leads.svg"))?;
        plots::allreduce(&self.cells, &folder.join("allreduce.svg"))
    }
}
