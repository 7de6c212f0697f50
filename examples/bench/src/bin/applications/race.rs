//! The sides take turns at one application and size.

use anyhow::{Context, Result, bail};
use reducible_bench::median;

use crate::application::Application;
use crate::options::Options;
use crate::protocol::{Order, Reply};
use crate::sides::Side;
use crate::worker::Role;

/// A turn has as many steps as take about this many seconds, and at least one.
const TURN: f64 = 4e-3;

/// The medians of one application and size.
pub struct Outcome {
    pub application: Application,
    pub size: usize,
    /// Whether the cores were far apart, if the ranks could tell.
    pub is_far: Option<bool>,
    pub times: Vec<Time>,
}

pub struct Time {
    pub role: Role,
    pub name: String,
    pub seconds: f64,
    pub share_in_mpi: f64,
}

impl Outcome {
    pub fn fastest(&self, role: Role) -> Option<&Time> {
        let times = self.times.iter().filter(|time| time.role == role);
        times.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    pub fn lead(&self, role: Role) -> Option<f64> {
        Some(self.fastest(Role::Mpi)?.seconds / self.fastest(role)?.seconds)
    }
}

struct Turn {
    seconds: f64,
    share_in_mpi: f64,
    /// Before the turn and after it.
    is_far: [Option<bool>; 2],
}

/// One form of one side.
struct Runner {
    side: usize,
    form: usize,
    steps: usize,
    turns: Vec<Turn>,
}

impl Runner {
    /// Takes the slowest rank's time, and sizes the next turn by it. Gives none if the form is absent.
    fn turn(&mut self, sides: &mut [Side<'_>], options: &Options) -> Result<Option<Turn>> {
        let (mut slowest, mut shares, mut longest) = (0.0_f64, 0.0, [0.0_f64; 2]);
        let order = Order::Time { form: self.form, steps: self.steps };
        for reply in ask(&mut sides[self.side], &order)? {
            let Reply::Timed { seconds, share, hops } = reply else { return Ok(None) };
            slowest = slowest.max(seconds);
            shares += share;
            longest = [0, 1].map(|i| longest[i].max(hops[i]));
        }
        self.steps = ((TURN / slowest) as usize).clamp(1, 20_000);
        Ok(Some(Turn {
            seconds: slowest,
            share_in_mpi: shares / options.ranks as f64,
            is_far: longest.map(|hop| (hop > 0.0).then_some(hop > options.far)),
        }))
    }

    fn turns_at(&self, is_far: Option<bool>) -> impl Iterator<Item = &Turn> {
        self.turns.iter().filter(move |turn| turn.is_far == [is_far; 2])
    }
}

fn ask(side: &mut Side<'_>, order: &Order) -> Result<Vec<Reply>> {
    side.crew.ask(order).with_context(|| side.name())
}

/// The distance between the cores that all runners have met most often, and how often.
fn commonest_distance(runners: &[Runner]) -> (Option<bool>, usize) {
    let fewest = |is_far| runners.iter().map(|runner| runner.turns_at(is_far).count()).min();
    let met = [None, Some(false), Some(true)].map(|is_far| (is_far, fewest(is_far).unwrap_or(0)));
    met.into_iter().max_by_key(|&(_, turns)| turns).expect("there are three")
}

pub fn race(
    sides: &mut [Side<'_>],
    application: Application,
    size: usize,
    options: &Options,
) -> Result<Outcome> {
    let mut runners = Vec::new();
    for side in 0..sides.len() {
        let library = sides[side].library(application)?.unwrap_or_default();
        ask(&mut sides[side], &Order::Open { application, size, library })?;
        for form in 0..sides[side].forms(application) {
            let mut runner = Runner { side, form, steps: 1, turns: Vec::new() };
            // This turn only sizes the others.
            if runner.turn(sides, options)?.is_some() {
                runners.push(runner);
            }
        }
    }
    // A virtual machine's cores move, so it may take more rounds to get turns that can be compared.
    for round in 0..4 * options.rounds {
        if round >= options.rounds && 2 * commonest_distance(&runners).1 >= options.rounds {
            break;
        }
        for runner in &mut runners {
            let turn = runner.turn(sides, options)?;
            runner.turns.extend(turn);
        }
    }
    for side in &mut *sides {
        for reply in ask(side, &Order::Close)? {
            if let Reply::Wrong { form } = reply {
                bail!("the answer of {} is wrong", side.name_of_form(application, form));
            }
        }
    }
    let (is_far, _) = commonest_distance(&runners);
    let time = |runner: &Runner| {
        let side = &sides[runner.side];
        Some(Time {
            role: side.role,
            name: side.name_of_form(application, runner.form),
            seconds: median(runner.turns_at(is_far).map(|turn| turn.seconds))?,
            share_in_mpi: median(runner.turns_at(is_far).map(|turn| turn.share_in_mpi))?,
        })
    };
    let times = runners.iter().map(time).collect::<Option<_>>();
    let times = times.context("the cores kept moving; ask for more --rounds")?;
    Ok(Outcome { application, size, is_far, times })
}
