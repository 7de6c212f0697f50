//! The round trip of a list of records.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use reducible_bench::{median, mpi, output_of};
use serde::{Deserialize, Serialize};

use crate::time;

const TURNS: usize = 3;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    name: String,
    id: usize,
    at: [f64; 3],
}

fn calls(records: usize) -> usize {
    (2000 / records).max(2)
}

pub fn worker(records: usize) -> Result<()> {
    Ok(reducible::run(|world| {
        let record = |id| Record { name: "dust".into(), id, at: [0.1, 0.2, 0.3] };
        let (sent, mut got) = (Vec::from_iter((0..records).map(record)), Vec::new());
        let mut round_trip = || {
            if world.rank() == 0 {
                world.send_object(&sent, 1, 0)?;
                got = world.recv_object::<Vec<Record>>(1, 0)?.0;
                return Ok(());
            }
            got = world.recv_object(0, 0)?.0;
            world.send_object(&got, 0, 0)
        };
        let times = (0..9).map(|_| time(world, calls(records), &mut round_trip));
        let times = times.collect::<reducible::Result<Vec<_>>>()?;
        assert_eq!(got, sent);
        if world.rank() == 0 {
            println!("{}", median(times).expect("there are rounds"));
        }
        Ok(())
    })?)
}

pub fn compare(prefixes: &[PathBuf]) -> Result<()> {
    let mut mpis = mpi::find(prefixes)?;
    let imports = |python| Command::new(python).args(["-c", "import mpi4py"]).output();
    mpis.retain(|mpi| imports(mpi.tool("python")).is_ok_and(|it| it.status.success()));
    let launcher = mpis.first().context("no MPI has a Python with mpi4py beside it")?;
    println!("A round trip, against the fastest mpi4py on {}:\n", mpi::names(&mpis));
    println!("| Records | mpi4py | Threads | Lead | Processes | Lead |\n|---|---|---|---|---|---|");
    for records in [1, 10, 1000, 100_000] {
        let (program, count) = (std::env::current_exe()?, records.to_string());
        let (mut threads, mut processes) = (Command::new(&program), launcher.launch(2, &[]));
        threads.env("REDUCIBLE_RANKS", "2").args(["--worker", &count]);
        processes.arg(&program).args(["--worker", &count]);
        let mut sides = vec![threads, processes];
        for mpi in &mpis {
            let mut twin = mpi.launch(2, &[]);
            twin.arg(mpi.tool("python")).args(["-c", include_str!("twin.py"), &count]);
            twin.arg(calls(records).to_string());
            sides.push(twin);
        }
        let mut turns = vec![Vec::new(); sides.len()];
        for _ in 0..TURNS {
            for (side, turns) in sides.iter_mut().zip(&mut turns) {
                turns.push(output_of(side)?.trim().parse()?);
            }
        }
        let times = Vec::from_iter(turns.into_iter().filter_map(median));
        let twin = times[2..].iter().copied().fold(f64::INFINITY, f64::min);
        let [threads, processes] =
            [0, 1].map(|side| format!("{:.2} | {:.1}x", times[side], twin / times[side]));
        println!("| {records} | {twin:.2} | {threads} | {processes} |");
    }
    Ok(())
}
