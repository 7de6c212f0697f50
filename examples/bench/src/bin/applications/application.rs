//! The list of applications, and what each must provide.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use clap::ValueEnum;
use reducible::Comm;

use crate::twin::Input;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Application {
    Stencil,
    CgF64,
    CgQuad,
    Transpose,
    Particles,
}

/// One rank's part of a problem. Every side gets its input from here, and has its answer checked here.
pub trait Problem {
    type Value: Copy;

    fn new(size: usize, rank: usize, ranks: usize) -> Self;

    fn ours<'a>(&'a self, world: &'a Comm) -> reducible::Result<impl Program<Self::Value> + 'a>;

    /// What the twin's `open` reads.
    fn input(&self) -> Input<'_>;

    /// Whether `answer` is this rank's part of the state after so many steps.
    fn is_right(&self, answer: &[Self::Value], steps: usize) -> bool;
}

/// A program that has been set up.
pub trait Program<T> {
    fn run(&mut self, steps: usize) -> reducible::Result<()>;

    fn answer(&self) -> Result<Vec<T>>;

    /// A twin runs with a clock around each MPI call, and gives the share of its time that they took.
    fn share_in_mpi(&mut self, _steps: usize) -> Option<f64> {
        None
    }
}

impl Application {
    /// On two ranks, MPI takes most of the twin's time at the first, and little at the second.
    pub fn sizes(self) -> [usize; 2] {
        match self {
            Self::Stencil => [12, 192],
            Self::CgF64 => [4, 40],
            Self::CgQuad => [2, 14],
            Self::Transpose => [32, 2000],
            Self::Particles => [2, 128],
        }
    }

    pub fn describe(self, size: usize) -> String {
        match self {
            Self::Stencil => format!("{size}³ cells"),
            Self::CgF64 | Self::CgQuad => format!("{size}³ unknowns"),
            Self::Transpose => format!("{size}² elements"),
            Self::Particles => format!("{} particles", crate::particles::count(size)),
        }
    }

    /// The ways in which the twin can communicate. Each is timed on every MPI.
    pub fn forms(self) -> &'static [&'static str] {
        match self {
            Self::Stencil | Self::CgF64 => &["nonblocking", "persistent"],
            Self::CgQuad => &["nonblocking", "persistent", "REAL16"],
            Self::Transpose => &["packed", "datatypes"],
            Self::Particles => &["messages", "REAL16"],
        }
    }

    pub fn twin_source(self) -> String {
        let program = match self {
            Self::Stencil => include_str!("stencil/twin.c"),
            Self::CgF64 => concat!("typedef double real;\n", include_str!("gradients/twin.c")),
            Self::CgQuad => concat!("typedef __float128 real;\n", include_str!("gradients/twin.c")),
            Self::Transpose => include_str!("transpose/twin.c"),
            Self::Particles => include_str!("particles/twin.c"),
        };
        [include_str!("twin.h"), program].concat()
    }
}

impl Display for Application {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
