//! Arrays that stay where a function runs.

use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use terrace::{DeviceMemory, DeviceTensor};

use crate::arrays::{Borrowed, dtype, element_of, into_array};
use crate::compile::open_device;
use crate::dlpack::{self, HOST, Place};
use crate::errors::{InputError, raise_at_run};

#[pyclass(frozen, module = "terrace")]
pub(crate) struct DeviceArray(pub(crate) DeviceTensor);

impl DeviceArray {
    fn to_numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        into_array(py, py.detach(|| self.0.to_tensor()).map_err(|error| raise_at_run(py, error))?)
    }
}

#[pymethods]
impl DeviceArray {
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.view().shape())
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        dtype(py, self.0.view().element()).cloned()
    }

    #[getter]
    fn device(&self) -> String {
        self.0.device().map_or_else(|| "cpu".to_owned(), |device| device.to_string())
    }

    fn block_until_ready<'py>(this: Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        let (py, tensor) = (this.py(), &this.get().0);
        py.detach(|| tensor.wait()).map_err(|error| raise_at_run(py, error))?;
        Ok(this)
    }

    /// NumPy converts the elements itself, if it has asked for others.
    #[pyo3(signature = (dtype = None, copy = None))]
    #[expect(unused_variables)]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(false) {
            return Err(PyValueError::new_err("a DeviceArray cannot become a NumPy array without a copy"));
        }
        self.to_numpy(py)
    }

    fn __dlpack_device__(&self) -> Place {
        self.0.device().map_or(HOST, dlpack::place)
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<Place>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let own = self.__dlpack_device__();
        match dl_device.unwrap_or(own) {
            HOST if copy == Some(false) => Err(PyBufferError::new_err("a DeviceArray reaches the host only as a copy")),
            HOST => {
                let options = PyDict::new(py);
                max_version.map_or(Ok(()), |version| options.set_item("max_version", version))?;
                self.to_numpy(py)?.call_method("__dlpack__", (), Some(&options))
            }
            wanted if wanted == own => {
                let tensor = if copy == Some(true) { self.0.duplicate() } else { Ok(self.0.clone()) };
                dlpack::export(py, tensor.map_err(|error| raise_at_run(py, error))?, stream)
            }
            wanted => Err(PyBufferError::new_err(format!("the array is on {}, not on {wanted:?}", self.device()))),
        }
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<terrace.DeviceArray {} {} on {}>", self.dtype(py)?, self.shape(py)?, self.device()))
    }
}

#[pyfunction]
pub(crate) fn to_device(array: Bound<'_, PyAny>, backend: &str, device: usize) -> PyResult<DeviceArray> {
    let (py, subject) = (array.py(), || "the array".to_owned());
    let memory = open_device(py, backend, device)?;
    if let Ok(own) = array.cast::<DeviceArray>()
        && own.get().0.device() == memory.as_ref().map(DeviceMemory::id)
    {
        return Ok(DeviceArray(own.get().0.clone()));
    }
    if let Some(memory) = memory.as_ref().filter(|memory| dlpack::lies_in(&array, memory)) {
        return dlpack::import(&array, memory, None, subject).map(DeviceArray);
    }
    let array = py.import("numpy")?.call_method1("asanyarray", (array,))?.cast_into::<PyUntypedArray>()?;
    let refusal = |_| InputError::new_err(format!("no tensor can hold an array of {}", array.dtype()));
    let element = element_of(&array.dtype()).map_err(refusal)?;
    let borrowed = Borrowed::new(array.into_any(), element, subject)?;
    let Some(memory) = memory else { return Ok(DeviceArray(borrowed.to_tensor()?.into())) };
    let view = borrowed.view()?;
    py.detach(|| memory.upload(view)).map(DeviceArray).map_err(|error| raise_at_run(py, error))
}
