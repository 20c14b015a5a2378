//! The job of the processes that `mpirun` has started. It needs the feature `mpi`, and an MPI library.
//!
//! Everything travels as letters between two ranks, and a rank that waits keeps reading all its mail. So it learns that
//! another has failed, has exited, disagrees with it or waits for it in turn, where MPI's own collectives would hang.
//! Terms are combined in the order of the ranks, by the same code as for one rank.
//!
//! `session` starts and ends MPI, `wire` carries letters, `office` sorts them, `member` waits for them, `collectives` is
//! built on that, and `exit` leaves the job when the process ends.

#![cfg(feature = "mpi")]

mod collectives;
mod exit;
mod member;
mod office;
mod session;
mod wire;

use std::env;
use std::sync::LazyLock;

pub use mpi;
use terrace_core::{Result, ensure};
use terrace_dialects::effect::Job;
use terrace_fork::Lazy;

use self::member::Member;
use self::session::Session;

/// The launchers of Open MPI, MPICH and Slurm set one of these.
const LAUNCHER_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMIX_RANK"];

/// The job that this process belongs to. The first call initializes MPI, unless the application has, and waits for the
/// other ranks to do so. A process that no launcher has started belongs to none, and leaves MPI untouched.
pub fn job() -> Result<Option<&'static dyn Job>> {
    static IS_ALONE: Lazy<bool> = Lazy::new(|| {
        let is_launched = LAUNCHER_VARIABLES.iter().any(|name| env::var_os(name).is_some());
        !is_launched && !mpi::environment::is_initialized()
    });
    static MEMBER: LazyLock<Result<&Member>> = LazyLock::new(join);

    if *IS_ALONE {
        return Ok(None);
    }
    ensure!(!is_forked_from_a_rank(), "this process was forked from a rank, and MPI does not survive a fork");
    Ok(Some(MEMBER.clone()?))
}

fn join() -> Result<&'static Member> {
    let (session, wire) = Session::open()?;
    let member = Member::join(wire)?;
    exit::leave_at_the_end(member, session);
    Ok(member)
}

/// The rank is the process that asks first, which it does before it joins.
fn is_forked_from_a_rank() -> bool {
    static RANK_GENERATION: Lazy<u32> = Lazy::new(terrace_fork::generation);
    *RANK_GENERATION != terrace_fork::generation()
}
