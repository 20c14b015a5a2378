//! What repeated calls of compiled code reuse.
#![allow(unsafe_code)]

use std::mem;

use rustc_hash::FxHashMap;
use terrace_core::{Element, Result, Tensor};
use terrace_runtime::call;

use crate::call::{Call, CallState, proxy};
use crate::device_tensor::Allocation;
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
        if let Ok(tensor) = old.into_host() {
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
            proxies: FxHashMap::default(),
            given_up: Vec::new(),
            has_shared_argument: false,
        };
        let mut call = self.caller.begin(state, options.arena, options.cancelled)?;
        for argument in arguments {
            match argument {
                Argument::Borrowed(view) => lend(&mut call, view).map(drop)?,
                Argument::Donated(tensor) => donate(&mut call, tensor, &mut self.donated)?,
                Argument::Resident(tensor) => give_up(&mut call, tensor, &mut self.donated)?,
            }
        }

        locked_gpu = self.executable.lock_gpu()?;
        if let Some(gpu) = locked_gpu.as_deref_mut() {
            gpu.begin_call(self.times_kernels)?;
            call.embedder.gpu = Some(gpu);
        }
        // SAFETY: the arguments are borrowed or held for the whole call, and the services are this crate's.
        let outcome = unsafe { call.run() };
        let Some(gpu) = call.embedder.gpu.take() else { return outcome };
        // A kernel that has failed came before whatever has stopped the host's code.
        let outcome = gpu.check_assertions().and(outcome);
        let ended = gpu.end_call(outcome.is_ok(), call.embedder.has_shared_argument);
        self.activity = Some(gpu.activity());
        // Dropping an array of another library runs that library's code, which must not find the device locked.
        let given_up = mem::take(&mut call.embedder.given_up);
        drop(call);
        drop(locked_gpu);
        drop(given_up);
        outcome.and(ended)
    }
}

/// Passes the next argument, which the code must not change.
#[inline]
fn lend<'c>(call: &mut Call<'c, '_, '_>, view: View) -> Result<call::Argument<'c>> {
    let argument = call.bind(runtime_element(view.element()), view.shape())?;
    match view.contents {
        Contents::RowMajor(bytes) => call.lend(argument, bytes)?,
        Contents::OnDevice(allocation)
            if argument.port.place == Place::Given
                && Some(allocation.memory.id()) == call.embedder.executable.device() =>
        {
            lend_on_device(call, argument, allocation)?;
        }
        _ => view.copy_to(call.copy_room(argument)?)?,
    }
    Ok(argument)
}

/// Passes an array that the code finds on its device. It needs the elements on the host only if it reads them there too.
fn lend_on_device(call: &mut Call, argument: call::Argument, allocation: &Allocation) -> Result<()> {
    let address = if argument.port.is_only_transferred {
        proxy(allocation)
    } else if let Some(bytes) = allocation.on_host()? {
        bytes.as_ptr().expose_provenance()
    } else {
        let copy = call.copy_room(argument)?;
        allocation.download(copy)?;
        copy.as_ptr().expose_provenance()
    };
    call.set_address(argument, address);
    call.embedder.proxies.insert(address, allocation.block.address);
    call.embedder.has_shared_argument |= allocation.is_shared();
    Ok(())
}

/// Passes the next argument, and makes it the result that the code would copy it into, if nothing else refers to it.
fn give_up(call: &mut Call, tensor: DeviceTensor, donated: &mut [Tensor]) -> Result<()> {
    let mut allocation = match tensor.into_host() {
        Ok(tensor) => return donate(call, tensor, donated),
        Err(allocation) => allocation,
    };
    let argument = lend(call, View::on_device(&allocation))?;
    let state = &mut call.embedder;
    let is_in_place = state.behind(proxy(&allocation)).is_some();
    let result =
        argument.port.uploaded_into.filter(|&result| state.executable.frame().results[result].is_only_transferred);
    match result.and_then(|result| state.destinations.get_mut(result)) {
        Some(Destination::Resident(result @ None)) if is_in_place && Allocation::claim(&mut allocation) => {
            *result = Some(DeviceTensor::on_device(allocation));
        }
        _ => state.given_up.push(allocation),
    }
    Ok(())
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
