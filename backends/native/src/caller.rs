//! Calls of compiled code.

#![allow(unsafe_code)]

use std::{mem, ptr};

use smallvec::SmallVec;
use terrace_core::{Diagnostic, Result, Tensor};
use terrace_runtime::Workspace;

use crate::gpu::Gpu;
use crate::{Activity, Executable, Place, Port, Word};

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
    times_kernels: bool,
    activity: Option<Activity>,
}

impl Caller {
    pub(crate) fn new(executable: Executable, threads: usize) -> Result<Self> {
        let frame = executable.frame();
        let mut requirements = frame.requirements.clone();
        requirements.arena_bytes = requirements.arena_bytes.saturating_add(frame.word_bytes());
        let mut workspace = Workspace::new(&requirements, threads)
            .map_err(|error| Diagnostic::new(format!("out of memory: {error}")))?;
        let words = Words(workspace.arena().wrapping_add(frame.word_bytes()));
        executable.addresses().iter().for_each(|&(word, address)| words.set(word, address));

        let sized = |port: &Port| match port.place {
            Place::Given => Tensor::zeros(port.ty.element(), &words.shape(port)),
            _ => empty(port),
        };
        let copies = frame.arguments.iter().map(empty).collect::<Result<_>>()?;
        let results = frame.results.iter().map(sized).collect::<Result<_>>()?;
        Ok(Self { executable, workspace, copies, results, times_kernels: false, activity: None })
    }

    /// The function that it calls.
    pub fn executable(&self) -> &Executable {
        &self.executable
    }

    /// Whether later calls measure the time that their kernels take, which slows the calls down.
    pub fn time_kernels(&mut self, times_kernels: bool) {
        self.times_kernels = times_kernels;
    }

    /// What the last call asked of the device, if there has been a call and there is a device.
    pub fn activity(&self) -> Option<Activity> {
        self.activity
    }

    /// Runs the function. Fails if the arguments do not fit it, or with the located error of a check that did not hold.
    pub fn call(&mut self, arguments: &[Tensor]) -> Result<&[Tensor]> {
        self.executable.check_arguments(arguments)?;
        let words = self.words();
        for (position, (port, argument)) in self.executable.frame().arguments.iter().zip(arguments).enumerate() {
            let bytes = match (port.place, argument.bytes()) {
                (Place::Given, Some(bytes)) => bytes.as_ptr(),
                (Place::Shared(result), _) => copy_into(&mut self.results[result], argument)?.as_mut_ptr(),
                _ => copy_into(&mut self.copies[position], argument)?.as_mut_ptr(),
            };
            words.describe(port, bytes, argument.shape());
        }
        self.enter(&words)?;
        Ok(&self.results)
    }

    /// As [`Self::call`], but the code works in the arguments' own memory wherever it writes them, unless a clone shares
    /// that. The results are handed over too, so they can be the next call's arguments.
    pub fn call_donating(&mut self, mut arguments: Vec<Tensor>) -> Result<Vec<Tensor>> {
        self.executable.check_arguments(&arguments)?;
        let words = self.words();
        for (port, mut argument) in self.executable.frame().arguments.iter().zip(&mut arguments) {
            if let Place::Shared(result) = port.place {
                mem::swap(argument, &mut self.results[result]);
                argument = &mut self.results[result];
            }
            let bytes = match (port.place, argument.bytes()) {
                (Place::Given, Some(bytes)) => bytes.as_ptr(),
                _ => argument.bytes_mut()?.as_mut_ptr(),
            };
            words.describe(port, bytes, argument.shape());
        }
        self.enter(&words)?;
        let emptied = self.executable.frame().results.iter().map(empty).collect::<Result<_>>()?;
        Ok(mem::replace(&mut self.results, emptied))
    }

    fn words(&mut self) -> Words {
        Words(self.workspace.arena().wrapping_add(self.executable.frame().word_bytes()))
    }

    /// Runs the code once the arguments are described.
    fn enter(&mut self, words: &Words) -> Result<()> {
        let ports = &self.executable.frame().results;
        for (port, result) in ports.iter().zip(&mut self.results).filter(|(port, _)| port.place == Place::Given) {
            words.set(port.address, resize(result, &words.shape(port))?.as_mut_ptr().expose_provenance());
        }
        // A result may lie in a global, so the turn lasts until the results are copied.
        let mut turn = self.executable.take_turn();
        let mut gpu = turn.as_deref_mut().and_then(Option::as_mut);
        if let Some(gpu) = &mut gpu {
            gpu.begin_call(self.times_kernels);
        }
        let mut call = Call { words, ports, results: &mut self.results, gpu };
        words.set(Word::CALL, (&raw mut call).expose_provenance());
        words.set(Word::CONTEXT, self.workspace.context().expose_provenance());

        // SAFETY: the words describe buffers of the types that the code was compiled for, in its own workspace.
        let mut outcome = unsafe { self.executable.enter(words.0) };
        if let Some(gpu) = call.gpu {
            outcome = gpu.end_call(outcome);
            self.activity = Some(gpu.activity());
        }
        outcome?;
        for (port, result) in ports.iter().zip(&mut self.results).filter(|(port, _)| port.place == Place::Private) {
            let source = ptr::with_exposed_provenance(words.get(port.address));
            let target = resize(result, &words.shape(port))?;
            // SAFETY: the code has returned a buffer of this shape, and all memory that it could reach is still alive.
            unsafe { ptr::copy_nonoverlapping(source, target.as_mut_ptr(), target.len()) };
        }
        Ok(())
    }
}

/// What [`provide_result`] and the device's services need of a running call.
pub(crate) struct Call<'a> {
    words: &'a Words,
    ports: &'a [Port],
    results: &'a mut [Tensor],
    pub(crate) gpu: Option<&'a mut Gpu>,
}

/// See [`Binding::Provider`](crate::Binding::Provider).
pub(crate) extern "C" fn provide_result(call: &mut Call, position: usize) -> *mut u8 {
    let shape = call.words.shape(&call.ports[position]);
    resize(&mut call.results[position], &shape).map_or(ptr::null_mut(), <[u8]>::as_mut_ptr)
}

/// The address in a workspace that has all of the program's words below it.
struct Words(*mut u8);

impl Words {
    fn get(&self, word: Word) -> usize {
        // SAFETY: the word is inside the workspace, and aligned.
        unsafe { self.0.offset(word.offset() as isize).cast::<usize>().read() }
    }

    fn set(&self, word: Word, value: usize) {
        // SAFETY: the word is inside the workspace, and aligned.
        unsafe { self.0.offset(word.offset() as isize).cast::<usize>().write(value) }
    }

    fn describe(&self, port: &Port, bytes: *const u8, shape: &[i64]) {
        self.set(port.address, bytes.expose_provenance());
        let dynamic = port.ty.shape().iter().zip(shape).filter(|(size, _)| size.is_dynamic());
        port.sizes.iter().zip(dynamic).for_each(|(&word, (_, &size))| self.set(word, size as usize));
    }

    fn shape(&self, port: &Port) -> SmallVec<[i64; 8]> {
        let mut dynamic = port.sizes.iter().map(|&word| self.get(word) as i64);
        port.ty.shape().iter().flat_map(|size| size.get().or_else(|| dynamic.next())).collect()
    }
}

fn empty(port: &Port) -> Result<Tensor> {
    Tensor::zeros(port.ty.element(), &[0])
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
