//! The PJRT plugin, with Python as its embedder.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use terrace::{Cancellation, Executable, HostError};

use crate::builder::objects::Module;
use crate::compile::open_device;
use crate::function::Function;
use crate::interrupt;

struct Embedder;

impl terrace_pjrt::Embedder for Embedder {
    fn compile(
        &self,
        module: terrace::Module,
        options: Option<&str>,
        callbacks: Option<&str>,
    ) -> Result<Executable, HostError> {
        Python::attach(|py| {
            let compile = || -> PyResult<_> {
                let arguments = (Module(module), options, callbacks);
                let function = py.import("terrace._jax.programs")?.call_method1("compile", arguments)?;
                Ok(function.cast_into::<Function>()?.get().executable().clone())
            };
            compile().map_err(|error| error.value(py).to_string().into())
        })
    }

    fn cancellation(&self) -> &Cancellation {
        interrupt::watch_from_outside()
    }
}

/// The plugin's table of functions, as JAX takes it.
#[pyfunction]
pub(crate) fn pjrt_api(py: Python<'_>) -> PyResult<Bound<'_, PyCapsule>> {
    let table = NonNull::new(terrace_pjrt::api(&Embedder).cast_mut()).expect("it is the address of a static");
    // SAFETY: the table lasts for the process, and is what a capsule of this name holds.
    unsafe { PyCapsule::new_with_pointer(py, table, c"pjrt_c_api") }
}

/// Makes a backend's GPU the plugin's device, if the backend runs on one.
#[pyfunction]
pub(crate) fn offer_device(py: Python<'_>, backend: &str, device: usize) -> PyResult<()> {
    open_device(py, backend, device)?.into_iter().for_each(terrace_pjrt::offer_gpu);
    Ok(())
}
