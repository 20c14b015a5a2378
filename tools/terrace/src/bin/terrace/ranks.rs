//! What differs between the ranks of `mpirun terrace run`.

use std::env;
use std::path::{Path, PathBuf};

use terrace::{Error, command};

/// It stands for the rank in inputs and in the name of the output.
const PLACEHOLDER: &str = "{rank}";

/// The number of this rank. Joining at once lets the others know of any failure that follows.
pub(crate) fn join() -> Result<usize, Error> {
    let is_several = |name| env::var(name).is_ok_and(|ranks| ranks != "1");
    if !cfg!(feature = "mpi") && ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].into_iter().any(is_several) {
        command::report(
            "warning: this build has no MPI, so each process is alone: build Terrace with `--features mpi`",
        );
    }
    terrace::rank()
}

pub(crate) fn inputs(inputs: &[PathBuf], rank: usize) -> Vec<PathBuf> {
    inputs.iter().map(|input| own(input, rank).unwrap_or_else(|| input.clone())).collect()
}

/// The file that a rank writes. One that all would share is left to rank 0.
pub(crate) fn output(path: &Path, rank: usize) -> Option<PathBuf> {
    own(path, rank).or_else(|| (rank == 0).then(|| path.to_owned()))
}

fn own(path: &Path, rank: usize) -> Option<PathBuf> {
    let pattern = path.to_str().filter(|text| text.contains(PLACEHOLDER))?;
    Some(pattern.replace(PLACEHOLDER, &rank.to_string()).into())
}
