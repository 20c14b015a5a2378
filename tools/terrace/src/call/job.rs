//! The ranks that run a program together.

use std::env;
use std::sync::Arc;

use terrace_core::{Diagnostic, Module, Result, Tensor};
use terrace_dialects::effect::{self, Collective, Job, World};
use terrace_fork::Lazy;

use crate::Error;

/// What effects act on, unless a compiler is told where to print.
pub(crate) fn world() -> &'static World {
    static WORLD: Lazy<World> =
        Lazy::new(|| World::default().with_job(Arc::new(Launched { setting: launcher_setting() })));
    &WORLD
}

/// MPI's job, or else that of this process alone.
fn joined() -> Result<&'static dyn Job> {
    static ALONE: Lazy<World> = Lazy::new(World::default);
    #[cfg(feature = "mpi")]
    if let Some(job) = terrace_mpi::job()? {
        return Ok(job);
    }
    Ok(ALONE.job())
}

/// The variable, as `NAME=value`, by which a launcher says that it has started several ranks.
fn launcher_setting() -> Option<String> {
    let above = |name: &str, most: u64| {
        let number: u64 = env::var(name).ok()?.parse().ok()?;
        (number > most).then(|| format!("{name}={number}"))
    };
    // PMIx gives only the rank, and Slurm counts its tasks even if they are not an MPI job.
    let under_pmix = || env::var_os("PMIX_RANK").and_then(|_| above("SLURM_STEP_NUM_TASKS", 1));
    above("OMPI_COMM_WORLD_SIZE", 1)
        .or_else(|| above("PMI_SIZE", 1))
        .or_else(under_pmix)
        .or_else(|| above("PMIX_RANK", 0))
}

/// The job of this process, which is joined at its first use.
struct Launched {
    /// The [`launcher_setting`].
    setting: Option<String>,
}

impl Launched {
    /// A process that was started as one of several fails if it finds no other rank, since a sum over this one alone
    /// would look like the right answer.
    fn job(&self) -> Result<&dyn Job> {
        let job = joined()?;
        let Some(setting) = &self.setting else { return Ok(job) };
        if job.ranks()? > 1 {
            return Ok(job);
        }
        let remedy = match cfg!(feature = "mpi") {
            true => "MPI finds no other: use the launcher of the MPI library that Terrace was built with",
            false => "this build has no MPI: build Terrace with `--features mpi`",
        };
        let error = Diagnostic::new(format!("this process is one of several ranks, but {remedy}"));
        Err(error.with_note(format!("the launcher has set {setting}; without that, the process runs alone")))
    }
}

impl Job for Launched {
    fn rank(&self) -> Result<usize> {
        self.job()?.rank()
    }

    fn ranks(&self) -> Result<usize> {
        self.job()?.ranks()
    }

    fn send(&self, peer: usize, tag: usize, value: &Tensor) -> Result<()> {
        self.job()?.send(peer, tag, value)
    }

    fn receive(&self, peer: usize, tag: usize, is_cancelled: &dyn Fn() -> bool) -> Result<Tensor> {
        self.job()?.receive(peer, tag, is_cancelled)
    }

    fn collective(&self, collective: Collective, value: &Tensor, is_cancelled: &dyn Fn() -> bool) -> Result<Tensor> {
        self.job()?.collective(collective, value, is_cancelled)
    }

    fn abandon(&self, reason: &str) {
        joined().into_iter().for_each(|job| job.abandon(reason));
    }
}

/// The number of this process among those that `mpirun` has started, from 0. It is what `effect.rank` gives.
///
/// The first use of the job initializes MPI, and waits for the other ranks to do so. It is an error if a launcher
/// has started several ranks, and the feature `mpi` is off. Without a launcher there is one rank:
///
/// ```
/// assert_eq!((terrace::rank()?, terrace::ranks()?), (0, 1));
/// # Ok::<(), terrace::Error>(())
/// ```
pub fn rank() -> Result<usize, Error> {
    world().job().rank().map_err(Error::Run)
}

/// How many processes the job has. See [`rank`].
pub fn ranks() -> Result<usize, Error> {
    world().job().ranks().map_err(Error::Run)
}

/// Tells the other ranks that a call has failed, if they may be counting on what it has left undone.
pub(crate) fn report_failure(module: &Module, error: &Diagnostic) {
    if module.bodies().iter().any(|body| body.walk().into_iter().any(|op| effect::communicates(body, op))) {
        world().job().abandon(error.message());
    }
}
