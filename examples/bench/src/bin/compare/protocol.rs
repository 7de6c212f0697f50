//! The lines that pass between the driver and each rank of a side.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};

use crate::case::{self, Case};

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

impl Display for Order {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open { case, count, form } => write!(f, "open {case} {count} {form}"),
            Self::Time { calls } => write!(f, "time {calls}"),
            Self::Close => write!(f, "close"),
        }
    }
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        Ok(match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["open", name, count, form] => {
                let case =
                    case::all().find(|case| case.to_string() == name).context("unknown case")?;
                Self::Open { case, count: count.parse()?, form: form.into() }
            }
            ["time", calls] => Self::Time { calls: calls.parse()? },
            ["close"] => Self::Close,
            _ => bail!("unknown order {line:?}"),
        })
    }
}

impl Display for Reply {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done => write!(f, "done"),
            Self::Absent => write!(f, "absent"),
            Self::Wrong => write!(f, "wrong"),
            Self::Timed { seconds, hops: [before, after] } => {
                write!(f, "timed {seconds} {before} {after}")
            }
        }
    }
}

impl FromStr for Reply {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        Ok(match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["done"] => Self::Done,
            ["absent"] => Self::Absent,
            ["wrong"] => Self::Wrong,
            ["timed", seconds, before, after] => {
                Self::Timed { seconds: seconds.parse()?, hops: [before.parse()?, after.parse()?] }
            }
            _ => bail!("unknown reply {line:?}"),
        })
    }
}
