//! Calls of compiled code.

#![allow(unsafe_code)]

use std::ptr;

use smallvec::SmallVec;
use terrace_core::{Diagnostic, Result, Tensor};
use terrace_runtime::Workspace;

use crate::Executable;
use crate::program::{Port, Word};

/// What the calls of one [`Executable`] need, one call at a time: a workspace, and the tensors for the results.
///
/// A call allocates nothing if the shapes are those of the call before, and no clone of a result is still alive.
#[derive(Debug)]
pub struct Caller {
    executable: Executable,
    workspace: Workspace,
    /// For each argument, room for a copy, which is needed if it is a splat or if the code writes to it.
    copies: Vec<Tensor>,
    results: Vec<Tensor>,
}

impl Caller {
    pub(crate) fn new(executable: Executable, threads: usize) -> Result<Self> {
        let program = executable.program();
        let mut requirements = program.requirements.clone();
        requirements.arena_bytes = requirements.arena_bytes.saturating_add(program.word_bytes());
        let workspace = Workspace::new(&requirements, threads)
            .map_err(|error| Diagnostic::new(format!("out of memory: {error}")))?;

        let empty = |port: &Port| Tensor::zeros(port.ty.element(), &[0]);
        let sized = |port: &Port| Tensor::zeros(port.ty.element(), &port.ty.static_shape().unwrap_or(vec![0]));
        let copies = program.arguments.iter().map(empty).collect::<Result<_>>()?;
        let results = program.results.iter().map(sized).collect::<Result<_>>()?;
        Ok(Self { executable, workspace, copies, results })
    }

    /// The function that it calls.
    pub fn executable(&self) -> &Executable {
        &self.executable
    }

    /// Runs the function. Fails if the arguments do not fit it, or with the located error of a check that did not hold.
    pub fn call(&mut self, arguments: &[Tensor]) -> Result<&[Tensor]> {
        self.executable.check_arguments(arguments)?;
        let (program, code) = (self.executable.program(), self.executable.code());
        let frame = Frame(self.workspace.arena().wrapping_add(program.word_bytes()));

        frame.set(Word::CONTEXT, self.workspace.context().expose_provenance());
        program.tasks.iter().zip(code.tasks()).for_each(|(&word, &address)| frame.set(word, address));
        for ((port, argument), copy) in program.arguments.iter().zip(arguments).zip(&mut self.copies) {
            frame.pass_argument(port, argument, copy)?;
        }
        for (port, result) in program.results.iter().zip(&mut self.results).filter(|(port, _)| port.in_place) {
            frame.set(port.address, result.bytes_mut()?.as_mut_ptr().expose_provenance());
        }

        // A result may lie in a global, so the lock is held until the results are copied.
        let _globals = self.executable.lock_globals();
        // SAFETY: the frame describes buffers of the types that the code was compiled for, in a workspace that meets
        // its requirements. The pipeline has made sure that the code stays inside them.
        let status = unsafe { code.entry()(frame.0) };
        if let Some(failure) = program.failure(status) {
            return Err(failure.clone());
        }
        for (port, result) in program.results.iter().zip(&mut self.results).filter(|(port, _)| !port.in_place) {
            // SAFETY: the code has returned this buffer, and all memory that it could reach is still alive.
            unsafe { frame.copy_result(port, result)? };
        }
        Ok(&self.results)
    }
}

/// The address in a workspace that has all of the program's words below it.
struct Frame(*mut u8);

impl Frame {
    fn get(&self, word: Word) -> usize {
        // SAFETY: the word is inside the workspace, and aligned.
        unsafe { self.0.offset(word.offset() as isize).cast::<usize>().read() }
    }

    fn set(&self, word: Word, value: usize) {
        // SAFETY: the word is inside the workspace, and aligned.
        unsafe { self.0.offset(word.offset() as isize).cast::<usize>().write(value) }
    }

    fn pass_argument(&self, port: &Port, argument: &Tensor, copy: &mut Tensor) -> Result<()> {
        let address = match argument.bytes() {
            Some(bytes) if port.in_place => bytes.as_ptr().expose_provenance(),
            _ => copy_into(copy, argument)?.as_mut_ptr().expose_provenance(),
        };
        self.set(port.address, address);
        let dynamic = port.ty.shape().iter().zip(argument.shape()).filter(|(size, _)| size.is_dynamic());
        port.sizes.iter().zip(dynamic).for_each(|(&word, (_, &size))| self.set(word, size as usize));
        Ok(())
    }

    /// # Safety
    ///
    /// The port's words describe a live buffer, other than `result`.
    unsafe fn copy_result(&self, port: &Port, result: &mut Tensor) -> Result<()> {
        let mut dynamic = port.sizes.iter().map(|&word| self.get(word) as i64);
        let shape: SmallVec<[i64; 8]> =
            port.ty.shape().iter().flat_map(|size| size.get().or_else(|| dynamic.next())).collect();
        let (source, target) = (ptr::with_exposed_provenance(self.get(port.address)), resize(result, &shape)?);
        // SAFETY: both have this shape, and they do not overlap.
        unsafe { ptr::copy_nonoverlapping(source, target.as_mut_ptr(), target.len()) };
        Ok(())
    }
}

/// The bytes of `tensor`, which is replaced unless it has this shape.
fn resize<'t>(tensor: &'t mut Tensor, shape: &[i64]) -> Result<&'t mut [u8]> {
    if tensor.shape() != shape {
        *tensor = Tensor::zeros(tensor.element(), shape)?;
    }
    tensor.bytes_mut()
}

fn copy_into<'t>(target: &'t mut Tensor, source: &Tensor) -> Result<&'t mut [u8]> {
    let (bytes, width) = (resize(target, source.shape())?, source.element().bytes());
    match source.bytes() {
        Some(stored) => bytes.copy_from_slice(stored),
        None => {
            let splat = source.get(0).bits().to_le_bytes();
            bytes.chunks_exact_mut(width).for_each(|element| element.copy_from_slice(&splat[..width]));
        }
    }
    Ok(bytes)
}
