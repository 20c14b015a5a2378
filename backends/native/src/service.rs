//! The functions through which generated code reaches its caller and its device.
#![allow(unsafe_code)]

use std::{ptr, slice};

use terrace_core::{Diagnostic, Result, Tensor};
use terrace_dialects::host::check_results;
use terrace_runtime::call::ArrayType;

use crate::Service;
use crate::call::{Call, CallState};
use crate::gpu::Gpu;
use crate::program::{diagnostic, ir_element, tensor_type};

/// The alignment of all storage that a kernel is given.
const ALIGNMENT: u64 = 16;

pub(crate) fn address(service: Service) -> *const u8 {
    match service {
        Service::Allocate => allocate as *const u8,
        Service::Reallocate => reallocate as *const u8,
        Service::Mirror => mirror as *const u8,
        Service::Upload => upload as *const u8,
        Service::Download => download as *const u8,
        Service::Launch => launch as *const u8,
        Service::Invoke => invoke as *const u8,
        Service::Probe => probe as *const u8,
    }
}

fn on_gpu(call: &mut Call, work: impl FnOnce(&mut Gpu) -> Result<u64>) -> u64 {
    call.serve(|call| work(call.embedder.gpu.as_mut().ok_or_else(|| Diagnostic::new("the program has no device"))?))
}

extern "C" fn allocate(call: &mut Call, site: usize, bytes: usize) -> u64 {
    on_gpu(call, |gpu| gpu.allocate(site, bytes))
}

extern "C" fn reallocate(call: &mut Call, site: usize, bytes: usize, source: u64, kept: usize) -> u64 {
    on_gpu(call, |gpu| gpu.reallocate(site, bytes, source, kept))
}

/// An array of another library may lack the alignment that kernels count on, and is then copied.
extern "C" fn mirror(call: &mut Call, site: usize, buffer: usize, bytes: usize) -> u64 {
    let resident = call.embedder.behind(buffer).filter(|address| bytes > 0 && address.is_multiple_of(ALIGNMENT));
    on_gpu(call, |gpu| resident.map_or_else(|| gpu.allocate(site, bytes), Ok))
}

unsafe extern "C" fn upload(call: &mut Call, source: *const u8, target: u64, bytes: usize) -> u64 {
    let resident = call.embedder.behind(source.addr());
    on_gpu(call, |gpu| match resident {
        Some(source) => gpu.copy(source, target, bytes).map(|()| 1),
        // SAFETY: the code passes a buffer of its own, of this size.
        None => gpu.upload(unsafe { slice::from_raw_parts(source, bytes) }, target).map(|()| 1),
    })
}

unsafe extern "C" fn download(call: &mut Call, source: u64, target: *mut u8, bytes: usize) -> u64 {
    let resident = call.embedder.behind(target.addr());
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
    call.serve(|call| {
        call.embedder.gpu.iter_mut().try_for_each(|gpu| gpu.wait())?;
        call.embedder.host.iter_mut().for_each(|host| host.probe(kernel, ends != 0));
        Ok(1)
    })
}

unsafe extern "C" fn invoke(call: &mut Call, site: usize, descriptors: *mut u64) -> u64 {
    let declared = &call.embedder.executable.frame().host_calls[site];
    let length = |types: &[ArrayType]| types.iter().map(|ty| 1 + ty.dynamic_dimensions().count()).sum::<usize>();
    let split = length(&declared.arguments);
    // SAFETY: the code passes an array on its stack, of this length.
    let descriptors = unsafe { slice::from_raw_parts_mut(descriptors, split + length(&declared.results)) };
    let (given, returned) = descriptors.split_at_mut(split);
    call.serve(|call| {
        let state = &mut call.embedder;
        state.gpu.iter_mut().try_for_each(|gpu| gpu.check_assertions())?;
        // SAFETY: the code passes contiguous buffers of these types.
        let arguments = unsafe { read_arguments(state, &declared.arguments, given) }?;
        let host = state.host.as_mut().ok_or_else(|| Diagnostic::new("the call has no host to turn to"))?;
        state.host_results[site] = host.invoke(&declared.function, &arguments)?;
        // A result that is a clone of an argument then needs no copy.
        drop(arguments);
        describe_results(state, site, &declared.results, returned).map(|()| 1)
    })
}

/// Copies the arguments of a host call.
///
/// # Safety
/// The descriptors are those of live buffers of these types.
unsafe fn read_arguments(state: &mut CallState, types: &[ArrayType], descriptors: &[u64]) -> Result<Vec<Tensor>> {
    let mut descriptors = descriptors.iter().copied();
    let mut arguments = Vec::with_capacity(types.len());
    for ty in types {
        let address = descriptors.next().expect("they were counted");
        let mut shape = ty.shape.clone();
        for (dimension, size) in ty.dynamic_dimensions().zip(&mut descriptors) {
            shape[dimension] = size as i64;
        }
        let target = arguments.push_mut(Tensor::zeros(ir_element(ty.element), &shape)?).bytes_mut()?;
        let source = ptr::with_exposed_provenance(address as usize);
        match &mut state.gpu {
            Some(gpu) => gpu.download(address, target)?,
            // SAFETY: the caller's promise.
            None => unsafe { ptr::copy_nonoverlapping(source, target.as_mut_ptr(), target.len()) },
        }
    }
    Ok(arguments)
}

/// Checks the results of the host call at a site, and tells the code where they lie.
fn describe_results(state: &mut CallState, site: usize, types: &[ArrayType], descriptors: &mut [u64]) -> Result<()> {
    let results = &mut state.host_results[site];
    check_results(&Vec::from_iter(types.iter().map(tensor_type)), results)?;
    let mut descriptors = descriptors.iter_mut();
    for (position, (result, ty)) in results.iter_mut().zip(types).enumerate() {
        let bytes = result.bytes_mut()?;
        ty.element.check_values(bytes).map_err(diagnostic)?;
        *descriptors.next().expect("they were counted") = match &mut state.gpu {
            Some(gpu) => gpu.receive((site, position), bytes)?,
            None => bytes.as_mut_ptr().expose_provenance() as u64,
        };
        for (dimension, size) in ty.dynamic_dimensions().zip(&mut descriptors) {
            *size = result.shape()[dimension] as u64;
        }
    }
    Ok(())
}
