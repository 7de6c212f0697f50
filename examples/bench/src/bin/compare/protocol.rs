//! The lines that pass between the driver and each rank of a side. A rank that waits for a line
//! sleeps, so all sides stay alive and take turns on the cores.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, bail};

use crate::case::{self, Case};

/// Files in the folder that the driver gives to a side.
pub const SOCKET: &str = "socket";
pub const MEETING: &str = "meeting";

pub enum Order {
    /// Set up buffers for a case in one of the side's forms, make one call and check it.
    Open { case: Case, count: usize, form: String },
    /// Time so many calls of the open case.
    Time { calls: usize },
    /// Free the open case.
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reply {
    Done,
    /// The side has no such call.
    Absent,
    Wrong,
    /// Seconds a call, and the nanoseconds that a cache line took between ranks 0 and 1 before and
    /// after. Those are zero where ranks share cores.
    Timed {
        seconds: f64,
        hops: [f64; 2],
    },
}

pub struct Line(BufReader<UnixStream>);

impl Line {
    pub fn new(stream: UnixStream) -> Self {
        Self(BufReader::new(stream))
    }

    pub fn order(&mut self, order: &Order) -> Result<()> {
        self.write(match order {
            Order::Open { case, count, form } => format!("open {case} {count} {form}"),
            Order::Time { calls } => format!("time {calls}"),
            Order::Close => "close".into(),
        })
    }

    /// The next order, or none once the driver has hung up.
    pub fn next_order(&mut self) -> Result<Option<Order>> {
        let line = self.read()?;
        Ok(Some(match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => return Ok(None),
            ["open", name, count, form] => {
                let case =
                    case::all().find(|case| case.to_string() == name).context("unknown case")?;
                Order::Open { case, count: count.parse()?, form: form.into() }
            }
            ["time", calls] => Order::Time { calls: calls.parse()? },
            ["close"] => Order::Close,
            _ => bail!("unknown order {line:?}"),
        }))
    }

    pub fn reply(&mut self, reply: Reply) -> Result<()> {
        self.write(match reply {
            Reply::Done => "done".into(),
            Reply::Absent => "absent".into(),
            Reply::Wrong => "wrong".into(),
            Reply::Timed { seconds, hops: [before, after] } => {
                format!("timed {seconds} {before} {after}")
            }
        })
    }

    pub fn next_reply(&mut self) -> Result<Reply> {
        let line = self.read().context("a rank gave no answer in time")?;
        Ok(match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["done"] => Reply::Done,
            ["absent"] => Reply::Absent,
            ["wrong"] => Reply::Wrong,
            ["timed", seconds, before, after] => {
                Reply::Timed { seconds: seconds.parse()?, hops: [before.parse()?, after.parse()?] }
            }
            _ => bail!("a rank has ended"),
        })
    }

    fn write(&mut self, line: String) -> Result<()> {
        Ok(self.0.get_mut().write_all((line + "\n").as_bytes())?)
    }

    fn read(&mut self) -> Result<String> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        Ok(line)
    }
}
