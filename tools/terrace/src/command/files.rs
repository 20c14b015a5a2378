//! Files and the standard streams, for which `-` stands.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use terrace_core::{Diagnostic, Result, Source};

use crate::Program;
use crate::compile::program::source;
use crate::store::drafts::{replace, unwritable};

/// Whether a file name stands for standard input or output.
#[doc(hidden)]
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The contents of a file.
#[doc(hidden)]
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let outcome =
        if is_standard_stream(path) { io::stdin().read_to_end(&mut bytes).map(|_| bytes) } else { fs::read(path) };
    outcome.map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", input_name(path))))
}

/// The text of a program.
pub fn read_source(path: &Path) -> Result<Arc<Source>> {
    source(input_name(path), read(path)?)
}

/// As [`Program::open`], but `-` is standard input.
pub fn read_program(path: &Path) -> Result<Program> {
    Ok(if is_standard_stream(path) {
        Program::from_bytes(input_name(path), read(path)?)?
    } else {
        Program::open(path)?
    })
}

/// What to call an input file in messages.
#[doc(hidden)]
pub fn input_name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// Writes a file. An ordinary one appears whole or not at all. A reader that has stopped listening is no error.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let outcome = if is_standard_stream(path) {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes).and_then(|()| stdout.flush())
    } else {
        replace(path, bytes)
    };
    match outcome {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(unwritable(if is_standard_stream(path) { Path::new("<stdout>") } else { path }, error))
        }
        _ => Ok(()),
    }
}

/// Writes to standard output. Unlike `print!`, it does not panic if that is closed.
pub fn print(text: impl fmt::Display) -> Result<()> {
    write(Path::new("-"), text.to_string().as_bytes())
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn report(message: impl fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}
