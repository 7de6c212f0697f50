//! Times all the cells of one number of ranks.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use reducible_bench::mpi::Mpi;

use crate::case::{Case, Element, Operation};
use crate::options::Options;
use crate::plan::Stage;
use crate::print;
use crate::race::{self, Cell, Placement, Rival};
use crate::report::Report;
use crate::sides::{self, Kind, Side};

/// Where ranks share cores, an MPI whose barrier is this many times slower than another's is let go.
const HOPELESS: f64 = 30.0;

pub fn run(stage: &Stage, options: &Options, mpis: &[Mpi], report: &mut Report) -> Result<()> {
    let mut run = Run { stage, options, sides: sides::start(options, mpis, stage)? };
    if stage.ranks_per_core > 1 {
        run.retire_hopeless_peers(report)?;
    }
    let mut cells = Vec::new();
    for &case in &stage.cases {
        println!("\n{case}, {} ranks", stage.ranks);
        let first = cells.len();
        for count in stage.counts(options, case) {
            let timed = run.race(case, count)?;
            if timed.is_empty() {
                println!(
                    "{:>9}  the cores moved too often for a comparison",
                    print::size(count * case.element.bytes())
                );
            }
            timed.iter().for_each(|cell| run.show(cell));
            cells.extend(timed);
        }
        print::means(&cells[first..]);
    }
    if stage.ranks == 2 && stage.ranks_per_core == 1 {
        run.wait_for_other_placements(&mut cells)?;
    }
    run.sides.iter_mut().for_each(|side| side.crew.dismiss());
    report.cells.extend(cells);
    Ok(())
}

struct Run<'a> {
    stage: &'a Stage,
    options: &'a Options,
    sides: Vec<Side>,
}

impl Run<'_> {
    fn race(&mut self, case: Case, count: usize) -> Result<Vec<Cell>> {
        let cells = race::race(&mut self.sides, case, count, self.stage.ranks, self.options);
        cells.with_context(|| format!("{case} of {count} elements"))
    }

    fn show(&self, cell: &Cell) {
        print::cell(cell);
        if self.options.verbose {
            print::every_side(cell);
        }
    }

    fn retire_hopeless_peers(&mut self, report: &mut Report) -> Result<()> {
        for cell in self.race(Case::BARRIER, 0)? {
            let Some(best) = cell.rival(Rival::Usual) else { continue };
            for time in cell
                .times
                .iter()
                .filter(|time| time.kind == Kind::Mpi && time.seconds > HOPELESS * best.seconds)
            {
                let [slow, fast] = [time, best].map(|time| print::micros(time.seconds));
                report.note(format!("On {} ranks {} is left out: its barrier takes {slow} µs, and that of {} takes {fast}.", cell.ranks, time.name, best.name));
                self.sides.retain(|side| !side.name.starts_with(&time.name));
            }
        }
        Ok(())
    }

    /// A virtual machine's host moves its cores when it likes. Watches them, and times each allreduce
    /// cell that is missing for the placement of the moment.
    fn wait_for_other_placements(&mut self, cells: &mut Vec<Cell>) -> Result<()> {
        let seconds = self.options.wait.unwrap_or(if self.options.is_full_run() { 30 } else { 0 });
        let is_split = |case: &&Case| {
            case.operation == Operation::Allreduce
                && matches!(case.element, Element::F64 | Element::Struct)
        };
        let mut missing = Vec::new();
        for &case in self.stage.cases.iter().filter(is_split) {
            for count in self.stage.counts(self.options, case) {
                missing.extend(
                    [Placement::Near, Placement::Far].map(|placement| (case, count, placement)),
                );
            }
        }
        let key = |cell: &Cell| (cell.case, cell.bytes / cell.case.element.bytes(), cell.placement);
        missing.retain(|&wanted| !cells.iter().any(|cell| key(cell) == wanted));
        if seconds > 0 && !missing.is_empty() {
            println!(
                "\nWaiting up to {seconds} s for the cores to move, for {} cells",
                missing.len()
            );
        }
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(seconds)
            && !missing.is_empty()
            && !self.sides.is_empty()
        {
            let probe = race::race(&mut self.sides[..1], Case::BARRIER, 0, 2, self.options)?;
            let Some(&(case, count, _)) =
                missing.iter().find(|wanted| probe.iter().any(|cell| cell.placement == wanted.2))
            else {
                // A core that has been idle is placed afresh.
                std::thread::sleep(Duration::from_millis(20));
                continue;
            };
            for cell in self.race(case, count)? {
                if let Some(at) = missing.iter().position(|&wanted| wanted == key(&cell)) {
                    missing.remove(at);
                    print!("{case:17}");
                    self.show(&cell);
                    cells.push(cell);
                }
            }
        }
        Ok(())
    }
}
