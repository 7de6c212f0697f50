//! The ranks of one side. The data, the check and the clock are this code on every side.

use std::ffi::c_int;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use reducible::{Comm, Max, Quad, Route, StarForest, Sum};
use reducible_bench::cores::bind;
use reducible_bench::median;

use crate::Options;
use crate::pattern::{Pattern, Shape};

pub const ROUTES: [Route; 3] = [Route::Messages, Route::Dense, Route::OneSided];
/// The form of the C code.
pub const PEER: &str = "C";
/// Begins the form that repeats the time of the route that the forest chose.
pub const CHOSEN: &str = "chosen ";

const SAMPLES: usize = 15;
/// A sample has as many calls as make about this many leaves and messages, and at least one.
const LEAVES_IN_A_SAMPLE: usize = 6000;

#[derive(Clone, Copy, ValueEnum)]
pub enum Role {
    /// Our ranks as threads.
    Threads,
    /// Our ranks as processes.
    Processes,
    /// Each MPI, called from C.
    Mpi,
}

pub fn patterns(options: &Options) -> impl Iterator<Item = Pattern> {
    let sized = move |&shape| {
        options.leaves.iter().map(move |&leaves| Pattern { shape, leaves, ranks: options.ranks })
    };
    Shape::value_variants().iter().flat_map(sized)
}

pub fn main(role: Role, options: &Options) -> Result<()> {
    let ours = |world: &Comm| time_routes(world, options).map_err(reducible::Error::user);
    match role {
        Role::Threads => Ok(reducible::threads(options.ranks, ours).map(drop)?),
        Role::Processes => Ok(reducible::run(ours)?),
        Role::Mpi => time_peer(options),
    }
}

/// Gives the seconds that a call takes in each of some forms, which take turns. `slowest` is the greatest
/// of the ranks' values, and so a barrier too.
fn time<const FORMS: usize>(
    (pattern, rank): (Pattern, usize),
    slowest: impl Fn(f64) -> Result<f64>,
    reduce: impl Fn(usize, &[Quad], &mut [Quad]) -> Result<()>,
) -> Result<[f64; FORMS]> {
    let (fresh_leaves, fresh_roots) = (pattern.leaf_values(rank), pattern.root_values(rank));
    let (mut leaves, expected) = (fresh_leaves.clone(), pattern.expected(rank));
    let mut roots = fresh_roots.clone();
    let calls = (LEAVES_IN_A_SAMPLE / ((pattern.leaves + pattern.ranks) * pattern.ranks)).max(1);
    let mut samples = [const { Vec::new() }; FORMS];
    for form in 0..FORMS {
        roots.copy_from_slice(&fresh_roots);
        reduce(form, &leaves, &mut roots)?;
        ensure!(roots == expected, "{pattern}: rank {rank} has a wrong sum");
    }
    for form in (0..FORMS).cycle().take(SAMPLES * FORMS) {
        reduce(form, &leaves, &mut roots)?;
        // As in a real program, the leaves have just been written.
        leaves.copy_from_slice(&fresh_leaves);
        slowest(0.0)?;
        let start = Instant::now();
        (0..calls).try_for_each(|_| reduce(form, &leaves, &mut roots))?;
        samples[form].push(slowest(start.elapsed().as_secs_f64() / calls as f64)?);
    }
    Ok(samples.map(|samples| median(samples).expect("there are samples")))
}

fn time_routes(world: &Comm, options: &Options) -> Result<()> {
    let rank = world.rank();
    ensure!(world.size() == options.ranks, "the job has {} ranks", world.size());
    bind(rank, options.ranks)?;
    for pattern in patterns(options) {
        let named = pattern.named_by(rank);
        let (mut forests, mut choice) = (Vec::new(), ROUTES[0]);
        for route in ROUTES {
            let mut forest = StarForest::new(
                world,
                pattern.roots(),
                named.iter().map(|&[rank, root]| (rank, root)),
            )?;
            choice = forest.route::<Quad>();
            forest.set_route(route)?;
            forests.push(forest);
        }
        let times = time::<{ ROUTES.len() }>(
            (pattern, rank),
            |seconds| Ok(world.allreduce_one(seconds, Max)?),
            |form, leaves, roots| Ok(forests[form].reduce(leaves, roots, Sum)?),
        )?;
        for (route, seconds) in ROUTES.into_iter().zip(times).filter(|_| rank == 0) {
            println!("{pattern}\t{route:?}\t{seconds}");
            if route == choice {
                println!("{pattern}\t{CHOSEN}{route:?}\t{seconds}");
            }
        }
    }
    Ok(())
}

fn time_peer(options: &Options) -> Result<()> {
    let path = options.library.as_ref().context("a peer needs a library")?;
    // SAFETY: the driver built the library from `peer.c`, whose functions have these types. Each array
    // that they get has the pattern's length. The library is never unloaded.
    unsafe {
        // Open MPI's plugins need its symbols to be global.
        let library = Box::leak(Box::new(Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL)?));
        let start = library.get::<extern "C" fn(&mut c_int, &mut c_int)>(b"forest_start")?;
        let set_up =
            library.get::<unsafe extern "C" fn(*const [usize; 2], usize)>(b"forest_set_up")?;
        let reduce =
            library.get::<unsafe extern "C" fn(*const Quad, *mut Quad)>(b"forest_reduce")?;
        let slowest = library.get::<extern "C" fn(f64) -> f64>(b"forest_slowest")?;
        let stop = library.get::<extern "C" fn()>(b"forest_stop")?;
        let (mut rank, mut size) = (0, 0);
        start(&mut rank, &mut size);
        let rank = usize::try_from(rank)?;
        ensure!(usize::try_from(size)? == options.ranks, "the job has {size} ranks");
        bind(rank, options.ranks)?;
        for pattern in patterns(options) {
            set_up(pattern.named_by(rank).as_ptr(), pattern.leaves);
            let call = |_, leaves: &[Quad], roots: &mut [Quad]| {
                reduce(leaves.as_ptr(), roots.as_mut_ptr());
                Ok(())
            };
            let [seconds] = time((pattern, rank), |seconds| Ok(slowest(seconds)), call)?;
            if rank == 0 {
                println!("{pattern}\t{PEER}\t{seconds}");
            }
        }
        stop();
    }
    Ok(())
}
