//! Reads IR, runs passes on it, and prints it.

use std::process::ExitCode;

use terrace::opt::{Driver, PassFlags};

fn main() -> ExitCode {
    Driver::new("terrace-opt", terrace::context(), PassFlags::builtin()).main()
}
