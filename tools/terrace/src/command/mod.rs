//! What command-line tools share: files, where `-` is a standard stream, inputs, exit statuses and room to recurse.

mod files;
mod inputs;
mod literal;
pub mod opt;
pub mod reference;
mod watch;

use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::{panic, thread};

pub use files::{input_name, is_standard_stream, print, read, read_program, read_source, report, write};
pub use inputs::read_arguments;
use terrace_core::{Diagnostic, Result};
pub use watch::WatchFlags;

use crate::Error;

/// Only the pages that are touched cost anything.
const STACK_BYTES: usize = 256 << 20;

/// An error that ends a tool. `?` makes one of a [`Diagnostic`] or an [`Error`].
#[derive(Debug)]
pub struct Failure(Diagnostic, ExitCode);

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(diagnostic, ExitCode::FAILURE)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = if matches!(error, Error::Run(_)) { ExitCode::from(3) } else { ExitCode::FAILURE };
        Self(error.into(), status)
    }
}

/// Runs a tool [on a large stack](with_large_stack), and reports its failure. The status is then 3 if a program has
/// failed at run time, and otherwise 1.
pub fn main(tool: impl FnOnce() -> Result<(), Failure> + Send) -> ExitCode {
    // A write past the limit on a file's size then fails, as on a full disk, and its draft is removed.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
    with_large_stack(|| {
        tool().map(|()| ExitCode::SUCCESS).unwrap_or_else(|Failure(diagnostic, status)| {
            report(diagnostic);
            status
        })
    })
}

/// Runs a tool on a stack that holds the deepest nesting that the parser and the interpreter allow.
pub fn with_large_stack<T: Send>(main: impl FnOnce() -> T + Send) -> T {
    // A thread that cannot start does not hand its closure back.
    let waiting = Mutex::new(Some(main));
    let main = || waiting.lock().ok().and_then(|mut waiting| waiting.take()).expect("it runs once")();
    thread::scope(|scope| match thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, main) {
        Ok(running) => running.join().unwrap_or_else(|payload| panic::resume_unwind(payload)),
        // Under a tight limit on address space, the ordinary stack is better than none.
        Err(_) => main(),
    })
}
