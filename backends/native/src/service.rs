//! The functions through which generated code reaches its caller and its device.
#![allow(unsafe_code)]

use std::{ptr, slice};

use serde::{Deserialize, Serialize};
use terrace_core::{Diagnostic, Result, Tensor};
use terrace_dialects::host::check_results;

use crate::View;
use crate::call::Call;
use crate::gpu::Gpu;
use crate::program::MemRef;

/// An `extern "C"` function that takes [`Word::CALL`](crate::Word::CALL) and then 64-bit words. It returns zero if it has
/// failed, and the code must then fail too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Service {
    /// `(site, bytes) -> address`, as [`terrace_runtime::allocate`] but on the device.
    Allocate,
    /// `(site, bytes, source, kept) -> address`, as [`terrace_runtime::reallocate`] but on the device.
    Reallocate,
    /// `(source, target, bytes)`.
    Upload,
    /// `(source, target, bytes)`.
    Download,
    /// `(kernel, blocks, parameters, count)`. It fills in the first of the [parameters](crate::Launch::parameters).
    Launch,
    /// `(site, words)`. The words are the address and the dynamic sizes of each argument, and then room for the same of
    /// each result. If there is a device, all the addresses are there.
    Invoke,
    /// `(kernel, ends)`.
    Probe,
}

impl Service {
    pub(crate) fn address(self) -> *const u8 {
        match self {
            Self::Allocate => allocate as *const u8,
            Self::Reallocate => reallocate as *const u8,
            Self::Upload => upload as *const u8,
            Self::Download => download as *const u8,
            Self::Launch => launch as *const u8,
            Self::Invoke => invoke as *const u8,
            Self::Probe => probe as *const u8,
        }
    }
}

/// Does some work for the code, and keeps the reason if that fails.
fn serve(call: &mut Call, work: impl FnOnce(&mut Call) -> Result<u64>) -> u64 {
    work(call).unwrap_or_else(|reason| {
        call.failure = Some(reason);
        0
    })
}

fn on_gpu(call: &mut Call, work: impl FnOnce(&mut Gpu) -> Result<u64>) -> u64 {
    serve(call, |call| work(call.gpu.as_mut().ok_or_else(|| Diagnostic::new("the program has no device"))?))
}

/// See [`Binding::Provider`](crate::Binding::Provider).
pub(crate) extern "C" fn provide_result(call: &mut Call, position: usize) -> u64 {
    let shape = call.words.shape(&call.executable.frame().results[position]);
    serve(call, |call| call.result_address(position, &shape).map(|address| address as u64))
}

extern "C" fn allocate(call: &mut Call, site: usize, bytes: usize) -> u64 {
    on_gpu(call, |gpu| gpu.allocate(site, bytes))
}

extern "C" fn reallocate(call: &mut Call, site: usize, bytes: usize, source: u64, kept: usize) -> u64 {
    on_gpu(call, |gpu| gpu.reallocate(site, bytes, source, kept))
}

unsafe extern "C" fn upload(call: &mut Call, source: *const u8, target: u64, bytes: usize) -> u64 {
    let resident = call.behind(source.addr());
    on_gpu(call, |gpu| match resident {
        Some(source) => gpu.copy(source, target, bytes).map(|()| 1),
        // SAFETY: the code passes a buffer of its own, of this size.
        None => gpu.upload(unsafe { slice::from_raw_parts(source, bytes) }, target).map(|()| 1),
    })
}

unsafe extern "C" fn download(call: &mut Call, source: u64, target: *mut u8, bytes: usize) -> u64 {
    let resident = call.behind(target.addr());
    on_gpu(call, |gpu| match resident {
        Some(target) => gpu.copy(source, target, bytes).map(|()| 1),
        // SAFETY: the code passes a buffer that it may write, of this size.
        None => gpu.download(source, unsafe { slice::from_raw_parts_mut(target, bytes) }).map(|()| 1),
    })
}

unsafe extern "C" fn launch(call: &mut Call, kernel: usize, blocks: i64, parameters: *mut u64, count: usize) -> u64 {
    // SAFETY: the code passes an array on its stack, of this length.
    let parameters = unsafe { slice::from_raw_parts_mut(parameters, count) };
    on_gpu(call, |gpu| gpu.launch(kernel, blocks, parameters).map(|()| 1))
}

extern "C" fn probe(call: &mut Call, kernel: usize, ends: u64) -> u64 {
    serve(call, |call| {
        call.gpu.iter_mut().try_for_each(|gpu| gpu.wait())?;
        call.host.iter_mut().for_each(|host| host.probe(kernel, ends != 0));
        Ok(1)
    })
}

unsafe extern "C" fn invoke(call: &mut Call, site: usize, words: *mut u64) -> u64 {
    let declared = &call.executable.frame().host_calls[site];
    let word_count = |ty: &MemRef| 1 + ty.0.shape().iter().filter(|size| size.is_dynamic()).count();
    let count = declared.arguments.iter().chain(&declared.results).map(word_count).sum();
    // SAFETY: the code passes an array on its stack, of this length.
    let mut words = unsafe { slice::from_raw_parts_mut(words, count) }.iter_mut();
    serve(call, |call| {
        let mut next = || words.next().expect("they were counted");
        let mut arguments = Vec::with_capacity(declared.arguments.len());
        for MemRef(ty) in &declared.arguments {
            let address = *next();
            let shape: Vec<_> = ty.shape().iter().map(|size| size.get().unwrap_or_else(|| *next() as i64)).collect();
            let mut argument = Tensor::zeros(ty.element(), &shape)?;
            let (target, source) = (argument.bytes_mut()?, ptr::with_exposed_provenance(address as usize));
            match &mut call.gpu {
                Some(gpu) => gpu.download(address, target)?,
                // SAFETY: the code passes a contiguous buffer of this shape.
                None => unsafe { ptr::copy_nonoverlapping(source, target.as_mut_ptr(), target.len()) },
            }
            arguments.push(argument);
        }

        let host = call.host.as_mut().ok_or_else(|| Diagnostic::new("the call has no host to turn to"))?;
        let results = &mut call.host_results[site];
        *results = host.invoke(&declared.function, &arguments)?;
        drop(arguments);
        check_results(&Vec::from_iter(declared.results.iter().map(|ty| ty.0)), results)?;
        for (position, (result, MemRef(ty))) in results.iter_mut().zip(&declared.results).enumerate() {
            let (element, shape) = (result.element(), result.shape().to_vec());
            let bytes = result.bytes_mut()?;
            View::from_bytes(element, &shape, bytes)?;
            *next() = match &mut call.gpu {
                Some(gpu) => gpu.receive((site, position), bytes)?,
                None => bytes.as_mut_ptr().expose_provenance() as u64,
            };
            let dynamic = ty.shape().iter().zip(shape).filter(|(size, _)| size.is_dynamic());
            dynamic.for_each(|(_, size)| *next() = size as u64);
        }
        Ok(1)
    })
}
