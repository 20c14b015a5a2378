//! [DLPack](https://dmlc.github.io/dlpack/latest/python_spec.html), by which libraries lend each other arrays on a GPU.
//!
//! Both directions use the form without a version, which every library gives and takes.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::slice;

use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{ffi, intern};
use terrace::{DeviceId, DeviceMemory, DeviceTensor, Element};

use crate::arrays::dtype;
use crate::errors::{InputError, raise_at_run};

/// The name of a capsule, before and after its consumer has taken over the duty to delete the array.
const UNUSED: &CStr = c"dltensor";
const USED: &CStr = c"used_dltensor";

/// `DLDevice`, as Python has it: the kind and the number.
pub(crate) type Place = (i32, i32);

pub(crate) const HOST: Place = (1, 0);

/// A simulated GPU has the kind that is set aside for experiments, so that no other library follows its addresses.
pub(crate) fn place(device: DeviceId) -> Place {
    const CUDA: i32 = 2;
    const EXTENSION: i32 = 12;
    (if device.backend() == "cuda" { CUDA } else { EXTENSION }, device.number() as i32)
}

/// `DLDataType`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl DataType {
    fn of(element: Element) -> Self {
        let code = match element {
            Element::I1 => 6,
            Element::BF16 => 4,
            _ if element.is_complex() => 5,
            _ if element.is_float() => 2,
            _ => u8::from(element.is_unsigned()),
        };
        Self { code, bits: 8 * element.bytes() as u8, lanes: 1 }
    }

    /// An `index` has the type of an `i64`, and is never the answer.
    fn element(self) -> Option<Element> {
        Element::ALL.iter().copied().find(|&element| element != Element::Index && Self::of(element) == self)
    }
}

/// `DLManagedTensor`, with the fields of its `DLTensor` and of that one's `DLDevice`.
#[repr(C)]
struct Managed {
    data: u64,
    device_kind: i32,
    device_number: i32,
    rank: i32,
    data_type: DataType,
    shape: *const i64,
    /// In elements. An array without them is row-major.
    strides: *const i64,
    byte_offset: u64,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Managed)>,
}

/// An array of another library, which gets it back when this is dropped.
struct Loan(NonNull<Managed>);

// SAFETY: the description is only read, and DLPack lets any thread call a deleter, with or without the GIL.
unsafe impl Send for Loan {}
// SAFETY: as above.
unsafe impl Sync for Loan {}

impl Loan {
    /// Asks an object for its array, to be used on the stream of `memory`.
    fn take(object: &Bound<'_, PyAny>, memory: &DeviceMemory) -> PyResult<Self> {
        let (py, options) = (object.py(), PyDict::new(object.py()));
        options.set_item(intern!(py, "stream"), memory.stream())?;
        let capsule = object.call_method(intern!(py, "__dlpack__"), (), Some(&options))?;
        // SAFETY: both check that they are given a capsule, and the names last for ever.
        unsafe {
            let managed = NonNull::new(ffi::PyCapsule_GetPointer(capsule.as_ptr(), UNUSED.as_ptr()));
            let managed = managed.filter(|_| ffi::PyCapsule_SetName(capsule.as_ptr(), USED.as_ptr()) == 0);
            managed.map(|managed| Self(managed.cast())).ok_or_else(|| PyErr::fetch(py))
        }
    }

    fn managed(&self) -> &Managed {
        // SAFETY: it lives until its deleter is called.
        unsafe { self.0.as_ref() }
    }

    fn per_dimension(&self, numbers: *const i64) -> &[i64] {
        match usize::try_from(self.managed().rank) {
            // SAFETY: they are its sizes or its strides, of which there is one for each dimension.
            Ok(rank) if rank > 0 && !numbers.is_null() => unsafe { slice::from_raw_parts(numbers, rank) },
            _ => &[],
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(deleter) = self.managed().deleter {
            // SAFETY: it is called once, and nothing uses the array afterwards.
            unsafe { deleter(self.0.as_ptr()) }
        }
    }
}

fn row_major_strides(shape: &[i64]) -> Vec<i64> {
    (1..=shape.len()).map(|next| shape[next..].iter().copied().fold(1, i64::saturating_mul)).collect()
}

fn is_row_major(shape: &[i64], strides: &[i64]) -> bool {
    let mut dimensions = shape.iter().zip(strides).zip(row_major_strides(shape));
    shape.contains(&0) || dimensions.all(|((&size, &stride), dense)| size == 1 || stride == dense)
}

/// Whether an object says that it is an array in this memory.
pub(crate) fn lies_in(object: &Bound<'_, PyAny>, memory: &DeviceMemory) -> bool {
    let Ok(Some(method)) = object.getattr_opt(intern!(object.py(), "__dlpack_device__")) else { return false };
    method.call0().and_then(|answer| answer.extract::<Place>()).is_ok_and(|found| found == place(memory.id()))
}

/// The array of an object that [lies in](lies_in) this memory, without a copy. Errors call it `subject()`.
pub(crate) fn import(
    object: &Bound<'_, PyAny>,
    memory: &DeviceMemory,
    wanted: Option<Element>,
    subject: impl Fn() -> String,
) -> PyResult<DeviceTensor> {
    let (py, loan) = (object.py(), Loan::take(object, memory)?);
    let refusal = |problem: &str| InputError::new_err(format!("{} {problem}", subject()));
    let &Managed { data, device_kind, device_number, data_type, shape, strides, byte_offset, .. } = loan.managed();
    if (device_kind, device_number) != place(memory.id()) {
        return Err(refusal("is not on the device that it names"));
    }
    let given = data_type.element().ok_or_else(|| refusal("has elements that no tensor can hold"))?;
    let element = wanted.unwrap_or(given);
    if DataType::of(element) != data_type {
        let (wanted, given) = (dtype(py, element)?, dtype(py, given)?);
        return Err(refusal(&format!("must be an array of {wanted}, but was given one of {given}")));
    }
    let shape = loan.per_dimension(shape).to_vec();
    if !is_row_major(&shape, loan.per_dimension(strides)) {
        return Err(refusal("is on the GPU and is not row-major: make a contiguous copy of it first"));
    }
    // SAFETY: the producer vouches for its array until the loan ends, and has made the stream wait for it.
    let adopted = unsafe { memory.adopt(element, &shape, data.wrapping_add(byte_offset), loan) };
    adopted.map_err(|error| refusal(&format!("cannot be used: {}", error.message())))
}

/// An array that another library has been lent.
#[repr(C)]
struct Lent {
    /// It comes first, so that its address is that of the whole.
    managed: Managed,
    tensor: DeviceTensor,
    strides: Vec<i64>,
}

/// A capsule for an array on a GPU. `stream` is the consumer's, in the protocol's numbering.
pub(crate) fn export(py: Python<'_>, tensor: DeviceTensor, stream: Option<isize>) -> PyResult<Bound<'_, PyAny>> {
    // The protocol's numbers for the two default streams are the driver's handles for them.
    const LEGACY_DEFAULT: usize = 1;
    let stream = match stream {
        None => Some(LEGACY_DEFAULT),
        Some(-1) => None,
        Some(handle @ 1..) => Some(handle.cast_unsigned()),
        Some(other) => return Err(PyBufferError::new_err(format!("{other} is not a stream"))),
    };
    // SAFETY: the protocol has the consumer vouch for its stream, and for what it does with the array.
    let data = unsafe { tensor.share(stream) }.map_err(|error| raise_at_run(py, error))?;
    let (view, (device_kind, device_number)) = (tensor.view(), tensor.device().map_or(HOST, place));
    // The shape and the strides lie on the heap, where they stay when their owners move.
    let strides = row_major_strides(view.shape());
    let managed = Managed {
        data,
        device_kind,
        device_number,
        rank: view.shape().len() as i32,
        data_type: DataType::of(view.element()),
        shape: view.shape().as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
        context: ptr::null_mut(),
        deleter: Some(delete),
    };
    let lent = Box::into_raw(Box::new(Lent { managed, tensor, strides }));
    // SAFETY: the capsule takes over the box, unless it cannot be made.
    unsafe {
        let capsule = ffi::PyCapsule_New(lent.cast(), UNUSED.as_ptr(), Some(delete_if_unused));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| delete(lent.cast()))
    }
}

unsafe extern "C" fn delete(managed: *mut Managed) {
    // SAFETY: `export` has made it, and it is deleted once.
    drop(unsafe { Box::from_raw(managed.cast::<Lent>()) });
}

unsafe extern "C" fn delete_if_unused(capsule: *mut ffi::PyObject) {
    // SAFETY: it is a capsule of `export`, which still owns its array if no consumer has renamed it.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, UNUSED.as_ptr()) != 0 {
            delete(ffi::PyCapsule_GetPointer(capsule, UNUSED.as_ptr()).cast());
        }
    }
}
