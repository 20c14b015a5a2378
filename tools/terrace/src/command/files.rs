//! Files and the standard streams, for which `-` stands.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use tempfile::NamedTempFile;
use terrace_core::{Diagnostic, Result, Source};

use crate::Program;
use crate::compile::program::source;

/// As in Linux.
const MAX_LINKS: usize = 40;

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
    let program =
        if is_standard_stream(path) { Program::from_bytes(input_name(path), read(path)?) } else { Program::open(path) };
    program.map_err(|error| error.diagnostic().clone())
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

/// Writes ordinary files. None is replaced until all have been written in full.
pub(crate) fn write_together(files: &[(&Path, &[u8])]) -> Result<()> {
    let prepare = |&(path, bytes): &(&Path, &[u8])| match draft(path, bytes) {
        Ok(draft) => draft.ok_or_else(|| unwritable(path, "it is not an ordinary file")),
        Err(error) => Err(unwritable(path, error)),
    };
    let drafts = files.iter().map(prepare).collect::<Result<Vec<_>>>()?;
    drafts
        .into_iter()
        .try_for_each(|(draft, path)| draft.persist(&path).map(drop).map_err(|it| unwritable(&path, it.error)))
}

fn unwritable(path: &Path, reason: impl fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("cannot write {}: {reason}", path.display()))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match draft(path, bytes)? {
        Some((draft, path)) => draft.persist(path).map(drop).map_err(|error| error.error),
        None => fs::write(path, bytes),
    }
}

/// A temporary file with these bytes, and what to rename it to, unless something other than an ordinary file is there.
fn draft(path: &Path, bytes: &[u8]) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    // Renaming would put an ordinary file in the place of a link, a pipe or a device.
    let path = fs::canonicalize(path).unwrap_or_else(|_| end_of_links(path));
    let existing = fs::symlink_metadata(&path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return Ok(None);
    }
    let directory = path.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().make_in(directory, |path| fs::File::create_new(path))?;
    draft.write_all(bytes)?;
    if let Some(metadata) = existing {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.as_file().sync_all()?;
    Ok(Some((draft, path)))
}

/// Where a link to a file that does not exist yet leads.
fn end_of_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok().filter(|_| !link.exists())?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn report(message: impl fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}
