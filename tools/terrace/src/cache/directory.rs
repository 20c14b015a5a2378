//! The files of a cache. Each appears whole by a rename and has a checksum, so processes need no lock. Nothing here
//! fails: what cannot be read is compiled again, and what cannot be written is not kept.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use terrace_native::Program;

use super::Key;
use crate::bundle::code;

const EXTENSION: &str = "terrace-code";
const DRAFT_EXTENSION: &str = "terrace-draft";

/// A draft this old was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);

pub(super) struct Directory<'a> {
    path: &'a Path,
    limit: u64,
}

impl<'a> Directory<'a> {
    pub(super) fn open(path: &'a Path, limit: u64) -> Option<Self> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path).ok()?;
        #[cfg(unix)]
        (std::os::unix::fs::MetadataExt::mode(&fs::metadata(path).ok()?) & 0o022 == 0).then_some(())?;
        Some(Self { path, limit })
    }

    fn file(&self, key: &Key) -> PathBuf {
        self.path.join(key.to_hex()).with_extension(EXTENSION)
    }

    pub(super) fn read(&self, key: &Key) -> Option<Program> {
        let path = self.file(key);
        let program = fs::read(&path).ok().map(code::decode)?;
        let _ = if program.is_some() { touch(&path) } else { fs::remove_file(&path) };
        program
    }

    /// Keeps a program, unless it is there already.
    pub(super) fn write(&self, key: &Key, program: &Program) {
        let path = self.file(key);
        if touch(&path).is_err()
            && let Some(bytes) = code::encode(program.clone()).ok().filter(|bytes| bytes.len() as u64 <= self.limit)
        {
            let _ = self.create(&path, &bytes).and_then(|()| self.evict());
        }
    }

    fn create(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut draft = tempfile::Builder::new().suffix(&format!(".{DRAFT_EXTENSION}")).tempfile_in(self.path)?;
        draft.write_all(bytes)?;
        draft.persist(path).map(drop).map_err(|error| error.error)
    }

    /// Removes the least recently used files until the rest fit. Files that are not ours stay, and do not count.
    fn evict(&self) -> io::Result<()> {
        let mut files = Vec::new();
        for (path, metadata) in
            fs::read_dir(self.path)?.flatten().filter_map(|it| Some((it.path(), it.metadata().ok()?)))
        {
            let (used, extension) = (metadata.modified()?, path.extension().unwrap_or_default());
            if extension == EXTENSION {
                files.push((used, metadata.len(), path));
            } else if extension == DRAFT_EXTENSION && used.elapsed().is_ok_and(|age| age > ABANDONED) {
                let _ = fs::remove_file(path);
            }
        }
        files.sort_unstable();
        let mut total = 0;
        for (_, bytes, path) in files.into_iter().rev() {
            total += bytes;
            if total > self.limit {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn touch(path: &Path) -> io::Result<()> {
    File::open(path)?.set_modified(SystemTime::now())
}
