//! Times one cell: the sides take turns, and each turn notes how far apart the cores were.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reducible_bench::median;

use crate::case::{Case, Operation};

use crate::options::Options;
use crate::protocol::{Order, Reply};
use crate::sides::{Kind, REAL16, Side};

/// A turn's calls take about this many seconds.
const TURN: f64 = 600e-6;

/// Ranks that share cores need turns that span several of the scheduler's time slices.
const UNBOUND_TURN: f64 = 8e-3;

/// Beside a thread that computes, a turn of short calls spans dozens of time slices.
const BUSY_CALLS: usize = 300_000;

/// A side that has had this much time in a cell takes no more turns after its third.
const ALLOWANCE: Duration = Duration::from_millis(250);

/// On a virtual machine this can change from one moment to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    Near,
    Far,
    /// The ranks share cores, or their launcher has confined them.
    Unbound,
}

/// The medians of one case and size, over the turns with one placement.
pub struct Cell {
    pub case: Case,
    pub bytes: usize,
    pub ranks: usize,
    pub placement: Placement,
    /// Nanoseconds for a cache line to pass between the cores.
    pub hop: f64,
    pub times: Vec<Time>,
}

pub struct Time {
    pub kind: Kind,
    pub name: String,
    pub seconds: f64,
    pub turns: usize,
}

/// Whom a lead is over.
#[derive(Clone, Copy)]
pub enum Rival {
    /// The fastest MPI. For a quad accumulate it does what C can portably do: lock, get, add, put.
    Usual,
    /// The fastest MPI that sums Fortran's optional `MPI_REAL16` rightly.
    Real16,
    Side(Kind),
}

impl Cell {
    pub fn fastest(&self, kind: Kind) -> Option<&Time> {
        self.rival(Rival::Side(kind))
    }

    pub fn rival(&self, rival: Rival) -> Option<&Time> {
        let is_one_sided = matches!(self.case.operation, Operation::Accumulate | Operation::Stream);
        self.fastest_of(|time| match rival {
            Rival::Usual => {
                time.kind == Kind::Mpi && !(is_one_sided && time.name.ends_with(REAL16))
            }
            Rival::Real16 => time.name.ends_with(REAL16),

            Rival::Side(kind) => time.kind == kind,
        })
    }

    /// How many times faster than its rival a side is.
    pub fn lead(&self, kind: Kind, rival: Rival) -> Option<f64> {
        Some(self.rival(rival)?.seconds / self.fastest(kind)?.seconds)
    }

    fn fastest_of(&self, is_wanted: impl Fn(&Time) -> bool) -> Option<&Time> {
        self.times
            .iter()
            .filter(|time| is_wanted(time))
            .min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }
}

struct Turn {
    seconds: f64,
    hop: f64,
    /// None if the cores moved during the turn.
    placement: Option<Placement>,
}

struct Runner<'a> {
    side: &'a mut Side,
    calls: usize,
    spent: Duration,
    turns: Vec<Turn>,
}

impl Runner<'_> {
    fn ask(&mut self, order: &Order) -> Result<Vec<Reply>> {
        self.side.crew.ask(order).with_context(|| self.side.name.clone())
    }

    /// Takes the slowest rank's time, and sizes the next turn by it.
    fn turn(&mut self, options: &Options) -> Result<Turn> {
        let (mut slowest, mut longest, start) = (0.0_f64, [0.0_f64; 2], Instant::now());
        for reply in self.ask(&Order::Time { calls: self.calls })? {
            if let Reply::Timed { seconds, hops } = reply {
                slowest = slowest.max(seconds);
                longest = [0, 1].map(|i| longest[i].max(hops[i]));
            }
        }
        self.spent += start.elapsed();

        let [before, after] = longest.map(|hop| match if options.busy { 0.0 } else { hop } {
            0.0 => Placement::Unbound,
            hop if hop > options.far => Placement::Far,
            _ => Placement::Near,
        });
        self.calls = match before {
            _ if options.busy => BUSY_CALLS,
            Placement::Unbound => ((UNBOUND_TURN / slowest) as usize).clamp(1, 50_000),
            _ => ((TURN / slowest) as usize).clamp(1, 50_000),
        };
        Ok(Turn {
            seconds: slowest,
            hop: longest[1],
            placement: (before == after).then_some(before),
        })
    }

    fn turns_at(&self, placement: Placement) -> impl Iterator<Item = &Turn> {
        self.turns.iter().filter(move |turn| turn.placement == Some(placement))
    }
}

/// Gives a cell for each placement that all sides met often enough.
pub fn race(
    sides: &mut [Side],
    case: Case,
    count: usize,
    ranks: usize,
    options: &Options,
) -> Result<Vec<Cell>> {
    let mut runners = Vec::new();
    for side in sides.iter_mut().filter(|side| side.takes_part_in(case)) {
        let form = side.form.into();
        let mut runner = Runner { side, calls: 1, spent: Duration::ZERO, turns: Vec::new() };
        let replies = runner.ask(&Order::Open { case, count, form })?;
        if replies.contains(&Reply::Wrong) {
            // Some MPIs swap the two blocks of a ring of two ranks.
            let is_known = runner.side.form == REAL16
                || runner.side.kind == Kind::Mpi && case.operation == Operation::NeighborAlltoall;
            ensure!(is_known, "{} gives a wrong result", runner.side.name);
            runner.ask(&Order::Close)?;
        } else if !replies.contains(&Reply::Absent) {
            // Only sizes the turns.
            runner.turn(options)?;
            runners.push(runner);
        }
    }
    let enough = options.rounds.div_ceil(3);
    let mut cells = Vec::new();
    for round in 1..=4 * options.rounds {
        for runner in &mut runners {
            if runner.spent < ALLOWANCE || runner.turns.len() < 3 || round > options.rounds {
                let turn = runner.turn(options)?;
                runner.turns.push(turn);
            }
        }
        if round >= options.rounds {
            let placements = [Placement::Near, Placement::Far, Placement::Unbound].into_iter();
            let met = placements.filter(|&placement| {
                runners.iter().all(|runner| runner.turns_at(placement).count() >= enough.min(3))
            });
            cells =
                met.filter_map(|placement| cell(&runners, case, count, ranks, placement)).collect();
            if !cells.is_empty() {
                break;
            }
        }
    }
    runners.iter_mut().try_for_each(|runner| runner.ask(&Order::Close).map(drop))?;
    Ok(cells)
}

fn cell(
    runners: &[Runner<'_>],
    case: Case,
    count: usize,
    ranks: usize,
    placement: Placement,
) -> Option<Cell> {
    let hop =
        median(runners.iter().flat_map(|runner| runner.turns_at(placement)).map(|turn| turn.hop))?;
    let times = runners.iter().map(|runner| {
        let seconds = median(runner.turns_at(placement).map(|turn| turn.seconds))?;
        Some(Time {
            kind: runner.side.kind,
            name: runner.side.name.clone(),
            seconds,
            turns: runner.turns_at(placement).count(),
        })
    });
    Some(Cell {
        case,
        bytes: count * case.element.bytes(),
        ranks,
        placement,
        hop,
        times: times.collect::<Option<_>>()?,
    })
}
