//! From a program and Python's options to a function.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use terrace::{Backend, Cache, Compiler, DeviceMemory, Error, Program, Remark, Source};

use crate::builder::objects::Module;
use crate::errors::raise;
use crate::function::Function;
use crate::host;

/// The dictionary that `terrace.compile` fills in.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Request {
    entry: Option<String>,
    grad: Vec<usize>,
    checkpoint: bool,
    host_functions: HashMap<String, Py<PyAny>>,
    trust_bundle: bool,
    backend: String,
    device: usize,
    threads: Option<NonZeroUsize>,
    strict_fp: bool,
    fast_math: bool,
    seed: u64,
    cache: Option<PathBuf>,
    remarks: Option<Py<PyAny>>,
}

impl Request {
    fn compiler(self) -> PyResult<Compiler> {
        let mut compiler = compiler_for(&self.backend, self.device)?
            .gradients(self.grad)
            .checkpoint(self.checkpoint)
            .seed(self.seed)
            .strict_fp(self.strict_fp)
            .fast_math(self.fast_math);
        if let Some(entry) = self.entry {
            compiler = compiler.entry(entry);
        }
        if let Some(threads) = self.threads {
            compiler = compiler.threads(threads);
        }
        if let Some(folder) = self.cache {
            compiler = compiler.cache(Some(Cache::shared().directory(folder)));
        }
        if let Some(listener) = self.remarks {
            compiler = compiler.remarks(move |remark| tell(&listener, remark));
        }
        for (name, function) in self.host_functions {
            compiler = compiler.host_function(name, move |arguments| Ok(host::call(&function, arguments)?));
        }
        Ok(compiler)
    }
}

fn compiler_for(name: &str, device: usize) -> PyResult<Compiler> {
    let Some(backend) = Backend::BUILTIN.into_iter().find(|backend| backend.name() == name) else {
        return Err(PyValueError::new_err(format!("there is no backend {name:?}")));
    };
    Ok(Compiler::default().backend(backend).device(device))
}

/// The memory of a backend's GPU, if it runs on one.
pub(crate) fn open_device(py: Python<'_>, backend: &str, device: usize) -> PyResult<Option<DeviceMemory>> {
    let compiler = compiler_for(backend, device)?;
    py.detach(|| compiler.open_device()).map_err(|error| raise(py, &error))
}

/// A listener cannot stop a compilation, so its exception is reported as one in a destructor is.
fn tell(listener: &Py<PyAny>, remark: &Remark) {
    Python::attach(|py| {
        if let Err(error) = listener.call1(py, (remark.to_string(),)) {
            error.write_unraisable(py, Some(listener.bind(py)));
        }
    });
}

/// The forms in which Python gives a program.
#[derive(FromPyObject)]
pub(crate) enum Input {
    Text(String),
    Bytes(PyBackedBytes),
    Path(PathBuf),
    Module(Py<Module>),
}

impl Input {
    fn into_program(self) -> Result<Program, Error> {
        match self {
            Self::Text(text) => Ok(Program::from(&Source::new("<string>", text))),
            Self::Bytes(bytes) => Program::from_bytes("<bytes>", bytes.to_vec()),
            Self::Path(path) => Program::open(path),
            Self::Module(module) => Ok(module.get().0.clone().into()),
        }
    }
}

#[pyfunction]
pub(crate) fn compile(py: Python<'_>, program: Input, request: Request, recipe: Py<PyAny>) -> PyResult<Function> {
    let trusts_bundle = request.trust_bundle;
    let compiler = request.compiler()?;
    let compiled = py.detach(|| {
        let program = match program.into_program()? {
            // SAFETY: whoever passes the option vouches for the bundle, as for any executable file.
            #[allow(unsafe_code)]
            Program::Bundle(bundle) if trusts_bundle => Program::Bundle(unsafe { bundle.trusted() }),
            program => program,
        };
        Ok((compiler.compile(program)?, compiler.open_device()?))
    });
    let (executable, memory) = compiled.map_err(|error| raise(py, &error))?;
    Ok(Function::new(executable, memory, recipe))
}
