//! One rank of one side. The input, the check and the clock are this code on every side.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use reducible::{Comm, Quad};
use reducible_bench::crew::{self, Line, Meeting};

use crate::application::{Application, Problem, Program};
use crate::protocol::{Order, Reply};
use crate::twin::Twin;
use crate::{gradients, particles, stencil, transpose};

#[derive(clap::Args)]
pub struct Options {
    role: Role,
    ranks: usize,
    folder: PathBuf,
    library: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Role {
    /// Our ranks as threads.
    Threads,
    /// Our ranks as processes under an MPI's launcher.
    Processes,
    /// The twins, on each MPI.
    Mpi,
}

#[derive(Clone, Copy)]
enum Job<'a> {
    Ours(&'a Comm),
    Mpi(Twin),
}

struct Worker<'a> {
    job: Job<'a>,
    rank: usize,
    ranks: usize,
    meeting: Meeting,
    line: Line,
}

pub fn main(options: Options) -> Result<()> {
    crew::prepare_process()?;
    let ours = |world: &Comm| {
        serve(Job::Ours(world), [world.rank(), world.size()], &options)
            .map_err(reducible::Error::user)
    };
    match options.role {
        Role::Threads => drop(reducible::threads(options.ranks, ours)?),
        Role::Processes => reducible::run(ours)?,
        Role::Mpi => {
            let twin = Twin::load(options.library.as_ref().context("a twin needs a library")?)?;
            serve(Job::Mpi(twin), twin.start(), &options)?;
            twin.stop();
        }
    }
    Ok(())
}

fn serve(job: Job<'_>, [rank, size]: [usize; 2], options: &Options) -> Result<()> {
    let Options { role, ranks, ref folder, .. } = *options;
    let (meeting, line) = crew::join(folder, [rank, size], ranks, role == Role::Threads)?;
    let mut worker = Worker { job, rank, ranks, meeting, line };
    while let Some(Order::Open { application, size, library }) = worker.line.next_order()? {
        let serve = match application {
            Application::Stencil => Worker::serve::<stencil::Wave>,
            Application::CgF64 => Worker::serve::<gradients::System<f64>>,
            Application::CgQuad => Worker::serve::<gradients::System<Quad>>,
            Application::Transpose => Worker::serve::<transpose::Matrix>,
            Application::Particles => Worker::serve::<particles::Cloud>,
        };
        let verdict = serve(&mut worker, application, size, &library)?;
        worker.line.reply(verdict)?;
    }
    Ok(())
}

impl Worker<'_> {
    /// Opens one application, obeys until it is closed, and says whether its answers were right.
    fn serve<P: Problem>(
        &mut self,
        application: Application,
        size: usize,
        library: &Path,
    ) -> Result<Reply> {
        let problem = P::new(size, self.rank, self.ranks);
        match self.job {
            Job::Ours(world) => self.obey(&problem, vec![Some(problem.ours(world)?)]),
            Job::Mpi(_) => {
                let twin = Twin::load(library)?;
                // SAFETY: the driver built the library from this application's twin, and `serve` above pairs
                // each application with its problem.
                let open = |form: &&str| unsafe { twin.open(&problem, form) };
                self.obey(&problem, application.forms().iter().map(open).collect::<Result<_>>()?)
            }
        }
    }

    fn obey<P: Problem>(
        &mut self,
        problem: &P,
        mut forms: Vec<Option<impl Program<P::Value>>>,
    ) -> Result<Reply> {
        let mut steps_taken = vec![0; forms.len()];
        self.barrier()?;
        self.line.reply(Reply::Done)?;
        while let Some(Order::Time { form, steps }) = self.line.next_order()? {
            let reply = match &mut forms[form] {
                Some(program) => self.turn(program, steps, &mut steps_taken[form])?,
                None => Reply::Absent,
            };
            self.line.reply(reply)?;
        }
        for (form, program) in forms.iter().enumerate() {
            if let Some(program) = program
                && !problem.is_right(&program.answer()?, steps_taken[form])
            {
                return Ok(Reply::Wrong { form });
            }
        }
        Ok(Reply::Done)
    }

    fn turn<T>(
        &self,
        program: &mut impl Program<T>,
        steps: usize,
        steps_taken: &mut usize,
    ) -> Result<Reply> {
        // Threads that are not bound may have woken on one core, which they find out in their first calls.
        (0..4).try_for_each(|_| self.barrier())?;
        // The other sides have had the caches since the last turn.
        let few = steps.div_ceil(4);
        program.run(few)?;
        self.line_up()?;
        let before = self.meeting.hop();
        self.meeting.line_up();
        let start = Instant::now();
        program.run(steps)?;
        let seconds = start.elapsed().as_secs_f64() / steps as f64;
        self.line_up()?;
        let share = program.share_in_mpi(few);
        self.line_up()?;
        *steps_taken += few + steps + share.map_or(0, |_| few);
        Ok(Reply::Timed {
            seconds,
            share: share.unwrap_or(0.0),
            hops: [before, self.meeting.hop()],
        })
    }

    /// In the side's own barrier, a rank finishes any work that others need from it.
    fn barrier(&self) -> Result<()> {
        match self.job {
            Job::Ours(world) => world.barrier()?,
            Job::Mpi(twin) => twin.barrier(),
        }
        Ok(())
    }

    fn line_up(&self) -> Result<()> {
        self.barrier().map(|()| self.meeting.line_up())
    }
}
