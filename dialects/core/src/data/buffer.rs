//! Memory, as the interpreter sees it. Every access is checked.

use std::cell::RefCell;
use std::rc::Rc;

use super::tensor::{check_index, checked_count, out_of_memory};
use super::{for_each_index, row_major_strides};
use crate::{Diagnostic, Element, Result, Scalar, Tensor};

/// Fresh memory holds this byte, so that reading it before it is written changes a result. It makes floats NaN.
const POISON: u8 = 0xFF;

/// A strided view of shared, mutable memory.
#[derive(Clone, Debug)]
pub struct Buffer {
    memory: Rc<RefCell<Vec<u8>>>,
    element: Element,
    first_byte: i64,
    shape: Vec<i64>,
    strides: Vec<i64>,
    /// Whether an index must be within the shape, and not only within the allocation.
    bounded: bool,
}

impl Buffer {
    /// A contiguous buffer with unspecified contents.
    pub fn allocate(element: Element, shape: &[i64]) -> Result<Self> {
        let bytes = checked_count(shape)? * element.bytes();
        let mut memory = Vec::new();
        memory.try_reserve_exact(bytes).map_err(|_| out_of_memory(bytes))?;
        memory.resize(bytes, POISON);
        let memory = Rc::new(RefCell::new(memory));
        Ok(Self {
            memory,
            element,
            first_byte: 0,
            shape: shape.to_vec(),
            strides: row_major_strides(shape),
            bounded: true,
        })
    }

    /// A new buffer that holds a tensor's elements.
    pub fn from_tensor(tensor: &Tensor) -> Result<Self> {
        let buffer = Self::allocate(tensor.element(), tensor.shape())?;
        for_each_index(tensor.shape(), |index| buffer.store(index, tensor.at(index)?))?;
        Ok(buffer)
    }

    /// A copy of the elements.
    pub fn to_tensor(&self) -> Result<Tensor> {
        Tensor::from_fn(self.element, &self.shape, |index| self.load(index))
    }

    /// Another view of the same memory, which starts `offset` bytes after this one.
    #[must_use]
    pub fn view(&self, element: Element, offset: i64, shape: Vec<i64>, strides: Vec<i64>) -> Self {
        Self {
            memory: self.memory.clone(),
            element,
            first_byte: self.first_byte.wrapping_add(offset),
            shape,
            strides,
            bounded: true,
        }
    }

    /// A row without bounds of its own, which starts `offset` elements after this buffer.
    #[must_use]
    pub fn address(&self, offset: i64) -> Self {
        let offset = offset.wrapping_mul(self.element.bytes() as i64);
        Self { bounded: false, ..self.view(self.element, offset, vec![0], vec![1]) }
    }

    /// The type of its elements.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The sizes of its dimensions.
    pub fn shape(&self) -> &[i64] {
        &self.shape
    }

    /// The distance in elements between neighbours along each dimension.
    pub fn strides(&self) -> &[i64] {
        &self.strides
    }

    /// The distance in bytes from the first element to the one at `index`.
    pub fn offset_of(&self, index: &[i64]) -> i64 {
        let elements = index.iter().zip(&self.strides).fold(0, |sum: i64, (i, s)| sum.wrapping_add(i.wrapping_mul(*s)));
        elements.wrapping_mul(self.element.bytes() as i64)
    }

    fn byte_at(&self, index: &[i64]) -> Result<usize> {
        if self.bounded {
            check_index(index, &self.shape)?;
        }
        usize::try_from(self.first_byte.wrapping_add(self.offset_of(index)))
            .ok()
            .filter(|byte| byte + self.element.bytes() <= self.memory.borrow().len())
            .ok_or_else(|| Diagnostic::new("index out of range: the access is outside its allocation"))
    }

    /// The element at an index.
    pub fn load(&self, index: &[i64]) -> Result<Scalar> {
        let byte = self.byte_at(index)?;
        Ok(Scalar::read(self.element, &self.memory.borrow()[byte..]))
    }

    /// Overwrites the element at an index.
    pub fn store(&self, index: &[i64], value: Scalar) -> Result<()> {
        let byte = self.byte_at(index)?;
        value.write(&mut self.memory.borrow_mut()[byte..]);
        Ok(())
    }
}
