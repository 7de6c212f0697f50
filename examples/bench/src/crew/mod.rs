//! The running ranks of one side. A rank that waits for an order sleeps, so all sides stay alive and
//! take turns on the cores.

mod line;
mod meeting;
mod rank;

use std::fmt::Display;
use std::io::ErrorKind;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::str::FromStr;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail, ensure};
use clap::ValueEnum;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

pub use line::Line;
pub use meeting::Meeting;
pub use rank::{join, prepare_process};

/// Files in the folder that the driver gives to a side.
const SOCKET: &str = "socket";
const MEETING: &str = "meeting";

/// How long ranks may take to start, or to obey one order.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(2);

pub struct Crew {
    child: Child,
    ranks: usize,
    listener: Option<UnixListener>,
    lines: Vec<Line>,
    _folder: TempDir,
}

impl Crew {
    /// Starts a build of this program as a worker, under the launcher if there is one.
    pub fn start(
        (program, role): (&Path, impl ValueEnum),
        ranks: usize,
        launcher: Option<Command>,
        library: Option<PathBuf>,
    ) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let listener = UnixListener::bind(folder.path().join(SOCKET))?;
        listener.set_nonblocking(true)?;
        let mut command = match launcher {
            Some(mut launcher) => {
                launcher.arg(program);
                launcher
            }
            None => Command::new(program),
        };
        let role = role.to_possible_value().context("the role has no name")?;
        command
            .args(["worker", role.get_name(), &ranks.to_string()])
            .arg(folder.path())
            .args(library);
        let child = command.stdin(Stdio::null()).spawn()?;
        Ok(Self { child, ranks, listener: Some(listener), lines: Vec::new(), _folder: folder })
    }

    /// Waits until every rank sleeps on its line, unless that has been done.
    pub fn muster(&mut self) -> Result<()> {
        let start = Instant::now();
        let Some(listener) = self.listener.take() else { return Ok(()) };
        while self.lines.len() < self.ranks {
            match listener.accept() {
                Ok((stream, _)) => {
                    stream.set_read_timeout(Some(PATIENCE))?;
                    self.lines.push(Line::new(stream));
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if let Some(status) = self.child.try_wait()? {
                        bail!("the ranks ended as they started ({status})");
                    }
                    ensure!(start.elapsed() < PATIENCE, "the ranks did not start in time");
                    std::thread::sleep(POLL);
                }
                Err(error) => return Err(error.into()),
            }
        }
        self.lines.iter_mut().try_for_each(|line| line.next_reply().map(drop))
    }

    /// Gives every rank an order, and returns their replies.
    pub fn ask<R: FromStr<Err = Error>>(&mut self, order: &impl Display) -> Result<Vec<R>> {
        self.lines.iter_mut().try_for_each(|line| line.order(order))?;
        self.lines.iter_mut().map(|line| line.next_reply()?.parse()).collect()
    }

    /// Tells the ranks to end, without waiting for them.
    pub fn dismiss(&mut self) {
        self.listener = None;
        self.lines.clear();
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.dismiss();
        let start = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) {
            if start.elapsed() > Duration::from_secs(10) {
                // A launcher passes this signal on to its ranks. It can only fail if they are gone.
                let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
                let _ = self.child.wait();
            }
            std::thread::sleep(POLL);
        }
    }
}
