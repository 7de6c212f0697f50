//! The lines that pass between the driver and each rank of a side.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Error, Result, bail};
use clap::ValueEnum;

use crate::application::Application;

pub enum Order {
    /// Set up our program, or every form of the twin in `library`.
    Open { application: Application, size: usize, library: PathBuf },
    /// Time so many steps of one form.
    Time { form: usize, steps: usize },
    /// Check the answer of every form that has run, and free them all.
    Close,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    Done,
    /// This MPI can't run the form.
    Absent,
    Wrong {
        form: usize,
    },
    /// Seconds a step; the twin's share of time in MPI, or zero; and the nanoseconds that a cache line took
    /// between ranks 0 and 1 before and after, or zeros.
    Timed {
        seconds: f64,
        share: f64,
        hops: [f64; 2],
    },
}

impl Display for Order {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open { application, size, library } => {
                write!(f, "open {application} {size} {}", library.display())
            }
            Self::Time { form, steps } => write!(f, "time {form} {steps}"),
            Self::Close => write!(f, "close"),
        }
    }
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        Ok(match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            ["open", name, size, library] => Self::Open {
                application: Application::from_str(name, false).map_err(Error::msg)?,
                size: size.parse()?,
                library: library.into(),
            },
            ["time", form, steps] => Self::Time { form: form.parse()?, steps: steps.parse()? },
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
            Self::Wrong { form } => write!(f, "wrong {form}"),
            Self::Timed { seconds, share, hops: [before, after] } => {
                write!(f, "timed {seconds} {share} {before} {after}")
            }
        }
    }
}

impl FromStr for Reply {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        Ok(match line.split(' ').collect::<Vec<_>>()[..] {
            ["done"] => Self::Done,
            ["absent"] => Self::Absent,
            ["wrong", form] => Self::Wrong { form: form.parse()? },
            ["timed", seconds, share, before, after] => Self::Timed {
                seconds: seconds.parse()?,
                share: share.parse()?,
                hops: [before.parse()?, after.parse()?],
            },
            _ => bail!("unknown reply {line:?}"),
        })
    }
}
