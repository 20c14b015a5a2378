//! Arrays of numbers, shared until they are written.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;

use super::{for_each_index, row_major_strides};
use crate::{Diagnostic, Element, Result, Scalar, Type};

/// Storage comes in cache lines, so that generated code can use it where it lies.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

struct Storage {
    shape: SmallVec<[i64; 4]>,
    count: usize,
    lines: Vec<Line>,
}

/// A row-major array of numbers, or the lanes of a vector. Clones share their data.
///
/// A *splat* stores one element that stands for all, so it is small whatever its shape.
#[derive(Clone)]
pub struct Tensor {
    storage: Arc<Storage>,
    element: Element,
    splat: bool,
    vector: bool,
}

impl Tensor {
    fn allocate(element: Element, shape: &[i64], splat: bool) -> Result<Self> {
        let count = checked_count(shape)?;
        let length = (if splat { 1 } else { count } * element.bytes()).div_ceil(size_of::<Line>());
        let mut lines = Vec::new();
        lines.try_reserve_exact(length).map_err(|_| out_of_memory(count * element.bytes()))?;
        lines.resize(length, Line::zeroed());
        let storage = Arc::new(Storage { shape: shape.into(), count, lines });
        Ok(Self { storage, element, splat: splat && count > 0, vector: false })
    }

    /// A tensor of zeros. Fails if a size is negative or the memory cannot be had.
    pub fn zeros(element: Element, shape: &[i64]) -> Result<Self> {
        Self::allocate(element, shape, false)
    }

    /// A tensor whose elements are all `value`.
    pub fn splat(value: Scalar, shape: &[i64]) -> Result<Self> {
        let mut tensor = Self::allocate(value.element(), shape, true)?;
        value.write(bytemuck::cast_slice_mut(&mut tensor.own_storage()?.lines));
        Ok(tensor)
    }

    /// A tensor from its elements in row-major order. Any that are missing are zero.
    pub fn from_elements(element: Element, shape: &[i64], elements: impl IntoIterator<Item = Scalar>) -> Result<Self> {
        let mut tensor = Self::zeros(element, shape)?;
        for (slot, value) in tensor.bytes_mut()?.chunks_exact_mut(element.bytes()).zip(elements) {
            debug_assert_eq!(value.element(), element);
            value.write(slot);
        }
        Ok(tensor)
    }

    /// A tensor from its element at each index.
    pub fn from_fn(element: Element, shape: &[i64], mut at: impl FnMut(&[i64]) -> Result<Scalar>) -> Result<Self> {
        let mut tensor = Self::zeros(element, shape)?;
        let mut slots = tensor.bytes_mut()?.chunks_exact_mut(element.bytes());
        for_each_index(shape, |index| at(index).map(|value| value.write(slots.next().expect("a slot per index"))))?;
        Ok(tensor)
    }

    /// A tensor from its little-endian, row-major bytes. An `i1` is true unless its byte is zero.
    pub fn from_bytes(element: Element, shape: &[i64], bytes: &[u8]) -> Result<Self> {
        let needed = checked_count(shape)? * element.bytes();
        if bytes.len() != needed {
            return Err(Diagnostic::new(format!("the data has {} bytes, but its shape needs {needed}", bytes.len())));
        }
        let mut tensor = Self::zeros(element, shape)?;
        let data = tensor.bytes_mut()?;
        data.copy_from_slice(bytes);
        if element == Element::I1 {
            data.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
        Ok(tensor)
    }

    /// The same numbers, as a vector if `ty` is a vector type and as a tensor otherwise.
    #[must_use]
    pub fn like(self, ty: Type) -> Self {
        Self { vector: ty.is_vector(), ..self }
    }

    /// The same elements in the same order under another shape, which must have as many.
    pub fn reshaped(&self, shape: &[i64]) -> Result<Self> {
        if checked_count(shape)? != self.count() {
            return Err(Diagnostic::new(format!("cannot reshape {:?} to {shape:?}", self.shape())));
        }
        let mut reshaped = self.clone();
        reshaped.own_storage()?.shape = shape.into();
        Ok(reshaped)
    }

    /// The same bytes as elements of another type, in a shape that takes as many. Only shared data is copied.
    pub fn reinterpreted(self, element: Element, shape: &[i64]) -> Result<Self> {
        let count = checked_count(shape)?;
        let is_valid = element != Element::I1 || self.element == Element::I1;
        if !is_valid || count * element.bytes() != self.count() * self.element.bytes() {
            let ty = Type::tensor(shape.iter().copied(), element);
            return Err(Diagnostic::new(format!("the bytes of {} are not those of {ty}", self.ty())));
        }
        let mut tensor = if self.bytes().is_some() { self } else { self.expanded()? };
        let storage = tensor.own_storage()?;
        (storage.shape, storage.count) = (shape.into(), count);
        Ok(Self { element, splat: false, ..tensor })
    }

    /// The tensor whose dimension `d` is dimension `permutation[d]` of this one.
    pub fn transposed(&self, permutation: &[usize]) -> Result<Self> {
        let permuted = |list: &[i64]| permutation.iter().map(|&d| list[d]).collect::<Vec<_>>();
        let (shape, strides) = (permuted(self.shape()), permuted(&row_major_strides(self.shape())));
        let (Some(source), Some((&length, outer))) = (self.bytes().filter(|_| self.count() > 1), shape.split_last())
        else {
            return self.reshaped(&shape);
        };
        let (width, step) = (self.element.bytes(), strides[outer.len()] as usize);
        let mut transposed = Self::zeros(self.element, &shape)?;
        let mut rows = transposed.bytes_mut()?.chunks_exact_mut(length as usize * width);
        for_each_index(outer, |index| {
            let first = index.iter().zip(&strides).map(|(i, stride)| i * stride).sum::<i64>() as usize;
            let (row, source) = (rows.next().expect("a row per index"), &source[first * width..]);
            match width {
                1 => gather::<1>(row, source, step),
                2 => gather::<2>(row, source, step),
                4 => gather::<4>(row, source, step),
                8 => gather::<8>(row, source, step),
                _ => gather::<16>(row, source, step),
            }
            Result::<()>::Ok(())
        })?;
        Ok(transposed)
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        if self.vector {
            Type::vector(self.count(), self.element)
        } else {
            Type::tensor(self.shape().iter().copied(), self.element)
        }
    }

    /// The type of its elements.
    pub fn element(&self) -> Element {
        self.element
    }

    /// The sizes of its dimensions.
    #[inline]
    pub fn shape(&self) -> &[i64] {
        &self.storage.shape
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.storage.count
    }

    /// The element at a row-major position.
    pub fn get(&self, position: usize) -> Scalar {
        assert!(position < self.count(), "position {position} is outside the shape {:?}", self.shape());
        let offset = if self.splat { 0 } else { position * self.element.bytes() };
        Scalar::read(self.element, &self.stored_bytes()[offset..])
    }

    /// The element at an index. Fails if the index is outside the shape.
    pub fn at(&self, index: &[i64]) -> Result<Scalar> {
        Ok(self.get(self.position(index)?))
    }

    /// Overwrites the element at an index. Fails if the index is outside the shape.
    pub fn set(&mut self, index: &[i64], value: Scalar) -> Result<()> {
        let offset = self.position(index)? * self.element.bytes();
        value.write(&mut self.bytes_mut()?[offset..]);
        Ok(())
    }

    fn position(&self, index: &[i64]) -> Result<usize> {
        check_index(index, self.shape())?;
        Ok(index.iter().zip(self.shape()).fold(0, |position, (i, size)| position * size + i) as usize)
    }

    /// The elements in row-major order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Scalar> + Clone {
        (0..self.count()).map(|position| self.get(position))
    }

    /// The value that all the elements have, if there is one.
    pub fn as_splat(&self) -> Option<Scalar> {
        let first = self.iter().next()?;
        (self.splat || self.iter().all(|value| value == first)).then_some(first)
    }

    #[inline]
    fn stored_bytes(&self) -> &[u8] {
        let stored = if self.splat { 1 } else { self.count() };
        &bytemuck::cast_slice(&self.storage.lines)[..stored * self.element.bytes()]
    }

    /// The little-endian, row-major bytes, aligned to 64. A splat has none: see [`Self::expanded`].
    #[inline]
    pub fn bytes(&self) -> Option<&[u8]> {
        (!self.splat || self.count() == 1).then(|| self.stored_bytes())
    }

    /// The same tensor with every element stored.
    pub fn expanded(&self) -> Result<Self> {
        if self.bytes().is_some() {
            return Ok(self.clone());
        }
        Ok(Self { vector: self.vector, ..Self::from_elements(self.element, self.shape(), self.iter())? })
    }

    /// The bytes, for writing. They are expanded or copied first if they are shared.
    pub fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        if self.bytes().is_none() {
            *self = self.expanded()?;
        }
        let length = self.count() * self.element.bytes();
        Ok(&mut bytemuck::cast_slice_mut(&mut self.own_storage()?.lines)[..length])
    }

    /// As `Arc::make_mut`, but memory that cannot be had is an error.
    #[inline]
    fn own_storage(&mut self) -> Result<&mut Storage> {
        if Arc::strong_count(&self.storage) > 1 {
            let (Storage { shape, count, lines: shared }, mut lines) = (&*self.storage, Vec::new());
            lines.try_reserve_exact(shared.len()).map_err(|_| out_of_memory(size_of_val(&shared[..])))?;
            lines.extend_from_slice(shared);
            self.storage = Arc::new(Storage { shape: shape.clone(), count: *count, lines });
        }
        Ok(Arc::get_mut(&mut self.storage).expect("nothing else holds it"))
    }
}

/// Fills `target` with every `step`th element of `source`.
fn gather<const WIDTH: usize>(target: &mut [u8], source: &[u8], step: usize) {
    let elements = source.as_chunks::<WIDTH>().0.iter().step_by(step);
    target.as_chunks_mut::<WIDTH>().0.iter_mut().zip(elements).for_each(|(slot, element)| *slot = *element);
}

pub(super) fn checked_count(shape: &[i64]) -> Result<usize> {
    if shape.len() > Type::MAX_RANK {
        return Err(Diagnostic::new(format!("a tensor may have at most {} dimensions", Type::MAX_RANK)));
    }
    if shape.iter().any(|&size| size < 0) {
        return Err(Diagnostic::new(format!("the shape {shape:?} has a negative size")));
    }
    if shape.iter().fold(1, |count: i64, &size| count.saturating_mul(size.max(1))) > Type::MAX_ELEMENTS {
        return Err(Diagnostic::new(format!("the shape {shape:?} has too many elements")));
    }
    Ok(shape.iter().product::<i64>() as usize)
}

pub(super) fn check_index(index: &[i64], shape: &[i64]) -> Result<()> {
    if index.iter().zip(shape).all(|(i, &size)| (0..size).contains(i)) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("index out of range: {index:?} in the shape {shape:?}")))
}

/// Fails unless there is room for so many items of some bytes each. It goes ahead of work whose own allocations would abort.
pub fn check_room(count: usize, bytes_each: usize) -> Result<()> {
    let (bytes, mut room) = (count.saturating_mul(bytes_each), Vec::<u8>::new());
    if bytes > 1 << 20 {
        room.try_reserve_exact(bytes).map_err(|_| out_of_memory(bytes))?;
        std::hint::black_box(&room);
    }
    Ok(())
}

pub(super) fn out_of_memory(bytes: usize) -> Diagnostic {
    Diagnostic::new(format!("out of memory: cannot allocate {bytes} bytes"))
}

/// Tensors are equal when their types and bits are.
impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        (self.element, self.vector, self.shape()) == (other.element, other.vector, other.shape())
            && if self.splat == other.splat {
                self.stored_bytes() == other.stored_bytes()
            } else {
                self.iter().eq(other.iter())
            }
    }
}

impl Eq for Tensor {}

impl Hash for Tensor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.shape().hash(state);
        self.iter().take(8).for_each(|value| value.hash(state));
    }
}
