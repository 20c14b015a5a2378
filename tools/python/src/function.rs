//! A compiled function, as a callable on arrays.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use smallvec::SmallVec;
use terrace::{Caller, DeviceMemory, DeviceTensor, Error, Executable, View};

use crate::arrays::{Borrowed, into_array};
use crate::device_array::DeviceArray;
use crate::errors::{InputError, raise};
use crate::parameter::Parameter;
use crate::{dlpack, interrupt};

type Few<T> = SmallVec<[T; 8]>;

#[pyclass(frozen, weakref, module = "terrace")]
pub(crate) struct Function {
    executable: Executable,
    /// That of the GPU on which it runs.
    memory: Option<DeviceMemory>,
    /// A call takes one, or makes one, and puts it back. Only a thread that has the GIL holds the lock, so a fork
    /// never finds it taken.
    idle: Mutex<Vec<Caller>>,
    /// A callable that compiles the same function again, which is what a pickle holds.
    recipe: Py<PyAny>,
}

/// An argument, for as long as a call needs it.
enum Passed<'py> {
    OnHost(Borrowed<'py>),
    Resident(DeviceTensor),
}

impl Passed<'_> {
    fn view(&self) -> PyResult<View<'_>> {
        match self {
            Self::OnHost(array) => array.view(),
            Self::Resident(tensor) => Ok(tensor.view()),
        }
    }
}

impl Function {
    pub(crate) fn new(executable: Executable, memory: Option<DeviceMemory>, recipe: Py<PyAny>) -> Self {
        Self { executable, memory, idle: Mutex::default(), recipe }
    }

    pub(crate) fn executable(&self) -> &Executable {
        &self.executable
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Caller>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The arguments in order, with those that were passed by name after the others.
    fn bind<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Few<Bound<'py, PyAny>>> {
        let signature = self.executable.signature();
        let (parameters, mut objects) = (signature.arguments(), Few::from_iter(args));
        let Some(kwargs) = kwargs.filter(|kwargs| !kwargs.is_empty()) else {
            let (name, expected, given) = (signature.name(), parameters.len(), objects.len());
            let miscount = || InputError::new_err(format!("@{name} takes {expected} arguments, but was given {given}"));
            return if expected == given { Ok(objects) } else { Err(miscount()) };
        };
        for key in kwargs.keys() {
            let name = key.extract::<&str>()?;
            let problem = match parameters.iter().position(|parameter| parameter.name() == Some(name)) {
                Some(position) if position >= args.len() => continue,
                Some(position) => format!("{} was given twice", signature.describe_argument(position)),
                None => format!("@{} has no argument `{name}`", signature.name()),
            };
            return Err(InputError::new_err(problem));
        }
        for (position, parameter) in parameters.iter().enumerate().skip(args.len()) {
            let missing = || InputError::new_err(format!("{} is missing", signature.describe_argument(position)));
            objects.push(parameter.name().map_or(Ok(None), |name| kwargs.get_item(name))?.ok_or_else(missing)?);
        }
        Ok(objects)
    }

    /// An argument where it lies, if that is on the host or on this function's GPU, and otherwise a copy on the host.
    fn pass<'py>(&self, position: usize, object: Bound<'py, PyAny>) -> PyResult<Passed<'py>> {
        let signature = self.executable.signature();
        let element = signature.arguments()[position].ty().element();
        let subject = || signature.describe_argument(position);
        if let Ok(array) = object.cast_exact::<DeviceArray>()
            && array.get().0.view().element() == element
        {
            return Ok(Passed::Resident(array.get().0.clone()));
        }
        match &self.memory {
            Some(memory) if dlpack::lies_in(&object, memory) => {
                dlpack::import(&object, memory, Some(element), subject).map(Passed::Resident)
            }
            _ => Borrowed::new(object, element, subject).map(Passed::OnHost),
        }
    }

    fn call<T: Send>(
        &self,
        args: &Bound<'_, PyTuple>,
        kwargs: Option<&Bound<'_, PyDict>>,
        call: impl FnOnce(&mut Caller, &[View]) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let py = args.py();
        let objects = self.bind(args, kwargs)?.into_iter().enumerate();
        let passed = objects.map(|(position, object)| self.pass(position, object)).collect::<PyResult<Few<_>>>()?;
        let views = passed.iter().map(Passed::view).collect::<PyResult<Few<_>>>()?;

        let idle = self.idle().pop();
        let mut caller = idle.map_or_else(|| self.executable.caller(), Ok).map_err(|error| raise(py, &error))?;
        if self.executable.can_be_cancelled() {
            caller.cancel_by(interrupt::watch(py)?);
        }
        let outcome = py.detach(|| call(&mut caller, &views));
        self.idle().push(caller);
        outcome.map_err(|error| raise(py, &error))
    }

    fn call_to_host<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Few<Bound<'py, PyAny>>> {
        self.call(args, kwargs, Caller::call_views)?.into_iter().map(|result| into_array(args.py(), result)).collect()
    }
}

fn one_or_tuple<'py>(py: Python<'py>, mut results: Few<Bound<'py, PyAny>>) -> PyResult<Bound<'py, PyAny>> {
    if results.len() == 1 { Ok(results.remove(0)) } else { PyTuple::new(py, results).map(Bound::into_any) }
}

#[pymethods]
impl Function {
    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        one_or_tuple(args.py(), self.call_to_host(args, kwargs)?)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn on_device<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let results = self.call(args, kwargs, Caller::call_on_device)?.into_iter();
        let arrays = results.map(|result| Bound::new(args.py(), DeviceArray(result)).map(Bound::into_any));
        one_or_tuple(args.py(), arrays.collect::<PyResult<_>>()?)
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn run<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(args.py(), self.call_to_host(args, kwargs)?)
    }

    #[getter]
    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Parameter::tuple(py, self.executable.signature().arguments())
    }

    #[getter]
    fn results<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        Parameter::tuple(py, self.executable.signature().results())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (&Py<PyAny>, Bound<'py, PyTuple>) {
        (&self.recipe, PyTuple::empty(py))
    }

    fn __repr__(&self) -> String {
        format!("<terrace.Function {}>", self.executable.signature())
    }
}
