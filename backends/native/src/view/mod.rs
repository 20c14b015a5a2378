//! Arrays that a call borrows.

#[cfg(feature = "ndarray")]
mod ndarrays;

use std::fmt;

use bytemuck::Pod;
use terrace_core::{Diagnostic, Element, Number, Result, Tensor, Type, ensure};
use terrace_runtime::call::ArrayType;

use crate::device_tensor::Allocation;
use crate::{DeviceTensor, diagnostic, runtime_element};

/// An argument that a call reads where it lies: a [`Tensor`], a [`DeviceTensor`], an `ndarray` array or some bytes.
///
/// Only an array whose elements are not in row-major order is copied, into room that the caller keeps for that.
#[derive(Clone, Copy)]
pub struct View<'a> {
    element: Element,
    shape: &'a [i64],
    pub(crate) contents: Contents<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Contents<'a> {
    RowMajor(&'a [u8]),
    Scattered(&'a dyn Gather),
    OnDevice(&'a Allocation),
}

/// Elements that must be copied to lie in row-major order.
pub(crate) trait Gather: Sync {
    fn gather(&self, target: &mut [u8]);
}

impl<'a> View<'a> {
    /// Some numbers in row-major order. Fails unless the shape has as many.
    pub fn new<T: Number>(shape: &'a [i64], numbers: &'a [T]) -> Result<Self> {
        Self::from_bytes(T::ELEMENT, shape, bytemuck::cast_slice(numbers))
    }

    /// The little-endian, row-major bytes of an array. Fails unless they are as many as the shape needs and aligned to
    /// an element, and each `i1` is 0 or 1.
    pub fn from_bytes(element: Element, shape: &'a [i64], bytes: &'a [u8]) -> Result<Self> {
        check_layout(element, shape, bytes)?;
        runtime_element(element).check_values(bytes).map_err(diagnostic)?;
        Ok(Self { element, shape, contents: Contents::RowMajor(bytes) })
    }

    pub(crate) fn on_device(allocation: &'a Allocation) -> Self {
        Self { element: allocation.element, shape: &allocation.shape, contents: Contents::OnDevice(allocation) }
    }

    /// The type of its elements.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The sizes of its dimensions.
    pub fn shape(&self) -> &'a [i64] {
        self.shape
    }

    /// Its type, as a tensor.
    pub fn ty(&self) -> Type {
        Type::tensor(self.shape.iter().copied(), self.element)
    }

    /// A copy on the host.
    pub fn to_tensor(&self) -> Result<Tensor> {
        let mut tensor = Tensor::zeros(self.element, self.shape)?;
        self.copy_to(tensor.bytes_mut()?).map(|()| tensor)
    }

    /// Writes the elements to as many bytes as they take.
    pub(crate) fn copy_to(&self, target: &mut [u8]) -> Result<()> {
        match self.contents {
            Contents::RowMajor(bytes) => target.copy_from_slice(bytes),
            Contents::Scattered(elements) => elements.gather(target),
            Contents::OnDevice(allocation) => allocation.download(target)?,
        }
        Ok(())
    }
}

impl<'a> From<&'a Tensor> for View<'a> {
    #[inline]
    fn from(tensor: &'a Tensor) -> Self {
        let contents = tensor.bytes().map_or(Contents::Scattered(tensor), Contents::RowMajor);
        Self { element: tensor.element(), shape: tensor.shape(), contents }
    }
}

impl<'a> From<&'a DeviceTensor> for View<'a> {
    fn from(tensor: &'a DeviceTensor) -> Self {
        tensor.view()
    }
}

impl<'a, 'b: 'a> From<&'a View<'b>> for View<'a> {
    #[inline]
    fn from(view: &'a View<'b>) -> Self {
        *view
    }
}

/// Only a splat has no bytes to borrow.
impl Gather for Tensor {
    fn gather(&self, target: &mut [u8]) {
        let (splat, width) = (self.get(0).bits().to_le_bytes(), self.element().bytes());
        target.chunks_exact_mut(width).for_each(|element| element.copy_from_slice(&splat[..width]));
    }
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View({})", self.ty())
    }
}

/// Memory that a call writes a result to, in row-major order.
pub struct ViewMut<'a> {
    element: Element,
    shape: smallvec::SmallVec<[i64; 4]>,
    bytes: &'a mut [u8],
    /// Whether it takes the shape of any result that it has room for.
    is_flexible: bool,
}

impl<'a> ViewMut<'a> {
    /// Room for numbers. Fails unless the shape has as many.
    pub fn new<T: Number + Pod>(shape: &[i64], numbers: &'a mut [T]) -> Result<Self> {
        Self::from_bytes(T::ELEMENT, shape, bytemuck::cast_slice_mut(numbers))
    }

    /// Room for the bytes of an array. Fails unless they are as many as the shape needs, and aligned to an element.
    pub fn from_bytes(element: Element, shape: &[i64], bytes: &'a mut [u8]) -> Result<Self> {
        check_layout(element, shape, bytes).map(|()| Self { element, shape: shape.into(), bytes, is_flexible: false })
    }

    /// Room for a result whose size is not known yet. A call writes it to the first of the bytes and sets the
    /// [shape](Self::shape), or fails if they are too few. Fails unless they are aligned to an element.
    #[doc(hidden)]
    pub fn flexible(element: Element, bytes: &'a mut [u8]) -> Result<Self> {
        let count = bytes.len() / element.bytes();
        let view = Self::from_bytes(element, &[count as i64], &mut bytes[..count * element.bytes()])?;
        Ok(Self { is_flexible: true, ..view })
    }

    /// The sizes of its dimensions.
    pub fn shape(&self) -> &[i64] {
        &self.shape
    }

    /// Whether it could take a result of this type.
    #[inline]
    #[doc(hidden)]
    pub fn fits(&self, ty: &ArrayType) -> bool {
        let element = runtime_element(self.element);
        if self.is_flexible { element == ty.element } else { ty.admits(element, &self.shape) }
    }

    /// Its type, as a tensor.
    pub fn ty(&self) -> Type {
        Type::tensor(self.shape.iter().copied(), self.element)
    }

    /// Overwrites it with an array of the same type.
    #[doc(hidden)]
    pub fn assign(&mut self, source: View) -> Result<()> {
        source.copy_to(self.bytes_for(source.element, source.shape)?)
    }

    pub(crate) fn bytes_for(&mut self, element: Element, shape: &[i64]) -> Result<&mut [u8]> {
        if self.is_flexible && element == self.element {
            let (needed, room) = (byte_count(element, shape)?, self.bytes.len());
            ensure!(needed <= room, "a result needs {needed} bytes, but the buffer for it has {room}");
            self.shape = shape.into();
            return Ok(&mut self.bytes[..needed]);
        }
        if (element, shape) == (self.element, &self.shape[..]) {
            return Ok(self.bytes);
        }
        let actual = Type::tensor(shape.iter().copied(), element);
        Err(Diagnostic::new(format!("a result is {actual}, but the buffer for it is {}", self.ty())))
    }
}

/// Fails if the tensor must be expanded or unshared first, and there is no memory for that.
impl<'a> TryFrom<&'a mut Tensor> for ViewMut<'a> {
    type Error = Diagnostic;

    fn try_from(tensor: &'a mut Tensor) -> Result<Self> {
        Ok(Self {
            element: tensor.element(),
            shape: tensor.shape().into(),
            bytes: tensor.bytes_mut()?,
            is_flexible: false,
        })
    }
}

impl fmt::Debug for ViewMut<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ViewMut({})", self.ty())
    }
}

/// How many bytes an array takes. Fails if a size is negative, or the sizes that are not zero multiply to too much.
pub(crate) fn byte_count(element: Element, shape: &[i64]) -> Result<usize> {
    let bytes = runtime_element(element).array_bytes(shape);
    bytes.ok_or_else(|| Diagnostic::new(format!("the shape {shape:?} has a negative size or too many elements")))
}

fn check_layout(element: Element, shape: &[i64], bytes: &[u8]) -> Result<()> {
    let needed = byte_count(element, shape)?;
    ensure!(bytes.len() == needed, "the data has {} bytes, but its shape needs {needed}", bytes.len());
    let is_aligned = bytes.is_empty() || bytes.as_ptr().addr().is_multiple_of(element.part().bytes());
    ensure!(is_aligned, "the data is not aligned to the size of {}", element.part());
    Ok(())
}
