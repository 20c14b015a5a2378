//! A compiled function, as a callable on arrays.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use smallvec::SmallVec;
use terrace::{Caller, Executable};

use crate::arrays::{Borrowed, into_array};
use crate::errors::{InputError, raise};
use crate::interrupt;
use crate::parameter::Parameter;

type Few<T> = SmallVec<[T; 8]>;

#[pyclass(frozen, weakref, module = "terrace")]
pub(crate) struct Function {
    executable: Executable,
    /// A call takes one, or makes one, and puts it back. Only a thread that has the GIL holds the lock, so a fork
    /// never finds it taken.
    idle: Mutex<Vec<Caller>>,
    /// A callable that compiles the same function again, which is what a pickle holds.
    recipe: Py<PyAny>,
}

impl Function {
    pub(crate) fn new(executable: Executable, recipe: Py<PyAny>) -> Self {
        Self { executable, idle: Mutex::default(), recipe }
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

    fn call<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Few<Bound<'py, PyAny>>> {
        let (py, signature) = (args.py(), self.executable.signature());
        let borrow = |(position, object)| {
            let parameter: &terrace::Parameter = &signature.arguments()[position];
            Borrowed::new(object, parameter.ty().element(), || signature.describe_argument(position))
        };
        let arrays = self.bind(args, kwargs)?.into_iter().enumerate().map(borrow).collect::<PyResult<Few<_>>>()?;
        let views = arrays.iter().map(Borrowed::view).collect::<PyResult<Few<_>>>()?;

        let idle = self.idle().pop();
        let mut caller = idle.map_or_else(|| self.executable.caller(), Ok).map_err(|error| raise(py, &error))?;
        if self.executable.can_be_cancelled() {
            caller.cancel_by(interrupt::watch(py)?);
        }
        let outcome = py.detach(|| caller.call_views(&views));
        self.idle().push(caller);
        outcome.map_err(|error| raise(py, &error))?.into_iter().map(|result| into_array(py, result)).collect()
    }
}

#[pymethods]
impl Function {
    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut results = self.call(args, kwargs)?;
        if results.len() == 1 { Ok(results.remove(0)) } else { PyTuple::new(args.py(), results).map(Bound::into_any) }
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn run<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(args.py(), self.call(args, kwargs)?)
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
