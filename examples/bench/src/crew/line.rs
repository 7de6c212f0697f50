//! The connection between the driver and one rank. Each order and each reply is a line of text.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::str::FromStr;

use anyhow::{Context, Error, Result};

pub struct Line(BufReader<UnixStream>);

impl Line {
    pub(super) fn new(stream: UnixStream) -> Self {
        Self(BufReader::new(stream))
    }

    pub(super) fn order(&mut self, order: impl Display) -> Result<()> {
        self.write(order)
    }

    /// The next order, or none once the driver has hung up.
    pub fn next_order<O: FromStr<Err = Error>>(&mut self) -> Result<Option<O>> {
        self.read()?.map(|line| line.parse()).transpose()
    }

    pub fn reply(&mut self, reply: impl Display) -> Result<()> {
        self.write(reply)
    }

    pub(super) fn next_reply(&mut self) -> Result<String> {
        self.read().context("a rank gave no answer in time")?.context("a rank has ended")
    }

    fn write(&mut self, line: impl Display) -> Result<()> {
        Ok(self.0.get_mut().write_all(format!("{line}\n").as_bytes())?)
    }

    fn read(&mut self) -> Result<Option<String>> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        Ok(line.strip_suffix('\n').map(str::to_owned))
    }
}
