//! The tables, in Markdown.

use super::rows::ROWS;
use crate::case::{self, Case, Operation};
use crate::print::{geometric_mean, micros, size};
use crate::race::{Cell, Rival};
use crate::sides::Kind;

/// A lead below this is listed as a loss. Runs differ by less.
const FLOOR: f64 = 0.9;

const OURS: &str = "Threads | Processes | Processes, shared buffers";

fn table(heading: &str, rows: impl IntoIterator<Item = String>) -> String {
    let rule = "---|".repeat(heading.split('|').count());
    let rows: String = rows.into_iter().map(|row| format!("| {row} |\n")).collect();
    if rows.is_empty() { rows } else { format!("| {heading} |\n|{rule}\n{rows}") }
}

/// The geometric mean of a side's leads.
fn mean(cells: &[&Cell], kind: Kind, rival: Rival) -> String {
    let mean = geometric_mean(cells.iter().filter_map(|cell| cell.lead(kind, rival)));
    mean.map_or("not measured".into(), |mean| format!("{mean:.2}x"))
}

/// Every lead of ours in these cells, the worst first.
fn ranked<'a>(cells: &[&'a Cell], rival: Rival) -> Vec<(f64, Kind, &'a Cell)> {
    let leads =
        |&cell: &&'a Cell| Kind::OURS.map(|kind| Some((cell.lead(kind, rival)?, kind, cell)));
    let mut leads: Vec<_> = cells.iter().flat_map(leads).flatten().collect();
    leads.sort_by(|a, b| a.0.total_cmp(&b.0));
    leads
}

fn worst(cells: &[&Cell], rival: Rival) -> String {
    ranked(cells, rival).first().map_or(String::new(), |(lead, kind, cell)| {
        format!("{lead:.2}x: {}, {}, {}", cell.case, size(cell.bytes), lower(kind))
    })
}

fn lower(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

pub fn leads(cells: &[Cell]) -> String {
    let rows = ROWS.iter().map(|row| {
        let cells: Vec<&Cell> = cells
            .iter()
            .filter(|cell| row.holds(cell) && cell.rival(row.rival).is_some())
            .collect();
        let means = Kind::OURS.map(|kind| mean(&cells, kind, row.rival));
        format!(
            "{} | {} | {} | {}",
            row.title,
            means.join(" | "),
            cells.len(),
            worst(&cells, row.rival)
        )
    });
    table(&format!("Lead on 2 ranks | {OURS} | Cells | Worst cell"), rows)
}

pub fn more_ranks(cells: &[Cell]) -> String {
    let cells: Vec<&Cell> = cells.iter().filter(|cell| cell.ranks > 2).collect();
    let rows = cells.chunk_by(|a, b| (a.ranks, a.case) == (b.ranks, b.case)).map(|cells| {
        let Cell { ranks, case, .. } = *cells[0];
        let means = Kind::OURS.map(|kind| mean(cells, kind, Rival::Usual));
        format!("{case} | {ranks} | {} | {}", means.join(" | "), worst(cells, Rival::Usual))
    });
    table(&format!("Lead on more ranks | Ranks | {OURS} | Worst cell"), rows)
}

/// One row for each case and side with cells below the floor.
pub fn losses(cells: &[Cell]) -> String {
    let rows = case::all().flat_map(|case| Kind::OURS.map(|kind| (case, kind))).filter_map(
        |(case, kind)| {
            let cells = cells.iter().filter(|cell| cell.case == case && cell.ranks == 2);
            let losses = cells.filter_map(|cell| {
                let lead = cell.lead(kind, Rival::Usual).filter(|&lead| lead < FLOOR)?;
                Some(format!("{} {lead:.2}x", size(cell.bytes)))
            });
            let losses: Vec<String> = losses.collect();
            (!losses.is_empty())
                .then(|| format!("{case} | {} | {}", lower(kind), losses.join(", ")))
        },
    );
    table(&format!("Below {FLOOR}x on 2 ranks | As | Cells"), rows)
}

/// Sets fence epochs beside the same traffic in a passive epoch, which has no fixed order.
pub fn cost_of_order(cells: &[Cell]) -> Option<String> {
    let of = |operation| {
        cells.iter().filter(move |cell| cell.case.operation == operation && cell.ranks == 2)
    };
    let cost = |operation, kind| {
        geometric_mean(of(operation).filter_map(|ordered| {
            let passive = of(Operation::FencePassive)
                .find(|cell| (cell.bytes, cell.placement) == (ordered.bytes, ordered.placement))?;
            Some(ordered.fastest(kind)?.seconds / passive.fastest(kind)?.seconds)
        }))
    };
    let costs = [Kind::Threads, Kind::Processes].into_iter().filter_map(|kind| {
        let (lent, copied) = (cost(Operation::Fence, kind)?, cost(Operation::FenceCopy, kind)?);
        Some(format!("as {}, {lent:.2} with lent data and {copied:.2} with copied", lower(kind)))
    });
    let costs: Vec<String> = costs.collect();
    (!costs.is_empty()).then(|| format!("A fence epoch's time, as a multiple of an unordered accumulate, flush and barrier: {}.", costs.join("; ")))
}

/// The times of the `f64` allreduce, beside what the hardware allows.
pub fn allreduce(cells: &[Cell]) -> String {
    let mut cells: Vec<&Cell> =
        cells.iter().filter(|cell| cell.case == Case::ALLREDUCE && cell.ranks == 2).collect();
    cells.sort_by_key(|cell| (cell.placement as u8, cell.bytes));
    let rows = cells.iter().map(|cell| {
        let bare = |name| cell.times.iter().find(|time| time.name == name);
        let times = [cell.rival(Rival::Usual)]
            .into_iter()
            .chain(Kind::OURS.map(|kind| cell.fastest(kind)))
            .chain(["bare direct", "bare pull", "bare ring"].map(bare));
        let times: Vec<String> =
            times.map(|time| time.map_or(String::new(), |time| micros(time.seconds))).collect();
        format!("{} | {} | {}", size(cell.bytes), lower(cell.placement), times.join(" | "))
    });
    table(
        &format!(
            "`f64` allreduce, µs | Cores | Fastest MPI | {OURS} | Bare, direct | Bare, pull | Bare, ring"
        ),
        rows,
    )
}

/// The fastest MPI's time and ours in every cell.
pub fn csv(cells: &[Cell]) -> String {
    let rows = cells.iter().map(|cell| {
        let rival = cell.rival(Rival::Usual);
        let times = [rival].into_iter().chain(Kind::OURS.map(|kind| cell.fastest(kind)));
        let times: Vec<String> =
            times.map(|time| time.map_or(String::new(), |time| micros(time.seconds))).collect();
        let Cell { case, ranks, bytes, placement, .. } = cell;
        format!(
            "{case},{ranks},{bytes},{},{},{}\n",
            lower(placement),
            rival.map_or("", |time| &time.name),
            times.join(",")
        )
    });
    "case,ranks,bytes,cores,mpi,mpi_us,threads_us,processes_us,shared_us\n".to_owned()
        + &rows.collect::<String>()
}
