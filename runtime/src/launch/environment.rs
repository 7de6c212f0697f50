//! The `REDUCIBLE_*` environment variables.

use super::Hosts;
use crate::Result;
use crate::error::error;
use crate::p2p::Settings;

/// A variable's value, if it is set and not blank.
pub(super) fn read<T>(
    name: &str,
    expected: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>> {
    let value = std::env::var_os(name).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(None),
        text => parse(text)
            .map(Some)
            .ok_or_else(|| error!(InvalidArgument, "{name} is {text:?}, but must be {expected}")),
    }
}

pub(super) fn switch(name: &str) -> Result<bool> {
    let parse = |text: &str| match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    };
    Ok(read(name, "1 or 0", parse)?.unwrap_or(false))
}

/// Whether `run` may join a launcher's job.
pub(super) fn heeds_launcher() -> Result<bool> {
    let parse = |text: &str| match text.to_ascii_lowercase().as_str() {
        "auto" => Some(true),
        "none" => Some(false),
        _ => None,
    };
    Ok(read("REDUCIBLE_LAUNCHER", "auto or none", parse)?.unwrap_or(true))
}

/// How many threads `run` starts.
pub(super) fn ranks() -> Result<usize> {
    let ranks = read("REDUCIBLE_RANKS", "a whole number from 1", |text| {
        text.parse().ok().filter(|&ranks| ranks > 0)
    })?;
    Ok(ranks.unwrap_or_else(crate::transport::cores))
}

/// The pretend hosts: those `chosen` by the program, or else by the environment.
pub(super) fn hosts(chosen: Option<Hosts>) -> Result<Hosts> {
    match chosen {
        Some(hosts) if hosts.count() == 0 => {
            Err(error!(InvalidArgument, "pretend_hosts: a job needs a host, but got {hosts:?}"))
        }
        Some(hosts) => Ok(hosts),
        None => {
            Ok(read("REDUCIBLE_HOSTS", Hosts::SYNTAX, Hosts::parse)?.unwrap_or(Hosts::Blocks(1)))
        }
    }
}

/// Adds the modes that the environment asks for.
pub(super) fn complete(settings: &Settings) -> Result<Settings> {
    Ok(Settings {
        synchronous_sends: settings.synchronous_sends | switch("REDUCIBLE_SYNCHRONOUS")?,
        shuffle: settings
            .shuffle
            .or(read("REDUCIBLE_SHUFFLE", "a whole number", |text| text.parse().ok())?),
        stats: settings.stats | switch("REDUCIBLE_STATS")?,
        ..settings.clone()
    })
}
