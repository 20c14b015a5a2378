//! One call of compiled code: what it is given, where its results go, and what its services need while it runs.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{mem, ptr};

use smallvec::SmallVec;
use terrace_core::{Diagnostic, Element, Result, Tensor};

use crate::device_tensor::Allocation;
use crate::gpu::Gpu;
use crate::{DeviceTensor, Executable, Port, View, ViewMut, Word};

/// What a call is given for an argument.
#[derive(Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// The code only reads it.
    Borrowed(View<'a>),
    /// The code works in its memory wherever it writes it, unless a clone shares that.
    Donated(Tensor),
}

impl Argument<'_> {
    /// Borrows it.
    #[inline]
    pub fn view(&self) -> View<'_> {
        match self {
            Self::Borrowed(view) => *view,
            Self::Donated(tensor) => tensor.into(),
        }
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
    /// It stays where the program runs, and a call that succeeds puts it here.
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
pub struct Surroundings<'a> {
    /// At least [`Executable::workspace_bytes`] to use instead of the caller's own arena.
    pub arena: Option<&'a mut [u8]>,
    /// Long loops fail once this is set.
    pub cancelled: Option<&'a AtomicBool>,
    /// What serves the ops of `host`.
    pub host: Option<&'a mut dyn Host>,
}

/// A call that is being prepared or is running.
pub(crate) struct Call<'c, 'a, 'm> {
    pub(crate) executable: &'c Executable,
    pub(crate) words: Words,
    pub(crate) kept: &'c mut [Tensor],
    pub(crate) destinations: &'c mut [Destination<'a, 'm>],
    /// For each site that calls the host, its last results.
    pub(crate) host_results: &'c mut [Vec<Tensor>],
    pub(crate) host: Option<&'c mut dyn Host>,
    pub(crate) gpu: Option<&'c mut Gpu>,
    /// The addresses on the host that stand for arrays on the device. A transfer of one is a copy on the device.
    pub(crate) proxies: Vec<(usize, u64)>,
    /// Why a service has failed.
    pub(crate) failure: Option<Diagnostic>,
}

impl Call<'_, '_, '_> {
    /// The address that the code writes a result of this shape to.
    #[inline]
    pub(crate) fn result_address(&mut self, position: usize, shape: &[i64]) -> Result<usize> {
        let port = &self.executable.frame().results[position];
        if port.is_only_transferred
            && let Some(Destination::Resident(slot)) = self.destinations.get_mut(position)
            && let Some(gpu) = &mut self.gpu
        {
            let allocation = Arc::new(gpu.array(self.executable, port.ty.element(), shape)?);
            let proxy = proxy(&allocation);
            self.proxies.push((proxy, allocation.block.address));
            *slot = Some(DeviceTensor::on_device(allocation));
            return Ok(proxy);
        }
        Ok(self.result_bytes(position, shape)?.as_mut_ptr().expose_provenance())
    }

    /// The memory on the host for a result of this shape.
    #[inline]
    pub(crate) fn result_bytes(&mut self, position: usize, shape: &[i64]) -> Result<&mut [u8]> {
        let element = self.executable.frame().results[position].ty.element();
        match self.destinations.get_mut(position) {
            Some(Destination::Given(view)) => view.bytes_for(element, shape),
            _ => resize(&mut self.kept[position], element, shape),
        }
    }

    /// Fills in the resident results that the code has left on the host.
    pub(crate) fn settle(&mut self, empty: &Tensor) -> Result<()> {
        for (destination, kept) in self.destinations.iter_mut().zip(&mut *self.kept) {
            if let Destination::Resident(slot @ None) = destination {
                *slot = Some(match &mut self.gpu {
                    Some(gpu) => gpu.keep(self.executable, kept)?,
                    None => mem::replace(kept, empty.clone()).into(),
                });
            }
        }
        Ok(())
    }

    /// The array on the device that an address on the host stands for, if any.
    pub(crate) fn behind(&self, address: usize) -> Option<u64> {
        self.proxies.iter().find(|proxy| proxy.0 == address).map(|proxy| proxy.1)
    }
}

/// An address that stands for an array on a device, and for nothing else while that lives.
pub(crate) fn proxy(allocation: &Allocation) -> usize {
    ptr::from_ref(allocation).addr()
}

/// The bytes of `tensor`, which is replaced unless it has this type.
#[inline]
pub(crate) fn resize<'t>(tensor: &'t mut Tensor, element: Element, shape: &[i64]) -> Result<&'t mut [u8]> {
    if tensor.element() != element || !tensor.shape().iter().eq(shape) {
        *tensor = Tensor::zeros(element, shape)?;
    }
    tensor.bytes_mut()
}

/// The address in an arena that has all of the program's words below it.
#[derive(Clone, Copy)]
pub(crate) struct Words(pub(crate) *mut u8);

impl Words {
    pub(crate) fn get(self, word: Word) -> usize {
        // SAFETY: the word is inside the arena, and aligned.
        unsafe { self.0.offset(word.offset() as isize).cast::<usize>().read() }
    }

    pub(crate) fn set(self, word: Word, value: usize) {
        // SAFETY: the word is inside the arena, and aligned.
        unsafe { self.0.offset(word.offset() as isize).cast::<usize>().write(value) }
    }

    #[inline]
    pub(crate) fn set_sizes(self, port: &Port, shape: &[i64]) {
        let dynamic = port.ty.shape().iter().zip(shape).filter(|(size, _)| size.is_dynamic());
        port.sizes.iter().zip(dynamic).for_each(|(&word, (_, &size))| self.set(word, size as usize));
    }

    pub(crate) fn shape(self, port: &Port) -> SmallVec<[i64; 8]> {
        let mut dynamic = port.sizes.iter().map(|&word| self.get(word) as i64);
        port.ty.shape().iter().map(|size| size.get().or_else(|| dynamic.next()).unwrap_or_default()).collect()
    }
}
