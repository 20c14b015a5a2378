//! Python functions as host functions.

use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyTuple};
use terrace::Tensor;

use crate::arrays::{Borrowed, element_of, into_array};

/// Calls a function with arrays of its own. It returns one array, a tuple or list of them, or `None`.
pub(crate) fn call(function: &Py<PyAny>, arguments: &[Tensor]) -> PyResult<Vec<Tensor>> {
    Python::attach(|py| {
        let arrays = arguments.iter().map(|tensor| into_array(py, tensor.clone())).collect::<PyResult<Vec<_>>>()?;
        let returned = function.bind(py).call1(PyTuple::new(py, arrays)?)?;
        if returned.is_instance_of::<PyTuple>() || returned.is_instance_of::<PyList>() {
            returned.try_iter()?.map(|item| to_tensor(item?)).collect()
        } else {
            Some(returned).filter(|it| !it.is_none()).into_iter().map(to_tensor).collect()
        }
    })
}

fn to_tensor(object: Bound<'_, PyAny>) -> PyResult<Tensor> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = AS_ARRAY.import(object.py(), "numpy", "asanyarray")?.call1((object,))?.cast_into::<PyUntypedArray>()?;
    let element = element_of(&array.dtype())?;
    Borrowed::new(array.into_any(), element, || "the result of a host function".to_owned())?.to_tensor()
}
