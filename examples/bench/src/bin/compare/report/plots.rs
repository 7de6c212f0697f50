//! The plots: one panel a case, on two ranks.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::case::{self, Case, Element, Operation};
use crate::print::size;
use crate::race::{Cell, Placement, Rival};
use crate::sides::Kind;

const PANEL: (u32, u32) = (300, 210);
const LEGEND: u32 = 30;

/// The sides that are drawn, in colours that stay apart for the colour-blind.
const LINES: [(Kind, &str, RGBColor); 4] = [
    (Kind::Mpi, "fastest MPI", RGBColor(90, 90, 90)),
    (Kind::Threads, "threads", RGBColor(0, 114, 178)),
    (Kind::Processes, "processes", RGBColor(213, 94, 0)),
    (Kind::Shared, "processes, shared buffers", RGBColor(0, 158, 115)),
];

/// What a panel's vertical axis shows, as a power of `base`.
struct Measure {
    base: f64,
    powers: Range<f64>,
    unit: &'static str,
    value: fn(&Cell, Kind) -> Option<f64>,
}

pub fn leads(cells: &[Cell], path: &Path) -> Result<()> {
    let value = |cell: &Cell, kind| {
        if kind == Kind::Mpi { Some(1.0) } else { cell.lead(kind, Rival::Usual) }
    };
    let is_drawn = |case: &Case| {
        !matches!(case.operation, Operation::Barrier | Operation::Stream | Operation::FencePassive)
    };
    draw(
        cells,
        case::all().filter(is_drawn),
        &Measure { base: 2.0, powers: -2.0..5.0, unit: "x", value },
        path,
    )
}

pub fn allreduce(cells: &[Cell], path: &Path) -> Result<()> {
    let value = |cell: &Cell, kind| Some(cell.fastest(kind)?.seconds * 1e6);
    let cases = [Element::F64, Element::Quad, Element::Struct]
        .map(|element| Case { element, ..Case::ALLREDUCE });
    draw(
        cells,
        cases.into_iter(),
        &Measure { base: 10.0, powers: -1.0..4.5, unit: " µs", value },
        path,
    )
}

fn draw(
    cells: &[Cell],
    cases: impl Iterator<Item = Case>,
    measure: &Measure,
    path: &Path,
) -> Result<()> {
    let panels: Vec<Vec<&Cell>> =
        cases.map(|case| one_of_each_size(cells, case)).filter(|cells| !cells.is_empty()).collect();
    let rows = panels.len().div_ceil(3).max(1);
    let page =
        SVGBackend::new(path, (3 * PANEL.0, LEGEND + rows as u32 * PANEL.1)).into_drawing_area();
    page.fill(&WHITE)?;
    let (legend, grid) = page.split_vertically(LEGEND);
    for ((_, label, colour), x) in LINES.into_iter().zip((130..).step_by(150)) {
        legend.draw(&PathElement::new([(x, 15), (x + 24, 15)], colour.stroke_width(2)))?;
        legend.draw(&Text::new(label, (x + 30, 9), ("sans-serif", 16)))?;
    }
    for (cells, area) in panels.iter().zip(grid.split_evenly((rows, 3))) {
        panel(cells, measure, &area)?;
    }
    Ok(page.present()?)
}

/// Where a size was timed both near and far, takes the far one.
fn one_of_each_size(cells: &[Cell], case: Case) -> Vec<&Cell> {
    let mut cells: Vec<&Cell> =
        cells.iter().filter(|cell| cell.case == case && cell.ranks == 2).collect();
    cells.sort_by_key(|cell| (cell.bytes, cell.placement != Placement::Far));
    cells.dedup_by_key(|cell| cell.bytes);
    cells
}

fn panel(
    cells: &[&Cell],
    measure: &Measure,
    area: &DrawingArea<SVGBackend<'_>, Shift>,
) -> Result<()> {
    let points = |kind| {
        let point = move |cell: &&Cell| {
            Some(((cell.bytes as f64).log2(), (measure.value)(cell, kind)?.log(measure.base)))
        };
        cells.iter().filter_map(point)
    };
    let (mut sizes, mut powers) = (3.0..24.0_f64, measure.powers.clone());
    for (x, y) in LINES.iter().flat_map(|line| points(line.0)) {
        (sizes.end, powers) = (sizes.end.max(x), powers.start.min(y)..powers.end.max(y));
    }
    let mut chart = ChartBuilder::on(area)
        .caption(cells[0].case.to_string(), ("sans-serif", 17))
        .margin(6)
        .margin_right(18)
        .x_label_area_size(22)
        .y_label_area_size(66)
        .build_cartesian_2d(sizes, powers)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 14))
        .x_labels(5)
        .y_labels(9)
        .x_label_formatter(&|&power| size(power.exp2().round() as usize))
        .y_label_formatter(&|&power| format!("{}{}", measure.base.powf(power) as f32, measure.unit))
        .draw()?;
    for (kind, _, colour) in LINES {
        chart.draw_series(LineSeries::new(points(kind), colour.stroke_width(2)))?;
    }
    Ok(())
}
