//! `terrace-opt`, with the dialect and the passes of `recur`.

use std::process::ExitCode;

use terrace::opt::{Driver, PassFlags};

fn main() -> ExitCode {
    Driver::new("recur-opt", recur::context(), PassFlags::builtin().with_passes(&recur::PASSES)).main()
}
