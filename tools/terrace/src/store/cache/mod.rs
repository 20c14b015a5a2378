//! Compilations that are kept for programs of the same structure.

#[cfg(feature = "cache-directory")]
mod build;
#[cfg(feature = "cache-directory")]
mod directory;
#[cfg(feature = "cache-directory")]
mod exchange;
mod key;
mod locations;

use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use key::Key;
pub(crate) use locations::Locations;
use terrace_core::{Attribute, Module};
use terrace_fork::{Lazy, ShortGuard, ShortLock};

use self::directory::Directory;
use crate::backend::Code;
use crate::call::host::HostOp;

/// What a compilation leaves, before it is loaded.
#[derive(Clone)]
pub(crate) struct Compiled {
    pub(crate) code: Code,
    pub(crate) host_ops: Vec<HostOp>,
}

/// What an executable keeps of its way through a cache.
pub(crate) struct Receipt {
    pub(crate) key: Key,
    /// What its code's errors mean, since the code may have been made from another program of the same structure.
    pub(crate) locations: Locations,
}

/// Compiled code, by a hash of the program's structure and of the options. Names of values, locations and the layout of
/// the text do not count, and errors still point into the program at hand.
///
/// Clones share their contents. The least recently used code goes when a limit is reached.
///
/// ```
/// use terrace::{Cache, Compiler, Source};
///
/// let cache = Cache::default();
/// let compiler = Compiler::default().cache(Some(cache.clone()));
/// compiler.compile(&Source::new("a.mlir", "func.func @main(%x: f32) -> f32 { return %x : f32 }"))?;
/// compiler.compile(&Source::new("b.mlir", "func.func @main(%y: f32) -> f32 {\n  return %y : f32\n}"))?;
/// assert_eq!((cache.hits(), cache.misses()), (1, 1));
/// # Ok::<(), terrace::Error>(())
/// ```
#[derive(Clone)]
pub struct Cache {
    memory: Arc<ShortLock<Memory>>,
    memory_bytes: usize,
    directory: Option<PathBuf>,
    directory_bytes: u64,
}

#[derive(Default)]
struct Memory {
    /// With the size of each. The most recently used is last.
    entries: Vec<(Key, usize, Arc<Compiled>)>,
    hits: u64,
    misses: u64,
    /// The folders that a warning has named.
    unusable: Vec<PathBuf>,
}

/// The most programs in memory, however small they are.
const MAX_ENTRIES: usize = 256;

/// Roughly what an op takes in a body.
const OP_BYTES: usize = 400;

/// A new cache of 64 MiB, in memory only.
impl Default for Cache {
    fn default() -> Self {
        Self { memory: Arc::default(), memory_bytes: 64 << 20, directory: None, directory_bytes: 1 << 30 }
    }
}

impl Cache {
    /// The one that every [`Compiler`](crate::Compiler) starts with.
    pub fn shared() -> Self {
        static SHARED: Lazy<Cache> = Lazy::new(Cache::default);
        SHARED.clone()
    }

    /// About the most memory that it holds.
    #[must_use]
    pub fn memory_bytes(self, memory_bytes: usize) -> Self {
        Self { memory_bytes, ..self }
    }

    /// Also keeps machine code in a folder, which any number of processes may use at once. It is made if it is missing.
    ///
    /// The files are code that will run, so a folder that another user owns or may write is left alone, with a warning
    /// on standard error. So is one that cannot be written. A file that is damaged, or is not this user's alone, is
    /// replaced. A file serves only the build that wrote it. Programs with host ops or dialects of their own stay out.
    #[must_use]
    pub fn directory(self, path: impl Into<PathBuf>) -> Self {
        Self { directory: Some(path.into()), ..self }
    }

    /// The most that its files take. The default is 1 GiB.
    #[must_use]
    pub fn directory_bytes(self, directory_bytes: u64) -> Self {
        Self { directory_bytes, ..self }
    }

    /// How many compilations it has saved.
    pub fn hits(&self) -> u64 {
        self.memory().hits
    }

    /// How many programs have had to be compiled.
    pub fn misses(&self) -> u64 {
        self.memory().misses
    }

    /// Whether a program is small enough to be worth hashing. If it is not, that counts as a miss.
    pub(crate) fn admits(&self, module: &Module) -> bool {
        let limit = self.directory.as_ref().map_or(0, |_| self.directory_bytes).max(self.memory_bytes as u64);
        let admits = weigh(module) as u64 <= limit;
        self.memory().misses += u64::from(!admits);
        admits
    }

    /// What is kept for a key, or else what `compile` gives. `empty` is a module of the program's context.
    pub(crate) fn get_or_compile<E>(
        &self,
        key: &Key,
        empty: Module,
        compile: impl FnOnce() -> Result<Compiled, E>,
    ) -> Result<Arc<Compiled>, E> {
        let path = self.directory.as_deref().filter(|_| key.is_portable());
        let directory = path.and_then(|path| self.or_warn(Directory::open(path, self.directory_bytes)));
        let remembered = self.take(key);
        let is_remembered = remembered.is_some();
        let known = remembered.or_else(|| {
            let code = Code::of_program(directory.as_ref()?.read(key)?, empty, |_| false);
            Some(Arc::new(Compiled { code, host_ops: Vec::new() }))
        });
        let is_known = known.is_some();
        let compiled = known.map_or_else(|| compile().map(Arc::new), Ok);
        if let Ok(compiled) = &compiled
            && let Some(native) = compiled.code.self_contained_program()
            && (is_remembered || !is_known)
            && let Some(directory) = directory
        {
            self.or_warn(directory.write(key, native));
        }

        let mut memory = self.memory();
        *if is_known { &mut memory.hits } else { &mut memory.misses } += 1;
        compiled.inspect(|compiled| memory.insert(key, compiled, self.memory_bytes))
    }

    /// A compilation goes on without the folder, and says so once.
    fn or_warn<T>(&self, outcome: io::Result<T>) -> Option<T> {
        let (Err(reason), Some(path)) = (&outcome, &self.directory) else { return outcome.ok() };
        let mut memory = self.memory();
        if !memory.unusable.contains(path) {
            memory.unusable.push(path.clone());
            drop(memory);
            // Unlike `eprintln!`, this does not panic if the stream is closed.
            let _ = writeln!(io::stderr(), "warning: cannot keep compiled code in {}: {reason}", path.display());
        }
        None
    }

    fn take(&self, key: &Key) -> Option<Arc<Compiled>> {
        self.memory().entries.iter().rfind(|entry| entry.0 == *key).map(|entry| entry.2.clone())
    }

    fn memory(&self) -> ShortGuard<'_, Memory> {
        self.memory.lock()
    }
}

impl Memory {
    fn insert(&mut self, key: &Key, compiled: &Arc<Compiled>, limit: usize) {
        let known =
            self.entries.iter().rposition(|entry| entry.0 == *key).map(|position| self.entries.remove(position));
        let entry = known.unwrap_or_else(|| (key.clone(), compiled.bytes(), compiled.clone()));
        self.entries.extend((entry.1 <= limit).then_some(entry));
        let mut total: usize = self.entries.iter().map(|entry| entry.1).sum();
        while total > limit || self.entries.len() > MAX_ENTRIES {
            total -= self.entries.remove(0).1;
        }
    }
}

impl Compiled {
    fn bytes(&self) -> usize {
        let native = self.code.native.iter().map(|native| {
            let tensors = native.constants.iter().chain(&native.globals).map(stored_bytes).sum::<usize>();
            tensors + native.image.len() + native.ptx.as_ref().map_or(0, String::len) + OP_BYTES * native.failures.len()
        });
        native.sum::<usize>() + self.code.bytes().len() + weigh(&self.code.module)
    }
}

fn stored_bytes(tensor: &terrace_core::Tensor) -> usize {
    tensor.bytes().map_or(0, <[u8]>::len)
}

/// About how much memory a module holds.
fn weigh(module: &Module) -> usize {
    let mut bytes = 0;
    for body in module.bodies() {
        for op in std::iter::once(body.root()).chain(body.walk()) {
            let slots = (0..body.info(op).attributes.len()).filter_map(|slot| body.state(op).slot(slot));
            let data = slots.map(|slot| if let Attribute::Dense(tensor) = slot { stored_bytes(tensor) } else { 0 });
            bytes += OP_BYTES + data.sum::<usize>();
        }
    }
    bytes
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries = self.memory().entries.len();
        f.debug_struct("Cache").field("entries", &entries).field("directory", &self.directory).finish_non_exhaustive()
    }
}

/// In a build without the feature, no folder can be opened.
#[cfg(not(feature = "cache-directory"))]
mod directory {
    use std::io;
    use std::path::Path;

    use terrace_native::Program;

    use super::Key;

    pub(super) enum Directory {}

    impl Directory {
        pub(super) fn open(_: &Path, _: u64) -> io::Result<Self> {
            Err(io::Error::other("this build has no cache on disk: build Terrace with `--features cache-directory`"))
        }

        pub(super) fn read(&self, _: &Key) -> Option<Program> {
            match *self {}
        }

        pub(super) fn write(&self, _: &Key, _: &Program) -> io::Result<()> {
            match *self {}
        }
    }
}
