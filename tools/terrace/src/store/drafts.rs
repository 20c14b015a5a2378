//! Writes files so that they appear whole or not at all: a draft is written beside each, and then renamed.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use tempfile::NamedTempFile;
use terrace_core::{Diagnostic, Result};

/// As in Linux.
const MAX_LINKS: usize = 40;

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

pub(crate) fn unwritable(path: &Path, reason: impl fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("cannot write {}: {reason}", path.display()))
}

/// Writes a file, which need not be an ordinary one.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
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
