//! What repeated calls of compiled code reuse.
#![allow(unsafe_code)]

use std::mem;

use terrace_core::{Element, Result, Tensor};
use terrace_runtime::call;

use crate::call::{Call, CallState, proxy};
use crate::view::Contents;
use crate::{Activity, Argument, CallOptions, Destination, DeviceTensor, Executable, Place, View};
use crate::{diagnostic, runtime_element};

/// What the calls of one [`Executable`] need, one call at a time: a workspace, and the tensors for the results.
///
/// A call allocates nothing if the shapes are those of the call before, and no clone of a result is still alive.
#[derive(Debug)]
pub struct Caller {
    executable: Executable,
    caller: call::Caller,
    /// For each argument, the donated tensor that the code works in, unless that becomes a result.
    donated: Vec<Tensor>,
    results: Vec<Tensor>,
    host_results: Vec<Vec<Tensor>>,
    /// What stands in the place of a tensor that has not been made yet, or has been handed over.
    empty: Tensor,
    times_kernels: bool,
    activity: Option<Activity>,
}

impl Caller {
    pub(crate) fn new(executable: Executable, threads: usize) -> Result<Self> {
        let frame = executable.frame();
        let empty = Tensor::zeros(Element::I1, &[0])?;
        Ok(Self {
            caller: call::Caller::new(executable.code().clone(), threads).map_err(diagnostic)?,
            donated: vec![empty.clone(); frame.arguments.len()],
            results: vec![empty.clone(); frame.results.len()],
            host_results: vec![Vec::new(); frame.host_calls.len()],
            empty,
            executable,
            times_kernels: false,
            activity: None,
        })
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

    /// The memory on the host that it holds for intermediate values, which is the most that any call has needed.
    pub fn workspace_bytes(&self) -> usize {
        self.caller.workspace_bytes()
    }

    /// The workspace, and what the last call has left of its arguments.
    pub fn held_bytes(&self) -> usize {
        let donated = self.donated.iter().filter_map(Tensor::bytes).map(<[u8]>::len);
        self.workspace_bytes() + self.caller.copied_bytes() + donated.sum::<usize>()
    }

    /// The results of the last call, if that succeeded. Only those that were [kept](Destination::Kept) mean anything.
    pub fn results(&self) -> &[Tensor] {
        &self.results
    }

    /// Hands over one of [`Self::results`], so that it can be a later call's argument.
    pub fn take_result(&mut self, position: usize) -> Tensor {
        mem::replace(&mut self.results[position], self.empty.clone())
    }

    /// Offers an array that is no longer needed as the memory for a result of the next call.
    pub fn recycle(&mut self, position: usize, old: DeviceTensor) {
        if let Some(tensor) = old.into_host() {
            self.results[position] = tensor;
        }
    }

    /// Runs the function. Fails if the arguments do not fit it, or with the located error of a check that did not hold.
    pub fn call(&mut self, arguments: &[Tensor]) -> Result<&[Tensor]> {
        let arguments = arguments.iter().map(|tensor| Argument::Borrowed(tensor.into()));
        self.call_with(arguments, &mut [], CallOptions::default()).map(|()| &self.results[..])
    }

    /// As [`Self::call`], with every choice. The results beyond the `destinations` are kept.
    pub fn call_with<'a>(
        &mut self,
        arguments: impl Iterator<Item = Argument<'a>>,
        destinations: &mut [Destination],
        options: CallOptions,
    ) -> Result<()> {
        // It is declared first because the call borrows it.
        let mut locked_gpu;
        let state = CallState {
            executable: &self.executable,
            kept: &mut self.results,
            destinations,
            empty: &self.empty,
            host_results: &mut self.host_results,
            host: options.host.map(|host| host as _),
            gpu: None,
            proxies: Vec::new(),
        };
        let mut call = self.caller.begin(state, options.arena, options.cancelled)?;
        for argument in arguments {
            match argument {
                Argument::Borrowed(view) => lend(&mut call, view)?,
                Argument::Donated(tensor) => donate(&mut call, tensor, &mut self.donated)?,
            }
        }

        // Passing an argument may download it from this device, so the lock is taken only now.
        locked_gpu = self.executable.lock_gpu()?;
        if let Some(gpu) = locked_gpu.as_deref_mut() {
            gpu.begin_call(self.times_kernels, self.executable.take_returned())?;
            call.embedder.gpu = Some(gpu);
        }
        // SAFETY: the arguments are borrowed or held for the whole call, and the services are this crate's.
        let outcome = unsafe { call.run() };
        let Some(gpu) = call.embedder.gpu else { return outcome };
        let ended = gpu.end_call(outcome.is_ok());
        self.activity = Some(gpu.activity());
        outcome.and(ended)
    }
}

/// Passes the next argument, which the code must not change.
#[inline]
fn lend(call: &mut Call, view: View) -> Result<()> {
    let argument = call.bind(runtime_element(view.element()), view.shape())?;
    match view.contents {
        Contents::RowMajor(bytes) => call.lend(argument, bytes),
        Contents::OnDevice(allocation)
            if argument.port.place == Place::Given
                && allocation.owner.device() == call.embedder.executable.device() =>
        {
            // The code finds it on the device, and needs a copy on the host only if it reads that too.
            let address = if argument.port.is_only_transferred {
                call.set_address(argument, proxy(allocation));
                proxy(allocation)
            } else {
                let copy = call.copy_room(argument)?;
                view.copy_to(copy)?;
                copy.as_ptr().addr()
            };
            call.embedder.proxies.push((address, allocation.block.address));
            Ok(())
        }
        _ => view.copy_to(call.copy_room(argument)?),
    }
}

/// Passes the next argument in its own memory, unless a clone shares that or its result must go elsewhere.
#[inline]
fn donate(call: &mut Call, tensor: Tensor, donated: &mut [Tensor]) -> Result<()> {
    let argument = call.bind(runtime_element(tensor.element()), tensor.shape())?;
    let place = argument.port.place;
    let home = match place {
        Place::Shared(result) if matches!(call.embedder.destinations.get(result), Some(Destination::Given(_))) => {
            return View::from(&tensor).copy_to(call.copy_room(argument)?);
        }
        Place::Shared(result) => &mut call.embedder.kept[result],
        _ => &mut donated[argument.position],
    };
    *home = tensor;
    let address = match home.bytes() {
        Some(bytes) if place == Place::Given => bytes.as_ptr().expose_provenance(),
        _ => home.bytes_mut()?.as_mut_ptr().expose_provenance(),
    };
    call.set_address(argument, address);
    Ok(())
}
