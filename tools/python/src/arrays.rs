//! NumPy's arrays as Terrace's, and back, without copies.
#![allow(unsafe_code)]

use std::{ptr, slice};

use numpy::npyffi::{self, NPY_ARRAY_WRITEABLE, NpyTypes, npy_intp};
use numpy::{PY_ARRAY_API, PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use smallvec::SmallVec;
use terrace::{Diagnostic, Element, Error, Tensor, View};

use crate::errors::raise;

/// NumPy's type for an element.
pub(crate) fn dtype(py: Python<'_>, element: Element) -> PyResult<&Bound<'_, PyArrayDescr>> {
    static DTYPES: [PyOnceLock<Py<PyArrayDescr>>; Element::ALL.len()] = [const { PyOnceLock::new() }; _];
    let dtype = DTYPES[element as usize].get_or_try_init(py, || {
        py.import("terrace._arrays")?.call_method1("dtype_of", (element.name(),))?.extract().map_err(PyErr::from)
    })?;
    Ok(dtype.bind(py))
}

/// The element that one of NumPy's types stands for, in either byte order.
pub(crate) fn element_of(dtype: &Bound<'_, PyArrayDescr>) -> PyResult<Element> {
    static ELEMENT_OF: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let name = ELEMENT_OF.import(dtype.py(), "terrace._arrays", "element_of")?.call1((dtype,))?;
    Ok(Element::from_name(name.extract()?).expect("`element_of` names an element"))
}

/// An aligned, row-major array of the right element type. The reference keeps NumPy from moving or freeing its data.
pub(crate) struct Borrowed<'py> {
    array: Bound<'py, PyUntypedArray>,
    element: Element,
    /// A copy, because another thread may assign to the array's.
    shape: SmallVec<[i64; 4]>,
}

impl<'py> Borrowed<'py> {
    /// The object itself if it is such an array, or else a conversion. An error calls it `subject()`.
    pub(crate) fn new(object: Bound<'py, PyAny>, element: Element, subject: impl FnOnce() -> String) -> PyResult<Self> {
        static CONVERT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let dtype = dtype(object.py(), element)?;
        if let Some(ready) = Self::as_it_is(&object, element, dtype) {
            return Ok(ready);
        }
        let converted = CONVERT.import(object.py(), "terrace._arrays", "convert")?.call1((object, dtype, subject()))?;
        Ok(Self::as_it_is(&converted, element, dtype).expect("`convert` gives an array that is ready"))
    }

    fn as_it_is(object: &Bound<'py, PyAny>, element: Element, dtype: &Bound<'py, PyArrayDescr>) -> Option<Self> {
        // A subclass, such as a masked array, may mean something else than its bytes.
        let array = object.cast_exact::<PyUntypedArray>().ok()?;
        if !(array.is_c_contiguous() && array.is_aligned() && array.dtype().is_equiv_to(dtype)) {
            return None;
        }
        let ready = Self { array: array.clone(), element, shape: array.shape().iter().map(|&n| n as i64).collect() };
        // A view of other data may hold any byte.
        (element != Element::I1 || ready.bytes().iter().fold(0, |bits, byte| bits | byte) <= 1).then_some(ready)
    }

    fn bytes(&self) -> &[u8] {
        match self.shape.iter().product::<i64>() as usize * self.element.bytes() {
            0 => bytes_of_nothing(),
            // SAFETY: the array is contiguous and alive. That no other thread writes to it is the user's duty, as it
            // is wherever NumPy releases the GIL.
            length => unsafe { slice::from_raw_parts((*self.array.as_array_ptr()).fields.data.cast(), length) },
        }
    }

    pub(crate) fn view(&self) -> PyResult<View<'_>> {
        View::from_bytes(self.element, &self.shape, self.bytes())
            .map_err(|error| raise(self.array.py(), &Error::Input(error)))
    }

    pub(crate) fn to_tensor(&self) -> PyResult<Tensor> {
        self.view()?.to_tensor().map_err(out_of_memory)
    }
}

fn out_of_memory(error: Diagnostic) -> PyErr {
    PyMemoryError::new_err(error.message().to_owned())
}

/// No bytes, at an address that suits any element. NumPy promises nothing about that of an empty array.
fn bytes_of_nothing() -> &'static [u8] {
    #[repr(align(8))]
    struct Aligned([u8; 0]);
    &Aligned([]).0
}

/// Keeps the memory of an array alive.
#[pyclass(frozen, module = "terrace._native")]
struct Storage(#[expect(dead_code)] Tensor);

/// An array that owns a tensor's memory.
pub(crate) fn into_array(py: Python<'_>, mut tensor: Tensor) -> PyResult<Bound<'_, PyAny>> {
    let dtype = dtype(py, tensor.element())?.clone();
    let mut shape: SmallVec<[npy_intp; 4]> = tensor.shape().iter().map(|&size| size as npy_intp).collect();
    let data = tensor.bytes_mut().map_err(out_of_memory)?.as_mut_ptr();
    let storage = Bound::new(py, Storage(tensor))?;
    // SAFETY: the data has this type and shape. Nothing else refers to it, and it stays where it is for as long as
    // the array holds its base. Each of the two calls takes over the reference that it is given.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            dtype.into_dtype_ptr(),
            shape.len() as _,
            shape.as_mut_ptr(),
            ptr::null_mut(),
            data.cast(),
            NPY_ARRAY_WRITEABLE,
            ptr::null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), storage.into_ptr()) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}
