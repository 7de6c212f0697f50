//! Programs that `.ci/mpi` runs under MPI launchers: `launcher_cases CASE`. Many are wrong on purpose.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::thread::sleep;
use std::time::{Duration, Instant};

use reducible::{Comm, Error, Lock, Ordered, Quad, Reducible, Result, Sum};

fn main() -> Result<()> {
    let case: fn(&Comm) -> Result<()> = match std::env::args().nth(1).unwrap_or_default().as_str() {
        "hello" => hello,
        "twice" => return reducible::run(hello).and_then(|()| reducible::run(hello)),
        "value" => {
            return reducible::run(|world| Ok(world.rank())).map(|rank| println!("rank {rank}"));
        }
        "leaves" => return leaves_between_jobs(),
        "exits" => |world| if is_last(world) { std::process::exit(3) } else { world.barrier() },
        "forks" => forks,
        "spawns" => spawns,
        "recurses" => recurses,
        "library" => library,
        "swaps" => swaps,
        "lends" => lends,
        "bits" => bits,
        "huge" => huge,
        "busy-target" => busy_target,
        "sender-leaves" => sender_leaves,
        "flood" => flood,
        "full" => full,
        "footprint" => footprint,
        "table" => table,
        "wide-window" => wide_window,
        "lock-holder" => lock_holder,
        "error" => |world| if is_last(world) { Err("no mesh".into()) } else { world.barrier() },
        "error-on-all" => |_| Err("no mesh".into()),
        "error-amid-work" => |world| if is_last(world) { Err("no mesh".into()) } else { work() },
        "error-ignored" => error_ignored,
        "error-at-barrier" => |world| {
            static BARRIER: std::sync::Barrier = std::sync::Barrier::new(2);
            if is_last(world) {
                Err("no mesh".into())
            } else {
                BARRIER.wait();
                Ok(())
            }
        },
        "panic" => |world| if is_last(world) { panic!("no mesh") } else { world.barrier() },
        "mismatch" => |world| world.allreduce_in_place(&mut vec![0.0; 1 + world.rank()], Sum),
        "long-mismatch" => {
            |world| world.allreduce_in_place(&mut vec![0.0; 500_000 + world.rank()], Sum)
        }
        "definitions" => definitions,
        "unreceived" => |world| if is_last(world) { world.send(&[1], 0, 9) } else { Ok(()) },
        "deadlock" => |world| world.recv(&mut [0], next(world), 0).map(drop),
        "long-unreceived" => {
            |world| if is_last(world) { world.send(&vec![0u8; 1 << 20], 0, 9) } else { Ok(()) }
        }
        "tags" => {
            |world| world.sendrecv(&[0], next(world), 1, &mut [0], reducible::Any, 2).map(drop)
        }
        "no-post" => |world| {
            world.window(vec![0])?.start(&[next(world)], |epoch| epoch.put(&[1], next(world), 0))
        },
        "slow-rank" => slow_rank,
        "slow-link" => slow_link,
        other => return Err(format!("there is no case {other:?}").into()),
    };
    reducible::run(case)
}

fn is_last(world: &Comm) -> bool {
    world.rank() == world.size() - 1
}

fn next(world: &Comm) -> usize {
    (world.rank() + 1) % world.size()
}

/// Rank 0 waits 2.4 s for the last rank.
fn slow_rank(world: &Comm) -> Result<()> {
    let seconds_run = || -> Result<f64> {
        let figures = std::fs::read_to_string("/proc/thread-self/schedstat")?;
        Ok(figures.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)
    };
    world.barrier()?;
    let before = seconds_run()?;
    sleep(Duration::from_millis(if is_last(world) { 2400 } else { 0 }));
    world.barrier()?;
    if world.rank() == 0 {
        println!("waiting took {:.1}% of a core", (seconds_run()? - before) / 2.4 * 100.0);
    }
    Ok(())
}

/// Each route's message goes there and back, while both ranks do nothing but wait.
fn slow_link(world: &Comm) -> Result<()> {
    for len in [50_000, 100_000, 350_000] {
        let mut message = vec![1u8; len];
        if is_last(world) {
            world.recv(&mut message, 0, 0)?;
            world.ssend(&[0], 0, 0)?;
        } else {
            world.send(&message, 1, 0)?;
            world.recv(&mut [0], 1, 0)?;
            println!("{len} bytes crossed");
        }
    }
    Ok(())
}

/// Stays away from the library for longer than any test waits.
fn work() -> Result<()> {
    sleep(Duration::from_secs(60));
    Ok(())
}

fn hello(world: &Comm) -> Result<()> {
    let is_leader = world.split_by_host(0)?.rank() == 0;
    let hosts = world.allreduce_one(usize::from(is_leader), Sum)?;
    let mut processes = world.allgather_one(std::process::id())?;
    processes.dedup();
    if world.rank() == 0 {
        println!("{} ranks, {} processes, {hosts} hosts", world.size(), processes.len());
    }
    Ok(())
}

/// Rank 1 does not join the second job, which the others reach at once or never.
fn leaves_between_jobs() -> Result<()> {
    let manner = std::env::args().nth(2).unwrap_or_default();
    match (reducible::run(|world| Ok(world.rank()))?, manner.as_str()) {
        (1, "error") => Err("no mesh".into()),
        (1, "early") => Ok(()),
        (1, _) => std::process::exit(3),
        (_, "amid-work") => work(),
        _ => reducible::run(hello),
    }
}

fn forks(world: &Comm) -> Result<()> {
    let mut status = -1;
    // SAFETY: the child only exits, and the parent passes a place for its status.
    unsafe {
        match libc::fork() {
            0 => libc::exit(0),
            child => libc::waitpid(child, &mut status, 0),
        };
    }
    assert_eq!(status, 0);
    hello(world)
}

/// The last rank runs the command in the further arguments.
fn spawns(world: &Comm) -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(2));
    if is_last(world) {
        assert!(std::process::Command::new(&words[0]).args(&words[1..]).status()?.success());
    }
    world.barrier()
}

fn recurses(_: &Comm) -> Result<()> {
    fn descend(mebibytes: usize) -> usize {
        let frame = [1u8; 1 << 20];
        let below = if mebibytes > 1 { descend(mebibytes - 1) } else { 0 };
        below + usize::from(std::hint::black_box(&frame)[mebibytes])
    }
    println!("{} MiB deep", descend(40));
    Ok(())
}

fn library(_: &Comm) -> Result<()> {
    let maps = std::fs::read_to_string("/proc/self/maps")?;
    println!("{}", maps.lines().find(|line| line.contains("libmpi")).unwrap_or_default());
    Ok(())
}

/// MPI's own calls work on a part of the job in reverse order, while a window spans the hosts.
fn lends(world: &Comm) -> Result<()> {
    type Query = unsafe extern "C" fn(usize, *mut i32) -> i32;
    let (part, mut window) =
        (world.split(world.rank() % 2, world.size() - world.rank())?, world.window(vec![0])?);
    let (mut rank, mut size) = (0, 0);
    // SAFETY: only this thread calls MPI. A handle of either width is passed in one register.
    unsafe {
        let (comm, mpi) = (reducible::mpi::comm(&part)?, libloading::os::unix::Library::this());
        for (name, answer) in [("MPI_Comm_rank", &mut rank), ("MPI_Comm_size", &mut size)] {
            mpi.get::<Query>(name.as_bytes()).map_err(Error::user)?(comm, answer);
        }
        let barrier =
            mpi.get::<unsafe extern "C" fn(usize) -> i32>(b"MPI_Barrier").map_err(Error::user)?;
        assert!((0..100).all(|_| barrier(comm) == 0));
    }
    assert_eq!([rank as usize, size as usize], [part.rank(), part.size()]);
    window.fence(|epoch| epoch.accumulate(&[rank], 0, 0, Sum))?;
    if world.rank() == 0 {
        println!("MPI's ranks add up to {}", window.local()?[0]);
    }
    Ok(())
}

/// Keeps several of MPI's requests active at once.
fn swaps(world: &Comm) -> Result<()> {
    let (mine, mut theirs, other) = (vec![1u8; 1 << 20], vec![0u8; 1 << 20], 1 - world.rank());
    (0..20).try_for_each(|_| world.sendrecv(&mine, other, 0, &mut theirs, other, 0).map(drop))
}

/// Prints a digest of sums that any other order of operands would round differently.
fn bits(world: &Comm) -> Result<()> {
    let (mut random, mut digest) =
        (fastrand::Rng::with_seed(world.rank() as u64), DefaultHasher::new());
    for len in [1, 100, 3_000, 40_000] {
        let doubles: Vec<f64> =
            (0..len).map(|_| (random.f64() - 0.5) * 1e9f64.powf(random.f64())).collect();
        let quads: Vec<Quad> = doubles.iter().map(|&x| Quad::from(x) / Quad::from(3.0)).collect();
        let (mut sums, mut folds, mut scans) = (doubles.clone(), doubles.clone(), doubles.clone());
        let (mut shared, mut window) = (world.shared_copy(&quads)?, world.window(quads.clone())?);
        world.allreduce_in_place(&mut sums, Sum)?;
        world.allreduce_in_place(&mut folds, Ordered(Sum))?;
        world.scan_in_place(&mut scans, Sum)?;
        world.allreduce_in_place(&mut shared, Sum)?;
        window.fence(|epoch| epoch.accumulate(&quads, 0, 0, Sum))?;
        sums.iter().chain(&folds).chain(&scans).for_each(|x| x.to_bits().hash(&mut digest));
        shared.iter().chain(&*window.local()?).for_each(|x| x.to_bits().hash(&mut digest));
    }
    let digests = world.allgather_one(digest.finish())?;
    if world.rank() == 0 {
        println!("{digests:016x?}");
    }
    Ok(())
}

fn huge(world: &Comm) -> Result<()> {
    let (block, blocks) = ((0..1_000_003u32).map(|at| (at % 251) as u8).collect::<Vec<_>>(), 2_200);
    if is_last(world) {
        world.send(&block.repeat(blocks), 0, 0)?;
    } else if world.rank() == 0 {
        let (message, _) = world.recv_vec::<u8>(world.size() - 1, 0)?;
        assert!(message.chunks(block.len()).all(|part| part == block));
        println!("{} bytes arrived", message.len());
    }
    Ok(())
}

/// The seconds that this process's progress thread has run.
fn progress_time() -> Result<f64> {
    for task in std::fs::read_dir("/proc/self/task")? {
        let read = |file| {
            std::fs::read_to_string(task.as_ref().map_err(|error| error.kind())?.path().join(file))
        };
        if read("comm")?.starts_with("progress") {
            return Ok(
                read("schedstat")?.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9
            );
        }
    }
    Err("there is no progress thread".into())
}

/// Rank 0 makes no call until a file shows that the last rank's accumulates have finished.
fn busy_target(world: &Comm) -> Result<()> {
    let mut window = world.window(vec![Quad::from(0.0)])?;
    world.barrier()?;
    if is_last(world) {
        window.lock_all(|epoch| {
            (0..100).try_for_each(|_| {
                epoch.accumulate(&[Quad::from(0.5)], 0, 0, Sum).and_then(|()| epoch.flush(0))
            })
        })?;
        signal()?;
    } else if world.rank() == 0 {
        await_signal()?;
        let before = progress_time()?;
        sleep(Duration::from_secs(1));
        let percent = 100.0 * (progress_time()? - before);
        println!(
            "the sum is {}; idle, the thread took {percent:.1}% of a core",
            window.local()?[0]
        );
    }
    world.barrier()
}

/// A message that MPI does not send eagerly arrives though its sender makes no further call.
fn sender_leaves(world: &Comm) -> Result<()> {
    if is_last(world) {
        world.send(&vec![1u8; 60 << 10], 0, 0)?;
        await_signal()?;
    } else if world.rank() == 0 {
        println!("{} bytes arrived", world.recv_vec::<u8>(world.size() - 1, 0)?.0.len());
        signal()?;
    }
    Ok(())
}

fn signal_file() -> Result<String> {
    std::env::args().nth(2).ok_or("this case needs the name of a file to create".into())
}

fn signal() -> Result<()> {
    Ok(std::fs::write(signal_file()?, "")?)
}

fn await_signal() -> Result<()> {
    let start = Instant::now();
    while !std::fs::exists(signal_file()?)? {
        if start.elapsed() > Duration::from_secs(20) {
            return Err("the other rank got no further".into());
        }
        sleep(Duration::from_millis(1));
    }
    Ok(std::fs::remove_file(signal_file()?)?)
}

/// A gigabyte of short messages does not pile up in a receiver that starts late.
fn flood(world: &Comm) -> Result<()> {
    let (mut message, count) = (vec![1u8; 16 << 10], 64 << 10);
    let _keeps_the_progress_thread_receiving = world.window(vec![0u8])?;
    if is_last(world) {
        (0..count).try_for_each(|_| world.send(&message, 0, 0))?;
    } else if world.rank() == 0 {
        sleep(Duration::from_secs(1));
        (0..count).try_for_each(|_| world.recv(&mut message, world.size() - 1, 0).map(drop))?;
        let mebibytes = kibibytes("VmHWM:")? >> 10;
        assert!(mebibytes < 200, "the receiver grew to {mebibytes} MiB");
        println!("{count} messages arrived");
    }
    Ok(())
}

/// A figure from this process's status.
fn kibibytes(name: &str) -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let figure = status.split(name).nth(1).and_then(|rest| rest.split_whitespace().next());
    Ok(figure.unwrap_or_default().parse()?)
}

/// The memory of all segments, after a barrier. Expects an IPC namespace of the job's own.
fn footprint(world: &Comm) -> Result<()> {
    world.barrier()?;
    if world.rank() == 0 {
        let table = std::fs::read_to_string("/proc/sysvipc/shm")?;
        let resident = |line: &str| line.split_whitespace().nth(14)?.parse::<usize>().ok();
        let each = (table.lines().filter_map(resident).sum::<usize>() >> 10) / world.size();
        assert!((1..=1024).contains(&each));
        println!("{} ranks hold {each} KiB each", world.size());
    }
    world.barrier()
}

/// A process's proportional size counts a shared page as its share of that page.
fn table(world: &Comm) -> Result<()> {
    let kilobytes = |file: &str, key: &str| -> Result<usize> {
        let text = std::fs::read_to_string(format!("/proc/self/{file}"))?;
        let value = text.split(key).nth(1).and_then(|rest| rest.split_whitespace().next());
        Ok(value.unwrap_or_default().parse()?)
    };
    let before = kilobytes("smaps_rollup", "Pss:")?;
    let table = world.host_table(|| Ok(vec![[7u8; 1000]; 200_000]))?;
    assert!(table.iter().all(|row| row[0] == 7 && row[999] == 7));
    world.barrier()?;
    let added = world.allreduce_one(kilobytes("smaps_rollup", "Pss:")? - before, Sum)?;
    if world.rank() == 0 {
        let [held, peak] = [added, kilobytes("status", "VmHWM:")?].map(|it| it * 1024 / 1_000_000);
        assert!((190..220).contains(&held) && peak < 260, "{held} MB, and {peak} at the peak");
        println!("a table of 200 MB takes {held} MB; its maker's peak is {peak} MB");
    }
    Ok(())
}

fn wide_window(world: &Comm) -> Result<()> {
    let len = (200 << 20) / 4096;
    let mut window = world.window(vec![[0u64; 512]; if is_last(world) { len } else { 0 }])?;
    window.fence(|epoch| epoch.accumulate(&[[1; 512]], world.size() - 1, len - 1, Sum))?;
    if is_last(world) {
        println!("the last page has {}", window.local()?[len - 1][511]);
    }
    Ok(())
}

/// Expects `ulimit -v` to allow less than 8 GiB.
fn full(world: &Comm) -> Result<()> {
    if is_last(world) {
        let Err(error @ Error::Limit(_)) = world.shared_vec(8 << 30, 0u8) else {
            return Err("the buffer was not refused".into());
        };
        println!("{error}");
    }
    world.barrier()?;
    world.allreduce_in_place(&mut world.shared_vec(1 << 10, 1u8)?, Sum)
}

/// The last rank holds a lock that the others wait for. The rank named in the second argument prints
/// its process number, to be killed.
fn lock_holder(world: &Comm) -> Result<()> {
    let victim: usize = std::env::args().nth(2).unwrap_or_default().parse()?;
    let mut window = world.window(vec![0u64])?;
    let announce = || {
        world.barrier()?;
        if world.rank() == victim {
            println!("kill {}", std::process::id());
        }
        Ok(())
    };
    if is_last(world) {
        window.lock(Lock::Exclusive, 0, |epoch| {
            epoch.fetch_and_op(1, 0, 0, Sum)?;
            announce().and_then(|()| work())
        })
    } else {
        announce()?;
        window.lock(Lock::Exclusive, 0, |epoch| epoch.fetch_and_op(1, 0, 0, Sum).map(drop))
    }
}

/// The rank that finds a mismatch does not return it, so another must.
fn error_ignored(world: &Comm) -> Result<()> {
    if is_last(world) {
        world.broadcast(&mut [0; 2], 0).or_else(|_| work())
    } else {
        world.broadcast(&mut [0; 1], 0)?;
        world.recv(&mut [0], world.size() - 1, 0).map(drop)
    }
}

/// `other_build` makes the same call, with other fields in its `Cell`.
fn definitions(world: &Comm) -> Result<()> {
    #[derive(Clone, Copy, Default, Reducible)]
    struct Cell {
        count: u64,
        mass: f64,
    }
    world.allreduce_one(Cell::default(), Sum).map(drop)
}
