//! One op by three routes: allreduce, one-sided accumulate and receive-with-reduce.
//!
//! The job is many sums in which large terms cancel and leave small ones. Each rank adds its share of
//! every sum's terms, and the routes then combine the ranks' partial sums, in `f64` and in quad.

use clap::Parser;
use reducible::{Comm, Number, Op, Ordered, Quad, Result, Sum, reduce_local};
use reducible_examples::{Progress, check, count, random_at, say, share, timed};

/// Reduces millions of ill-conditioned values in f64 and in quad, by three routes, and compares them.
#[derive(Parser)]
struct Options {
    /// Separate sums
    #[arg(long, default_value = "500k", value_parser = count(1..=100_000_000))]
    sums: usize,

    /// Terms in each sum, which the ranks share
    #[arg(long, default_value = "12", value_parser = count(3..=1000))]
    terms: usize,

    /// Chooses the values
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Options {
    /// The first third of a sum's terms are up to 2^50, and the last third cancel them. All terms are
    /// multiples of 2^-52, so a quad's 113 bits hold every partial sum exactly.
    fn term(&self, sum: usize, term: usize) -> f64 {
        let mirror = self.terms - 1 - term;
        if mirror < self.terms / 3 {
            return -self.term(sum, mirror);
        }
        let mut random = random_at(self.seed, sum * self.terms + term);
        let scale = if term < self.terms / 3 { 1u64 << random.u32(30..50) } else { 1 };
        (1.0 + random.f64()) * scale as f64
    }

    /// The sum, from integer arithmetic on the terms that do not cancel.
    fn exact(&self, sum: usize) -> Quad {
        let unit = f64::EPSILON;
        let small = self.terms / 3..self.terms - self.terms / 3;
        let units: u64 = small.map(|term| (self.term(sum, term) / unit) as u64).sum();
        Quad::from(units) * Quad::from(unit)
    }
}

/// Strict rank order, which makes floats agree to the bit between routes.
const OP: Ordered<Sum> = Ordered(Sum);

// ANCHOR: routes
/// Each route's totals, which are complete on rank 0, and its seconds.
fn three_routes<T: Number>(world: &Comm, mine: &[T]) -> Result<[(Vec<T>, f64); 3]>
where
    Sum: Op<T>,
{
    let mut by_allreduce = mine.to_vec();
    let ((), allreduce) = timed(world, || world.allreduce(mine, &mut by_allreduce, OP))?;

    let mut window = world.window(vec![T::ZERO; if world.rank() == 0 { mine.len() } else { 0 }])?;
    let ((), accumulate) =
        timed(world, || window.fence(|epoch| epoch.accumulate_lent(mine, 0, 0, OP)))?;
    let by_accumulate = window.local()?.to_vec();

    let mut by_messages = mine.to_vec();
    let ((), messages) = timed(world, || match world.rank() {
        0 => (1..world.size())
            .try_for_each(|from| world.recv_reduce(&mut by_messages, from, 0, OP).map(drop)),
        _ => world.send(mine, 0, 0),
    })?;
    Ok([(by_allreduce, allreduce), (by_accumulate, accumulate), (by_messages, messages)])
}
// ANCHOR_END: routes

struct Outcome {
    worst_error: f64,
    routes_agree: bool,
}

/// Prints one row for each route. Only rank 0 has the exact sums.
fn compare<T: Number + From<f64> + Into<Quad>>(
    world: &Comm,
    options: &Options,
    name: &str,
    exact: &[Quad],
) -> Result<Outcome>
where
    Sum: Op<T>,
{
    let mut progress = Progress::new(world);
    let mut mine = vec![T::ZERO; options.sums];
    let my_terms = share(options.terms, world.rank(), world.size());
    for term in my_terms.clone() {
        let terms: Vec<T> = (0..options.sums).map(|sum| options.term(sum, term).into()).collect();
        reduce_local(&mut mine, &terms, Sum)?;
        progress.report(|| format!("{name}: term {} of {}", term + 1, my_terms.end));
    }

    // The first pass is the one that touches fresh memory.
    three_routes(world, &mine)?;
    let routes = three_routes(world, &mine)?;
    let mut outcome = Outcome { worst_error: 0.0, routes_agree: true };
    for (route, (totals, seconds)) in ["allreduce", "accumulate", "recv_reduce"].iter().zip(&routes)
    {
        let errors =
            totals.iter().zip(exact).map(|(&total, &exact)| ((total.into() - exact) / exact).abs());
        let error = errors.fold(Quad::ZERO, Quad::maximum).to_f64();
        let bits = |&total: &T| total.into().to_bits();
        let agrees = world.rank() != 0 || totals.iter().map(bits).eq(routes[0].0.iter().map(bits));
        say!(
            world,
            "{name:6}{route:13}{error:<16.1e}{:19}{:.2} ms",
            if agrees { "yes" } else { "NO" },
            seconds * 1e3
        );
        outcome.routes_agree &= agrees;
        outcome.worst_error = error;
    }
    Ok(outcome)
}

fn main() -> Result<()> {
    let options = Options::parse();
    reducible::run(|world| {
        let Options { sums, terms, .. } = options;
        say!(
            world,
            "{} values in {sums} ill-conditioned sums. Ranks: {}.\n",
            sums * terms,
            world.size()
        );
        say!(world, "type  route        relative error  same as allreduce  time");
        let checked = if world.rank() == 0 { sums } else { 0 };
        let exact: Vec<Quad> = (0..checked).map(|sum| options.exact(sum)).collect();
        let double = compare::<f64>(world, &options, "f64", &exact)?;
        let quad = compare::<Quad>(world, &options, "quad", &exact)?;
        say!(world, "");
        check(
            world,
            double.routes_agree && quad.routes_agree,
            "the three routes give the same bits",
        )?;
        check(world, quad.worst_error == 0.0, "every quad sum is exact")
    })
}
