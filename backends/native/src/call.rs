//! One call of compiled code: what it is given, where its results go, and what its services need while it runs.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{mem, ptr};

use rustc_hash::FxHashMap;
use terrace_core::{Diagnostic, Element, Result, Tensor};
use terrace_runtime::call::{self, Embedder};

use crate::device_tensor::Allocation;
use crate::gpu::Gpu;
use crate::program::ir_element;
use crate::{DeviceTensor, Executable, Port, View, ViewMut, diagnostic};

/// What a call is given for an argument.
#[derive(Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// The code only reads it.
    Borrowed(View<'a>),
    /// The code works in its memory wherever it writes it, unless a clone shares that.
    Donated(Tensor),
    /// As a donated tensor, wherever it lies. On a GPU its memory may become that of a result which stays there.
    Resident(DeviceTensor),
}

impl Argument<'_> {
    /// Borrows it.
    #[inline]
    pub fn view(&self) -> View<'_> {
        match self {
            Self::Borrowed(view) => *view,
            Self::Donated(tensor) => tensor.into(),
            Self::Resident(tensor) => tensor.view(),
        }
    }
}

impl<'a> From<&'a Argument<'_>> for View<'a> {
    #[inline]
    fn from(argument: &'a Argument<'_>) -> Self {
        argument.view()
    }
}

/// Where a result goes.
#[derive(Debug)]
#[non_exhaustive]
pub enum Destination<'a, 'm> {
    /// Among the caller's own [results](crate::Caller::results).
    Kept,
    /// To memory of just its type.
    Given(&'a mut ViewMut<'m>),
    /// It stays where the program runs, and a call that succeeds puts it here, in place of `None`.
    Resident(Option<DeviceTensor>),
}

/// What compiled code can ask of the program that calls it. No method may panic.
pub trait Host {
    /// Runs a `host.func`.
    fn invoke(&mut self, function: &str, arguments: &[Tensor]) -> Result<Vec<Tensor>>;

    /// Takes note of a `host.probe`.
    fn probe(&mut self, kernel: usize, ends: bool);
}

/// What a call may be given beside its arguments. The default is nothing.
#[derive(Default)]
#[non_exhaustive]
pub struct CallOptions<'a> {
    /// At least [`Executable::workspace_bytes`] to use instead of the caller's own arena.
    pub arena: Option<&'a mut [u8]>,
    /// Long loops fail once this is set.
    pub cancelled: Option<&'a AtomicBool>,
    /// What serves the ops of `host`.
    pub host: Option<&'a mut dyn Host>,
}

/// A call that is being prepared or is running.
pub(crate) type Call<'c, 'a, 'm> = call::Call<'c, CallState<'c, 'a, 'm>>;

/// The tensors, the host and the device of one call.
pub(crate) struct CallState<'c, 'a, 'm> {
    pub(crate) executable: &'c Executable,
    pub(crate) kept: &'c mut [Tensor],
    pub(crate) destinations: &'c mut [Destination<'a, 'm>],
    /// What takes the place of a kept result that is handed over.
    pub(crate) empty: &'c Tensor,
    /// For each site that calls the host, its last results.
    pub(crate) host_results: &'c mut [Vec<Tensor>],
    pub(crate) host: Option<&'c mut dyn Host>,
    pub(crate) gpu: Option<&'c mut Gpu>,
    /// The addresses on the host that stand for arrays on the device, and the addresses of those arrays.
    pub(crate) proxies: FxHashMap<usize, u64>,
    /// The arguments on a device that were given up, and have not become results.
    pub(crate) given_up: Vec<Arc<Allocation>>,
    /// Whether another library may write to an argument as soon as the call returns.
    pub(crate) has_shared_argument: bool,
}

// SAFETY: a result's memory is that of a tensor or a view of just its type, which the call borrows exclusively.
unsafe impl Embedder for CallState<'_, '_, '_> {
    type Error = Diagnostic;

    fn error(error: call::Error) -> Diagnostic {
        diagnostic(error)
    }

    fn failure(&self, number: usize, cause: Option<Diagnostic>) -> Diagnostic {
        let Some(failure) = self.executable.failure(number) else { return Diagnostic::new("the program failed") };
        match (cause, failure.location()) {
            (Some(cause), Some(location)) => cause.at(location),
            (Some(cause), None) => cause,
            (None, _) => failure.clone(),
        }
    }

    #[inline]
    fn result(&mut self, position: usize, port: &Port, shape: &[i64]) -> Result<*mut u8> {
        let element = ir_element(port.ty.element);
        match (self.destinations.get_mut(position), &mut self.gpu) {
            (Some(Destination::Given(view)), _) => Ok(view.bytes_for(element, shape)?.as_mut_ptr()),
            (Some(Destination::Resident(resident)), Some(gpu)) if port.is_only_transferred => {
                if resident.is_none() {
                    *resident = Some(DeviceTensor::on_device(Arc::new(gpu.array(element, shape)?)));
                }
                let allocation = resident.as_ref().and_then(DeviceTensor::allocation);
                let allocation = allocation.filter(|it| it.element == element && *it.shape == *shape);
                let allocation = allocation.ok_or_else(|| Diagnostic::new("a result does not fit its argument"))?;
                self.proxies.insert(proxy(allocation), allocation.block.address);
                Ok(ptr::without_provenance_mut(proxy(allocation)))
            }
            _ => Ok(resize(&mut self.kept[position], element, shape)?.as_mut_ptr()),
        }
    }

    /// Fills in the resident results that the code has left on the host.
    #[inline]
    fn finish(&mut self) -> Result<()> {
        for (destination, kept) in self.destinations.iter_mut().zip(&mut *self.kept) {
            if let Destination::Resident(resident @ None) = destination {
                *resident = Some(match &mut self.gpu {
                    Some(gpu) => gpu.keep(kept)?,
                    None => mem::replace(kept, self.empty.clone()).into(),
                });
            }
        }
        Ok(())
    }
}

impl CallState<'_, '_, '_> {
    /// The array on the device that an address on the host stands for, if any.
    pub(crate) fn behind(&self, address: usize) -> Option<u64> {
        self.proxies.get(&address).copied()
    }
}

/// An address that stands for an array on a device, and for nothing else while that lives.
pub(crate) fn proxy(allocation: &Allocation) -> usize {
    ptr::from_ref(allocation).addr()
}

/// The bytes of `tensor`, which is replaced unless it has this type.
#[inline]
fn resize<'t>(tensor: &'t mut Tensor, element: Element, shape: &[i64]) -> Result<&'t mut [u8]> {
    if tensor.element() != element || !tensor.shape().iter().eq(shape) {
        *tensor = Tensor::zeros(element, shape)?;
    }
    tensor.bytes_mut()
}
