//! The files of a cache. Each appears whole by a rename and has a checksum, so processes need no lock. What cannot be
//! read is compiled again.
//!
//! The files are code that will run, so the folder and each file must belong to this user, and nobody else may write them.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use terrace_native::Program;

use super::{Key, build};
use crate::store::bundle::code;

const EXTENSION: &str = "terrace-code";
const DRAFT_EXTENSION: &str = "terrace-draft";

/// A draft this old was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);

/// Eviction leaves one part in so many of the limit free.
const HEADROOM_PARTS: u64 = 8;
/// How often eviction runs, on average, while the headroom fills. It runs too late with a probability of e⁻¹⁶.
const EVICTIONS_PER_HEADROOM: u64 = 16;

pub(super) struct Directory<'a> {
    path: &'a Path,
    limit: u64,
    build: &'static [u8],
}

impl<'a> Directory<'a> {
    pub(super) fn open(path: &'a Path, limit: u64) -> io::Result<Self> {
        let no_identity = || io::Error::other("this program has no build ID: link it with `-Wl,--build-id`");
        let build = build::identity().ok_or_else(no_identity)?;
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path)?;
        check_private(&fs::metadata(path)?)?;
        Ok(Self { path, limit, build })
    }

    fn file(&self, key: &Key) -> PathBuf {
        self.path.join(hex::encode(key.for_build(self.build))).with_extension(EXTENSION)
    }

    pub(super) fn read(&self, key: &Key) -> Option<Program> {
        let path = self.file(key);
        let program = read_private(&path).ok().and_then(code::decode);
        let _ = if program.is_some() { touch(&path) } else { fs::remove_file(&path) };
        program
    }

    /// Keeps a program, unless it is there already.
    pub(super) fn write(&self, key: &Key, program: &Program) -> io::Result<()> {
        let path = self.file(key);
        if touch(&path).is_ok() {
            return Ok(());
        }
        let Some(bytes) = code::encode(program.clone()).ok().filter(|bytes| bytes.len() as u64 <= self.capacity())
        else {
            return Ok(());
        };
        self.create(&path, &bytes)?;
        if self.is_due_for_eviction(key, bytes.len() as u64) { self.evict() } else { Ok(()) }
    }

    /// What eviction leaves.
    fn capacity(&self) -> u64 {
        self.limit - self.limit / HEADROOM_PARTS
    }

    /// Eviction reads the whole folder, so a write does it with a probability in proportion to its size. The hash serves
    /// as the random number, and processes need no shared counter.
    fn is_due_for_eviction(&self, key: &Key, written: u64) -> bool {
        let mean_interval = (self.limit / HEADROOM_PARTS / EVICTIONS_PER_HEADROOM).max(1);
        let draw = u64::from_le_bytes(*key.for_build(self.build).first_chunk().expect("a hash is longer"));
        draw % mean_interval < written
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
            if total > self.capacity() {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// It checks the file that is open, so a path that is redirected meanwhile cannot slip another in.
fn read_private(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    check_private(&file.metadata()?)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(unix)]
fn check_private(metadata: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;

    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("another user owns it"));
    }
    if metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users may write to it: run `chmod go-w` on it"));
    }
    Ok(())
}

#[cfg(not(unix))]
fn check_private(_: &Metadata) -> io::Result<()> {
    Err(io::Error::other("its owner cannot be checked on this system"))
}

fn touch(path: &Path) -> io::Result<()> {
    File::open(path)?.set_modified(SystemTime::now())
}
