//! What a compiled function takes and gives.

use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays;

#[pyclass(frozen, module = "terrace")]
pub(crate) struct Parameter(terrace::Parameter);

impl Parameter {
    pub(crate) fn tuple<'py>(py: Python<'py>, parameters: &[terrace::Parameter]) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, parameters.iter().cloned().map(Self))
    }
}

#[pymethods]
impl Parameter {
    #[getter]
    fn name(&self) -> Option<&str> {
        self.0.name()
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        arrays::dtype(py, self.0.ty().element()).cloned()
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.ty().shape().iter().map(|size| size.get()))
    }

    fn __repr__(&self) -> String {
        format!("<terrace.Parameter {}>", self.0)
    }
}
