//! Loads an object that has been linked into this program.

mod engine;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::{ptr, slice, thread};

use terrace_runtime::call::object::{Data, Manifest, Table};
use terrace_runtime::call::{self, Binding};
use terrace_runtime::{ABI, Block};

use crate::boundary::{self, Output, required};
use crate::function::Interface;
use crate::{Function, Result, Status};

struct Object {
    interface: Arc<Interface>,
    code: Arc<call::Code>,
    /// The located message for each status from 1 on.
    failures: Vec<String>,
    threads: usize,
    /// The data that cannot be used where the linker has put it.
    _copies: Vec<Block>,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn terrace_load_object(
    object: *const Table,
    threads: usize,
    function: Output<Option<Box<Function>>>,
) -> Status {
    boundary::create(function, "function", || {
        required(ptr::NonNull::new(object.cast_mut()), "object")?;
        // SAFETY: the only `terrace_object`s that C can name are those that the compiler has written.
        let object = Arc::new(unsafe { Object::load(object, NonZeroUsize::new(threads)) }?);
        Ok(Function { interface: object.interface.clone(), code: object })
    })
}

impl Object {
    /// # Safety
    /// The table is one that some version of the compiler has written, and it stays in the program.
    unsafe fn load(table: *const Table, threads: Option<NonZeroUsize>) -> Result<Self> {
        // SAFETY: the caller's promise.
        let (manifest, image) = unsafe { (read_manifest(table)?, (*table).image) };
        check_features(&manifest.features)?;

        let count = manifest.constants.len() + manifest.globals.len();
        // SAFETY: the addresses of the constants and of the globals follow the table.
        let stored = unsafe { slice::from_raw_parts(table.add(1).cast::<*const u8>(), count) };
        let mut addresses = Vec::new();
        let mut copies = Vec::new();
        for (data, &start) in manifest.constants.iter().chain(&manifest.globals).zip(stored) {
            let is_whole_constant = addresses.len() < manifest.constants.len() && data.stored_bytes == data.bytes;
            if is_whole_constant {
                addresses.push(start.expose_provenance());
                continue;
            }
            // SAFETY: the object holds as many bytes as the manifest says.
            let copy = copies.push_mut(unsafe { expand(data, start) }?);
            addresses.push(copy.start().expose_provenance());
        }

        let (constants, globals) = addresses.split_at(manifest.constants.len());
        let provided = |binding: &Binding| match *binding {
            Binding::Constant(number) => constants.get(number).copied(),
            Binding::Global(number) => globals.get(number).copied(),
            _ => None,
        };
        // SAFETY: the ABI and the machine have been checked. The image stays in the program, and the copies in the object.
        let code = unsafe { call::Code::load(manifest.frame, image.expose_provenance(), provided) }?;
        let threads = threads.or(manifest.threads).or_else(|| thread::available_parallelism().ok());
        Ok(Self {
            interface: Arc::new(Interface::new(manifest.signature)),
            code: Arc::new(code),
            failures: manifest.failures,
            threads: threads.map_or(1, usize::from),
            _copies: copies,
        })
    }
}

/// # Safety
/// As for [`Object::load`].
unsafe fn read_manifest(table: *const Table) -> Result<Manifest> {
    // SAFETY: the tables of all versions start with these two.
    let (magic, abi) = unsafe { ((*table).magic, (*table).abi) };
    if magic != Table::MAGIC {
        return Err(Status::Usage.because("`object` is not one that Terrace has compiled"));
    }
    if abi != u64::from(ABI) {
        let versions = format_args!("the object is for version {abi} of the runtime, but this library has {ABI}");
        return Err(Status::Program.because(format_args!("{versions}: compile it with the library's Terrace")));
    }
    // SAFETY: it is a table of this version.
    let text = unsafe { slice::from_raw_parts((*table).manifest, (*table).manifest_bytes) };
    serde_json::from_slice(text)
        .map_err(|error| Status::Program.because(format_args!("the object is damaged: {error}")))
}

fn check_features(needed: &[String]) -> Result {
    let is_missing = |feature: &&str| terrace_runtime::features().all(|present| present != *feature);
    let missing: Vec<_> = needed.iter().map(String::as_str).filter(is_missing).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Status::Machine.because(format_args!("the object needs {}, which this machine lacks", missing.join(", "))))
}

/// A whole, writable copy of a constant or a global.
///
/// # Safety
/// `stored` is valid for reading the bytes that the object holds.
unsafe fn expand(data: &Data, stored: *const u8) -> Result<Block> {
    let copy = Block::zeroed(data.bytes).map_err(call::Error::from)?;
    // SAFETY: the caller's promise.
    let pattern = unsafe { slice::from_raw_parts(stored, data.stored_bytes) };
    // Zeros cost nothing until they are touched.
    if pattern.iter().any(|&byte| byte != 0) {
        // SAFETY: the block is new, and has this size.
        let bytes = unsafe { slice::from_raw_parts_mut(copy.start(), data.bytes) };
        bytes.chunks_exact_mut(pattern.len()).for_each(|chunk| chunk.copy_from_slice(pattern));
    }
    Ok(copy)
}
