//! The job of the processes that `mpirun` has started. It needs the feature `mpi`, and an MPI library.
//!
//! Everything travels as letters between two ranks, and a rank that waits keeps reading all its mail. So it learns that
//! another has failed, has exited, disagrees with it or waits for it in turn, where MPI's own collectives would hang.
//! Terms are combined in the order of the ranks, by the same code as for one rank.
//!
//! `wire` carries letters, `office` sorts them, `member` waits for them, `collectives` is built on that, and `exit`
//! leaves the job when the process ends.

#![cfg(feature = "mpi")]

mod collectives;
mod exit;
mod member;
mod office;
mod wire;

use std::env;
use std::sync::LazyLock;

use terrace_core::{Result, Tensor};
use terrace_dialects::effect::{Alone, Collective, Job};

use self::member::Member;

/// The launchers of Open MPI, MPICH and Slurm set one of these.
const LAUNCHER_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMIX_RANK"];

/// The job that this process belongs to. Its first use initializes MPI, unless the application has, and waits for the
/// other ranks to do so. A process that no launcher has started is alone, and leaves MPI untouched.
#[derive(Clone, Copy, Debug)]
pub struct Launched;

impl Launched {
    fn joined() -> Result<&'static dyn Job> {
        static JOB: LazyLock<Result<&'static dyn Job>> = LazyLock::new(Launched::join);
        JOB.clone()
    }

    fn join() -> Result<&'static dyn Job> {
        let is_launched = LAUNCHER_VARIABLES.iter().any(|name| env::var_os(name).is_some());
        if !is_launched && !mpi::environment::is_initialized() {
            return Ok(Box::leak(Box::new(Alone::default())));
        }
        let member = Member::join()?;
        exit::leave_at_exit(member);
        Ok(member)
    }
}

impl Job for Launched {
    fn rank(&self) -> Result<usize> {
        Self::joined()?.rank()
    }

    fn ranks(&self) -> Result<usize> {
        Self::joined()?.ranks()
    }

    fn send(&self, peer: usize, tag: usize, value: &Tensor) -> Result<()> {
        Self::joined()?.send(peer, tag, value)
    }

    fn receive(&self, peer: usize, tag: usize, is_cancelled: &dyn Fn() -> bool) -> Result<Tensor> {
        Self::joined()?.receive(peer, tag, is_cancelled)
    }

    fn collective(&self, collective: Collective, value: &Tensor, is_cancelled: &dyn Fn() -> bool) -> Result<Tensor> {
        Self::joined()?.collective(collective, value, is_cancelled)
    }

    fn abandon(&self, reason: &str) {
        Self::joined().into_iter().for_each(|job| job.abandon(reason));
    }
}
