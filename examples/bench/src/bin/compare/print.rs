//! The line that each cell gets as the run goes on.

pub use reducible_bench::micros;

use crate::race::{Cell, Placement, Rival};
use crate::sides::Kind;

pub fn size(bytes: usize) -> String {
    match bytes.trailing_zeros() {
        20..64 => format!("{} MiB", bytes >> 20),
        10..20 => format!("{} KiB", bytes >> 10),
        _ => format!("{bytes} B"),
    }
}

pub fn geometric_mean(ratios: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logs: Vec<f64> = ratios.into_iter().map(f64::ln).collect();
    (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

pub fn cell(cell: &Cell) {
    let cores = match cell.placement {
        Placement::Near => format!("near {:3.0} ns", cell.hop),
        Placement::Far => format!("far  {:3.0} ns", cell.hop),
        Placement::Unbound => "unbound".into(),
    };
    print!("{:>9}  {cores:11}", size(cell.bytes));
    if let Some(peer) = cell.rival(Rival::Usual) {
        print!(" | {:>21} {:>6}", peer.name, micros(peer.seconds));
    }
    for time in cell.times.iter().filter(|time| time.kind != Kind::Mpi) {
        print!(" | {} {:>6}", time.name, micros(time.seconds));
        if let Some(peer) = cell.rival(Rival::Usual) {
            print!(" {:5.2}x", peer.seconds / time.seconds);
        }
    }
    if let Some((native, usual)) = cell.rival(Rival::Real16).zip(cell.rival(Rival::Usual))
        && native.seconds < usual.seconds
    {
        print!(" | {} {:>6}", native.name, micros(native.seconds));
    }
    println!();
}

pub fn every_side(cell: &Cell) {
    for time in &cell.times {
        println!("{:>40} {:>6}  ({} turns)", time.name, micros(time.seconds), time.turns);
    }
}

pub fn means(cells: &[Cell]) {
    for placement in [Placement::Near, Placement::Far, Placement::Unbound] {
        for kind in Kind::OURS {
            let leads: Vec<f64> = cells
                .iter()
                .filter(|cell| cell.placement == placement)
                .filter_map(|cell| cell.lead(kind, Rival::Usual))
                .collect();
            if let Some(mean) = geometric_mean(leads.iter().copied()) {
                println!(
                    "  geometric mean of {} sizes, {kind:?}, {placement:?}: {mean:.2}x",
                    leads.len()
                );
            }
        }
    }
}
