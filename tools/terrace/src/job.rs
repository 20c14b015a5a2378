//! The ranks that run a program together.

use std::sync::LazyLock;

use terrace_core::{Diagnostic, Module};
use terrace_dialects::effect::{self, World};

use crate::Error;

/// What effects act on, unless a compiler is told where to print.
pub(crate) fn world() -> &'static World {
    #[cfg(feature = "mpi")]
    static WORLD: LazyLock<World> =
        LazyLock::new(|| World::default().with_job(std::sync::Arc::new(terrace_mpi::Launched)));
    #[cfg(not(feature = "mpi"))]
    static WORLD: LazyLock<World> = LazyLock::new(World::default);
    &WORLD
}

/// The number of this process among those that `mpirun` has started, from 0. It is what `effect.rank` gives.
///
/// The first use of the job initializes MPI, and waits for the other ranks to do so. Without the feature `mpi`, or
/// without a launcher, there is one rank:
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
