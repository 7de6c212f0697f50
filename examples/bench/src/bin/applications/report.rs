//! The line that each outcome gets as the run goes on, and the book's table.

use reducible_bench::micros;

use crate::race::{Outcome, Time};
use crate::worker::Role;

const OURS: [(Role, &str); 2] = [(Role::Threads, "Threads"), (Role::Processes, "Processes")];

fn cores(outcome: &Outcome) -> Option<&str> {
    outcome.is_far.map(|is_far| if is_far { "far" } else { "near" })
}

fn share(twin: &Time) -> String {
    format!("{:.0}%", 100.0 * twin.share_in_mpi)
}

fn describe(time: &Time) -> String {
    let text = format!("{:>27} {:>6}", time.name, micros(time.seconds));
    if time.role == Role::Mpi { format!("{text}, {:>3} in MPI", share(time)) } else { text }
}

pub fn print(outcome: &Outcome, is_verbose: bool) {
    let Outcome { application, size, .. } = *outcome;
    print!("{application:9} {:>16} {:4}", application.describe(size), cores(outcome).unwrap_or(""));
    if let Some(twin) = outcome.fastest(Role::Mpi) {
        print!(" | {}", describe(twin));
    }
    for (role, heading) in OURS {
        let Some(ours) = outcome.fastest(role) else { continue };
        print!(" | {} {:>6}", heading.to_lowercase(), micros(ours.seconds));
        if let Some(lead) = outcome.lead(role) {
            print!(" {lead:.2}x");
        }
    }
    println!();
    for time in outcome.times.iter().filter(|_| is_verbose) {
        println!("{:34}{}", "", describe(time));
    }
}

/// The cells of one row, each with its heading.
fn row(outcome: &Outcome) -> Vec<(&'static str, String)> {
    let Outcome { application, size, .. } = *outcome;
    let mut row =
        vec![("Program", format!("`{application}`")), ("Size", application.describe(size))];
    row.extend(cores(outcome).map(|cores| ("Cores", cores.into())));
    if let Some(twin) = outcome.fastest(Role::Mpi) {
        row.push(("Fastest twin", twin.name.clone()));
        row.push(("In MPI", share(twin)));
        row.push(("Twin, µs", micros(twin.seconds)));
    }
    for (role, heading) in OURS {
        let lead = outcome.lead(role).map(|lead| format!(" (**{lead:.2}x**)")).unwrap_or_default();
        row.extend(outcome.fastest(role).map(|ours| (heading, micros(ours.seconds) + &lead)));
    }
    row
}

pub fn table(outcomes: &[Outcome]) -> String {
    let line = |cells: Vec<&str>| format!("| {} |\n", cells.join(" | "));
    let rows: Vec<_> = outcomes.iter().map(row).collect();
    let headings: Vec<_> = rows.iter().take(1).flatten().map(|cell| cell.0).collect();
    let rule = "|---".repeat(headings.len()) + "|\n";
    let body = rows.iter().map(|row| line(row.iter().map(|cell| &*cell.1).collect()));
    [line(headings), rule].into_iter().chain(body).collect()
}
