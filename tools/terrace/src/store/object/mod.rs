//! A compiled program as an object file and a C header. `docs/c.md` shows how they are used.

mod header;

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::Path;

use terrace_core::{Diagnostic, Module, Result, Tensor, ensure};
use terrace_dialects::host::Invoke;
use terrace_native::{Binding, Target};
use terrace_runtime::call::object::{Data, Manifest};

use super::drafts::write_together;
use crate::{Error, Signature};

/// A program for the system's linker, with the header that declares it. It needs the C library `terrace_rt` and no compiler.
///
/// ```
/// use terrace::{Compiler, Source};
///
/// let text = "func.func @main(%x: f32) -> f32 { %y = graph.neg %x : f32  return %y : f32 }";
/// let object = Compiler::default().object(&Source::new("negate.mlir", text), "negate")?;
/// assert!(object.header().contains("extern const terrace_object negate_object;"));
///
/// let folder = tempfile::tempdir()?;
/// object.write(folder.path().join("negate.o"))?;
/// assert_eq!(std::fs::read_to_string(folder.path().join("negate.h"))?, object.header());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Object {
    bytes: Vec<u8>,
    header: String,
}

impl Object {
    /// Fails unless the C names that start with `name` can be the user's.
    pub(crate) fn check_name(name: &str) -> Result<()> {
        let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic()) && header::is_word(name);
        ensure!(is_identifier, "the name {name:?} must be an ASCII letter, and then letters, digits and underscores");
        ensure!(!is_reserved(name), "the name {name:?} is kept for Terrace's own functions");
        Ok(())
    }

    /// Fails if a lowered program turns to its host.
    pub(crate) fn check_self_contained(module: &Module) -> Result<()> {
        let mut calls = module.bodies().iter().filter_map(|body| Some((body, *body.find::<Invoke>().first()?)));
        let Some((body, call)) = calls.next() else { return Ok(()) };
        let error = body.error(call, "this op can only run on the host, so an object cannot hold it");
        Err(error.with_note("an object runs without host functions, effects and the interpreter"))
    }

    /// A name for an object that is written to `path`: that of the file, as far as C allows.
    #[doc(hidden)]
    pub fn name_for(path: impl AsRef<Path>) -> String {
        let spell = |c: char| match c {
            _ if c.is_ascii_alphanumeric() => c.to_string(),
            _ if c.is_ascii() => "_".to_owned(),
            _ => format!("u{:04x}", u32::from(c)),
        };
        let name: String = path.as_ref().file_stem().unwrap_or_default().to_string_lossy().chars().map(spell).collect();
        if Self::check_name(&name).is_ok() { name } else { format!("model_{name}") }
    }

    pub(crate) fn new(
        name: &str,
        signature: &Signature,
        program: &terrace_native::Program,
        threads: Option<NonZeroUsize>,
    ) -> Result<Self> {
        let frame = program.frame.clone();
        let needs_service = frame.bindings().iter().any(|(_, binding)| matches!(binding, Binding::Service(_)));
        let is_self_contained = !needs_service && frame.device.is_none();
        ensure!(is_self_contained, "the program turns to its host or to a GPU, which an object cannot do");

        let features: Vec<_> = Target::host().features().map(String::from).collect();
        let header = header::write(name, signature, &features)?;
        let mut data = Vec::new();
        let manifest = Manifest {
            features,
            threads,
            signature: signature.for_runtime().clone(),
            frame,
            constants: program.constants.iter().map(|constant| store(constant, &mut data)).collect(),
            globals: program.globals.iter().map(|global| store(global, &mut data)).collect(),
            failures: program.failures.iter().map(ToString::to_string).collect(),
        };
        let manifest = serde_json::to_vec(&manifest).map_err(|error| Diagnostic::new(error.to_string()))?;
        Ok(Self {
            bytes: terrace_cranelift::object(&format!("{name}_object"), manifest, &program.image, data)?,
            header,
        })
    }

    /// The object file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The header.
    pub fn header(&self) -> &str {
        &self.header
    }

    /// Writes the object to `path`, and the header beside it with the extension `h`. Both appear whole, or neither does.
    /// It refuses to replace a header that Terrace did not write.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.write_both(path.as_ref()).map_err(Error::Compile)
    }

    fn write_both(&self, path: &Path) -> Result<()> {
        let header = &path.with_extension("h");
        ensure!(header != path, "cannot write the object to {}, where its header goes", path.display());
        ensure!(
            !is_foreign(header),
            "cannot write {}: Terrace did not write the file that is there, so it is left alone",
            header.display()
        );
        write_together(&[(path, &self.bytes), (header, self.header.as_bytes())])
    }
}

fn is_reserved(name: &str) -> bool {
    name.split('_').next().is_some_and(|first| first.eq_ignore_ascii_case("terrace"))
}

/// Whether a file holds anything but a header of ours.
fn is_foreign(path: &Path) -> bool {
    let mut start = Vec::new();
    let mut read = || File::open(path)?.take(header::BANNER.len() as u64).read_to_end(&mut start);
    path.is_file() && (read().is_err() || !header::BANNER.as_bytes().starts_with(&start))
}

/// Appends a tensor's bytes to an object's data. A splat is stored as one element.
fn store(tensor: &Tensor, data: &mut Vec<Vec<u8>>) -> Data {
    let width = tensor.element().bytes();
    let stored = data.push_mut(match tensor.bytes() {
        Some(bytes) => bytes.to_vec(),
        None => tensor.get(0).bits().to_le_bytes()[..width].to_vec(),
    });
    Data { bytes: tensor.count() * width, stored_bytes: stored.len() }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({} bytes)", self.bytes.len())
    }
}
